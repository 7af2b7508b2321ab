// pip's requirements files.

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "analyzer/ecosystem/names.h"
#include "analyzer/support/text.h"
#include "tools/base/url.h"
#include "tools/lockfile/builder.h"

namespace pkgward {
namespace {

namespace fs = std::filesystem;
constexpr size_t kMostRequirementFiles = 200;

struct RequirementLine {
  uint32_t number = 0;
  std::string text;
  std::vector<std::string> via;  // who wants it, from the comments that pip-compile and uv write
};

// pip uses Python's str.splitlines, so a form feed ends a comment and can start a requirement.
std::string with_plain_line_ends(std::string_view text) {
  std::string plain(text);
  for (const std::string_view end : {"\v", "\f", "\x1c", "\x1d", "\x1e", "\xC2\x85", "\xE2\x80\xA8", "\xE2\x80\xA9"}) {
    plain = replace_all(plain, end, "\n");
  }
  return plain;
}

// pip honours a coding declaration, and in another encoding the same bytes may spell other requirements.
void refuse_other_encodings(std::string_view bytes) {
  static const RE2 coding(R"(^#.*?coding[:=]\s*([-\w.]+))", RE2::Latin1);
  static const RE2 harmless(R"((?i)utf[-_]?8(-sig)?|(us-)?ascii|cp125[0-8]|windows-125[0-8])");
  static const RE2 latin(R"((?i)latin[-_]?\d+|iso[-_]?8859[-_]\d+)");
  const std::vector<std::string_view> lines = split(bytes, '\n');
  for (uint32_t number = 1; number <= std::min<size_t>(lines.size(), 2); ++number) {
    std::string name;
    if (!RE2::PartialMatch(std::string(lines[number - 1]), coding, &name)) continue;
    // In the Latin encodings, this byte ends a line.
    if (RE2::FullMatch(name, harmless) || (RE2::FullMatch(name, latin) && !contains(bytes, "\x85"))) return;
    throw LineFault{number, "it declares the encoding " + name + "; save it as UTF-8"};
  }
}

// As pip does it: lines are joined first, and comments are cut afterwards.
std::vector<RequirementLine> logical_lines(const std::string& text) {
  static const RE2 comment(R"((^|\s)#.*)");
  static const RE2 via(R"(#(?: via | {3})([\w.-]+)\b.*)");
  std::vector<RequirementLine> lines;
  RequirementLine pending;
  const auto flush = [&] {
    RE2::Replace(&pending.text, comment, "");
    pending.text = std::string(trim(pending.text));
    if (!pending.text.empty()) lines.push_back(pending);
    pending = {};
  };
  uint32_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (pending.number == 0) pending.number = number;
    if (trim(line).starts_with('#')) {
      flush();
      const std::string remark(trim(line));
      std::string word;
      if (!lines.empty() && RE2::FullMatch(remark, via, &word)) lines.back().via.push_back(word);
    } else if (line.ends_with('\\')) {
      pending.text += line.substr(0, line.size() - 1);
    } else {
      pending.text += line;
      flush();
    }
  }
  flush();
  return lines;
}

struct PipOption {
  std::string_view name;
  std::string_view letter;
  bool takes_value;
};
constexpr auto kPipOptions = std::to_array<PipOption>({
    {"--requirement", "-r", true},
    {"--constraint", "-c", true},
    {"--editable", "-e", true},
    {"--index-url", "-i", true},
    {"--pypi-url", "", true},
    {"--extra-index-url", "", true},
    {"--find-links", "-f", true},
    {"--no-index", "", false},
    {"--hash", "", true},
    {"--no-binary", "", true},
    {"--only-binary", "", true},
    {"--prefer-binary", "", false},
    {"--require-hashes", "", false},
    {"--pre", "", false},
    {"--trusted-host", "", true},
    {"--use-feature", "", true},
    {"--global-option", "", true},
    {"--config-settings", "-C", true},
    {"--install-option", "", true},
    {"--no-require-hashes", "", false},
    {"--all-releases", "", true},
    {"--only-final", "", true},
});

std::vector<std::string> shell_words(std::string_view text) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (const char c : text) {
    if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote != 0 ? '\0' : c;
    } else if (quote == 0 && (c == ' ' || c == '\t')) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  std::erase(words, "");
  return words;
}

std::vector<std::pair<std::string_view, std::string>> parse_pip_options(std::string_view text) {
  std::vector<std::pair<std::string_view, std::string>> options;
  const std::vector<std::string> words = shell_words(text);
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const bool is_long = word.starts_with("--");
    const std::string name = word.substr(0, is_long ? word.find('=') : 2);
    const auto* option = std::ranges::find(kPipOptions, name, is_long ? &PipOption::name : &PipOption::letter);
    // pip accepts any unambiguous prefix of a long option.
    const auto is_abbreviated = [&](const PipOption& known) { return known.name.starts_with(name); };
    if (option == kPipOptions.end() && is_long && std::ranges::count_if(kPipOptions, is_abbreviated) == 1) {
      option = std::ranges::find_if(kPipOptions, is_abbreviated);
    }
    if (option == kPipOptions.end()) throw Error("'{}' is not an option of a requirements file", name);
    std::string value = word.substr(std::min(name.size() + (is_long ? 1 : 0), word.size()));
    if (option->takes_value && value.empty()) {
      if (++i == words.size()) throw Error("{} needs a value", name);
      value = words[i];
    }
    options.emplace_back(option->name, std::move(value));
  }
  return options;
}

class RequirementsReader {
 public:
  RequirementsReader(const FileReader& read, LockBuilder& builder) : read_(read), builder_(builder) {}

  void read_file(const fs::path& path, bool constraints) {
    if (!seen_.emplace(path.lexically_normal(), constraints).second) return;
    if (seen_.size() > kMostRequirementFiles) throw Error("more than {} files are included", kMostRequirementFiles);
    const std::string bytes = read_(path);
    const std::string text = with_plain_line_ends(decode_text(bytes));
    uint32_t number = 1;
    try {
      if (contains(text, std::string_view("\0", 1))) throw Error("it holds zero bytes; save it as UTF-8");
      refuse_other_encodings(bytes);
      for (const RequirementLine& line : logical_lines(text)) {
        number = line.number;
        read_line(path, line, constraints);
      }
    } catch (const LineFault& fault) {
      throw Error("{}:{}: {}", path.string(), fault.line, fault.cause);
    } catch (const Error& error) {
      throw Error("{}:{}: {}", path.string(), number, error.what());
    }
  }

  void finish() {
    TextSet constrained;
    for (const LockedPackage& constraint : constraints_) constrained.insert(constraint.name);
    for (LockedPackage& package : packages_) {
      if (constrained.contains(package.name)) constrain(package);
      const bool is_local = package.source == SourceKind::kFile || package.source == SourceKind::kFolder ||
                            package.source == SourceKind::kWorkspace;
      for (const std::string& place : is_local ? places_of(package.location) : std::vector{package.location}) {
        package.location = place;
        builder_.add(package.name.empty() ? package.location : package.name, package.line, [&] { return package; });
      }
    }
    builder_.lock().constraints = std::move(constraints_);
  }

 private:
  // pip resolves a relative path from its working directory, which may be ours or the file's folder. Returns the path
  // for each of the two where it exists.
  std::vector<std::string> places_of(const std::string& path) const {
    const fs::path& folder = builder_.lock().folder;
    std::error_code missing;
    if (!fs::exists(path, missing) || fs::equivalent(path, folder / path, missing)) return {path};
    const std::string from_here = fs::proximate(path, folder, missing);
    if (!fs::exists(folder / path, missing)) return {from_here};
    return {path, from_here};
  }

  // pip tries the folder of the file that has the option first.
  void add_find_links(const fs::path& file, const std::string& value) {
    Lockfile& lock = builder_.lock();
    std::error_code missing;
    if (const fs::path beside = file.parent_path() / value; fs::exists(beside, missing)) {
      lock.find_links.push_back(fs::proximate(beside, lock.folder, missing));
    } else {
      std::ranges::move(places_of(value), std::back_inserter(lock.find_links));
    }
  }

  void read_line(const fs::path& path, const RequirementLine& line, bool constraints) {
    const size_t options =
        line.text.starts_with('-') ? 0 : std::min(replace_all(line.text, "\t", " ").find(" -"), line.text.size());
    std::string requirement = line.text.substr(0, options);
    std::vector<Hash> hashes;
    Lockfile& lock = builder_.lock();
    for (const auto& [name, value] : parse_pip_options(std::string_view(line.text).substr(options))) {
      if (name == "--hash") hashes.push_back(parse_hash(value));
      // pip ignores the other options on a requirement's line.
      if (options != 0) continue;
      if (name == "--editable") requirement = contains(value, "/") || value.starts_with('.') ? value : "./" + value;
      if (name == "--index-url" || name == "--pypi-url") {
        lock.index = value;
        lock.extra_indexes.clear();
      }
      if (name == "--extra-index-url") lock.extra_indexes.push_back(value);
      if (name == "--no-index") lock.no_index = true;
      if (name == "--find-links") add_find_links(path, value);
      if (name.ends_with("-binary") || name == "--pre" || name == "--all-releases" || name == "--only-final") {
        lock.pip_options.push_back(std::string(name) + (value.empty() ? "" : "=") + value);
      }
      if (name != "--requirement" && name != "--constraint") continue;
      if (contains(value, "://")) throw Error("it includes {}; only local files can be included", redacted(value));
      read_file((path.parent_path() / value).lexically_normal(), name == "--constraint");
    }
    if (requirement.empty()) {
      if (!hashes.empty()) throw Error("--hash belongs to no requirement; the line before must end in a backslash");
      return;
    }
    LockedPackage package = parse_requirement(requirement);
    package.hashes.insert(package.hashes.end(), hashes.begin(), hashes.end());
    package.file = path;
    package.line = line.number;
    for (const std::string& parent : line.via) builder_.depend(canonical_name(parent), package.name);
    (constraints ? constraints_ : packages_).push_back(std::move(package));
  }

  void constrain(LockedPackage& package) const {
    for (const LockedPackage& constraint : constraints_) {
      // A constraint with a marker is applied later, once the target platform is known.
      if (constraint.name != package.name || package.source != SourceKind::kRegistry || !constraint.marker.empty())
        continue;
      if (package.hashes.empty()) package.hashes = constraint.hashes;
      package.source = constraint.source;
      package.location = constraint.location;
      package.subfolder = constraint.subfolder;
      if (!package.version.empty()) continue;
      package.version = constraint.version;
      if (!package.specifier.empty() && !constraint.specifier.empty()) package.specifier += ",";
      package.specifier = package.version.empty() ? package.specifier + constraint.specifier : "";
    }
  }

  const FileReader& read_;
  LockBuilder& builder_;
  std::set<std::pair<fs::path, bool>> seen_;
  std::vector<LockedPackage> packages_;
  std::vector<LockedPackage> constraints_;
};

}  // namespace

void read_requirements(const fs::path& path, const FileReader& read, LockBuilder& builder) {
  RequirementsReader reader(read, builder);
  reader.read_file(path, false);
  reader.finish();
}

}  // namespace pkgward
