#include "analyzer/ecosystem/pypi/layout.h"

#include <re2/re2.h>

#include <algorithm>

#include "analyzer/ecosystem/files.h"
#include "analyzer/ecosystem/formats/parsers.h"
#include "analyzer/ecosystem/names.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

bool is_name_character(char c) {
  return c == '_' || static_cast<unsigned char>(c) >= 0x80 || std::isalnum(static_cast<unsigned char>(c)) != 0;
}

void collect_words(std::string_view text, TextSet& words) {
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* start = std::find_if(at, text.end(), is_name_character);
    at = std::find_if_not(start, text.end(), is_name_character);
    words.emplace(start, at);
  }
}

const File* module_file(const Package& package, const std::string& stem) {
  for (const char* suffix : {".py", ".pyc", ".pyw"}) {
    if (const File* file = package.find(stem + suffix)) return file;
  }
  constexpr size_t kMostTags = 64;
  const std::span<const File> tagged = files_with_prefix(package, stem + ".");
  for (const File& file : tagged.first(std::min(tagged.size(), kMostTags))) {
    if (is_python_extension(file.path) && folder_of(file.path) == folder_of(stem)) return &file;
  }
  return nullptr;
}

}  // namespace

std::string_view site_folder_of(std::string_view path) {
  if (!first_part(path).ends_with(".data")) return {};
  static const RE2 site(
      R"(^([^/]*/(?:purelib|platlib|data/(?i:(?:local/)?lib(?:64)?/(?:[^/]+/)?(?:site|dist)-packages)))/)");
  re2::StringPiece folder;
  return RE2::PartialMatch({path.data(), path.size()}, site, &folder) ? path.substr(0, folder.size()) : "";
}

bool is_python_identifier(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_name_character);
}

bool is_python_extension(std::string_view path) { return path.ends_with(".so") || path.ends_with(".pyd"); }

std::string prefix_path_of(std::string_view path) {
  const std::string_view top = first_part(path);
  if (!top.ends_with(".data")) return {};
  const std::string_view rest = path.substr(top.size());
  if (rest.starts_with("/scripts/")) return join_path("bin", path_below("/scripts", rest));
  return rest.starts_with("/data/") ? std::string(path_below("/data", rest)) : std::string();
}

PythonLayout::PythonLayout(const Package& package) : package_(package) {
  add_root("", true);
  if (package.form == PackageForm::kWheel) read_wheel();
  if (package.form == PackageForm::kSdist) read_sdist();
  if (package.ecosystem != Ecosystem::kPypi) return;
  for (const File* pth : site_files(".pth")) {
    for (const std::string_view line : lines_of(pth->content))
      add_root(join_path(folder_of(pth->path), trim(line)), false);
  }
  add_root(std::string(kLinkedSite), false);
}

void PythonLayout::add_root(const std::string& folder, bool is_site) {
  if (!folder.empty() && files_in(package_, folder).empty()) return;
  if (roots_.size() >= kMostRoots || std::ranges::count(roots_, folder) != 0) return;
  roots_.push_back(folder);
  if (is_site) site_folders_.push_back(folder);
}

void PythonLayout::read_wheel() {
  for (const File& file : package_.files) {
    const std::string_view top = first_part(file.path);
    if (metadata.path.empty() && top.size() < file.path.size()) {
      const std::string_view rest = path_below(top, file.path);
      if ((top.ends_with(".dist-info") && rest == "METADATA") || (top.ends_with(".egg-info") && rest == "PKG-INFO")) {
        metadata = read_document(&file, Format::kHeaders);
      }
    }
    if (const std::string_view site = site_folder_of(file.path); !site.empty()) add_root(std::string(site), true);
  }
  project_name_ = header("name");
}

void PythonLayout::read_sdist() {
  metadata = read_document(package_.find("PKG-INFO"), Format::kHeaders);
  pyproject = read_document(package_.find("pyproject.toml"), Format::kToml);
  setup_cfg = read_document(package_.find("setup.cfg"), Format::kIni);
  const Setting& tool = pyproject.root["tool"];
  for (const std::string* name : {&header("name"), &pyproject.root["project"]["name"].text,
                                  &tool["poetry"]["name"].text, &setup_cfg.root["metadata"]["name"].text}) {
    if (project_name_.empty()) project_name_ = *name;
  }

  for (const Setting* folder : pyproject.root["build-system"]["backend-path"].texts()) {
    add_root(normalize_path(folder->text), false);
  }
  // These come first on sys.path, so a backend there beats a module of the same name at the top.
  std::rotate(roots_.begin(), roots_.begin() + 1, roots_.end());

  for (const char* conventional : {"src", "lib", "Lib", "python"}) {
    if (package_.find(join_path(conventional, "__init__.py")) == nullptr) add_root(conventional, true);
  }
  for (const Setting* folders :
       {&tool["setuptools"]["package-dir"][""], &tool["setuptools"]["packages"]["find"]["where"],
        &tool["maturin"]["python-source"], &tool["pdm"]["build"]["package-dir"],
        &setup_cfg.root["options.packages.find"]["where"]}) {
    for (const Setting* folder : folders->texts()) add_root(normalize_path(folder->text), true);
  }
  for (const Setting& included : tool["poetry"]["packages"].items)
    add_root(normalize_path(included["from"].text), true);
  for (const Setting* folder : tool["hatch"]["build"]["targets"]["wheel"]["packages"].texts()) {
    add_root(normalize_path(folder_of(normalize_path(folder->text))), true);
  }
  for (const std::string_view line : lines_of(setup_cfg.root["options"]["package_dir"].text)) {
    if (line.starts_with('=')) add_root(normalize_path(trim(line.substr(1))), true);
  }
  if (const File* setup = package_.find("setup.py"); setup != nullptr && contains(setup->content, "package_dir")) {
    static const RE2 package_dir(R"(package_dir['"]?\s*[=:]\s*\{\s*(?:''|"")\s*:\s*['"]([^'"]+))");
    if (std::string folder; RE2::PartialMatch(setup->content, package_dir, &folder))
      add_root(normalize_path(folder), true);
  }

  for (const char* name : {"setup.py", "setup.cfg", "pyproject.toml"}) {
    if (const File* file = package_.find(name)) collect_words(file->content, mentioned_);
  }
  for (const File& file : package_.files) {
    if (file.path.ends_with(".egg-info/top_level.txt") && !is_for_maintainers(file.path))
      collect_words(file.content, declared_);
  }
}

const std::string& PythonLayout::header(std::string_view key) const {
  const Setting& values = metadata.root[key];
  return values.items.empty() ? values.text : values.items.front().text;
}

std::vector<const File*> PythonLayout::site_files(std::string_view extension) const {
  std::vector<const File*> files;
  for (const File& file : package_.files) {
    if (!file.path.ends_with(extension)) continue;
    const std::string_view folder = folder_of(file.path);
    bool is_live = folder == site_folder_of(file.path) || std::ranges::count(site_folders_, folder) != 0;
    if (!is_live && package_.form == PackageForm::kSdist && mentioned_.contains(extension.substr(1))) {
      TextSet words;
      collect_words(basename_of(file.path), words);
      is_live = !is_for_maintainers(file.path) && std::ranges::all_of(words, [&](const std::string& word) {
        return word.empty() || mentioned_.contains(word);
      });
    }
    if (is_live) files.push_back(&file);
  }
  return files;
}

std::optional<Resolver::PythonModule> PythonLayout::module_in(std::string_view folder, std::string_view name) const {
  if (name.empty()) return std::nullopt;
  const std::string stem = join_path(folder, name);
  const File* file = module_file(package_, stem + "/__init__");
  if (file == nullptr) file = module_file(package_, stem);
  if (file == nullptr && files_in(package_, stem).empty()) return std::nullopt;
  return Resolver::PythonModule{stem, file};
}

const File* PythonLayout::find_module(std::string_view dotted) const {
  const std::string path = replace_all(dotted, ".", "/");
  for (const std::string& root : roots_) {
    const auto found = module_in(join_path(root, folder_of(path)), basename_of(path));
    if (found && found->file != nullptr) return found->file;
  }
  return nullptr;
}

// Whether the file gets installed. An sdist's build code decides that, so a doubtful file of one counts as installed.
bool PythonLayout::installs(std::string_view root, std::string_view relative) const {
  const std::string_view top = first_part(relative);
  const bool is_module = top == relative;
  const std::string_view name = is_module ? top.substr(0, top.find('.')) : top;
  if (!is_python_identifier(name) || name == "__pycache__") return false;
  if (package_.form != PackageForm::kSdist || canonical_name(name) == canonical_name(project_name_)) return true;
  if (is_for_maintainers(relative)) return false;
  if (!root.empty() || declared_.contains(name)) return true;
  // A build that lists its packages installs no module beside them, unless it lists modules too.
  const bool lists_only_packages =
      mentioned_.contains("packages") && !mentioned_.contains("py_modules") && !mentioned_.contains("modules");
  if (is_module) return (declared_.empty() && !lists_only_packages) || mentioned_.contains(name);
  if (std::ranges::count(roots_, name) != 0) return false;
  return package_.find(join_path(name, "__init__.py")) != nullptr ||
         canonical_name(project_name_).starts_with(canonical_name(name) + "-");
}

bool PythonLayout::importable(const File& file) const {
  if (extension_of(file.path) != ".py" && !is_python_extension(file.path)) return false;
  return std::ranges::any_of(site_folders_, [&](const std::string& root) {
    return (root.empty() || file.path.starts_with(root + "/")) && installs(root, path_below(root, file.path));
  });
}

std::vector<PythonLayout::TopModule> PythonLayout::top_modules() const {
  std::vector<TopModule> modules;
  for (const std::string& root : roots_) {
    if (package_.form == PackageForm::kSdist && std::ranges::count(site_folders_, root) == 0) continue;
    std::string inside;  // the last regular package, whose files follow each other
    for (const File& file : files_in(package_, root)) {
      const std::string_view extension = extension_of(file.path);
      const std::string_view relative = path_below(root, file.path);
      if ((extension != ".py" && extension != ".pyc") || (!inside.empty() && file.path.starts_with(inside))) continue;
      if (!installs(root, relative)) continue;
      // A stray "tests" package is installed, but nobody imports it.
      const bool is_stray = is_for_maintainers(relative) && contains(relative, "/");
      if (is_stray && canonical_name(first_part(relative)) != canonical_name(project_name_)) continue;

      std::string stem = root;
      for (const std::string_view part : split(relative.substr(0, relative.size() - extension.size()), '/')) {
        const auto found = is_python_identifier(part) && part != "__main__" ? module_in(stem, part) : std::nullopt;
        if (!found) break;
        stem = found->stem;
        if (found->file == nullptr) continue;
        if (found->file->path.starts_with(stem + "/")) inside = stem + "/";
        modules.push_back({replace_all(path_below(root, stem), "/", "."), found->file});
        break;
      }
    }
  }
  return modules;
}

}  // namespace pkgward
