#include "tools/scan/declarations.h"

#include <re2/re2.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "analyzer/ecosystem/formats/setting.h"
#include "analyzer/support/error.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Declarations::Requirement, role, name, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Declarations::LockText, name, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Declarations, requirements, bundled, locks, computed, builds)

namespace {

using DeclaredRole = Declarations::Requirement::Role;

void declare_npm_group(const Setting& manifest, const char* field, DeclaredRole role, Declarations& declared) {
  const Setting& group = manifest[field];
  for (const Setting& item : group.items) {
    // npm still accepts the old form, a list of "name@range".
    const size_t at = std::min(item.text.find_first_of("@ ", 1), item.text.size());
    const std::string name = group.is_table() ? item.key : item.text.substr(0, at);
    if (role == DeclaredRole::kRuntime && manifest["optionalDependencies"][name]) continue;
    if (role == DeclaredRole::kPeer && manifest["peerDependenciesMeta"][name]["optional"].text == "true") continue;
    declared.requirements.push_back(
        {role, name, group.is_table() ? item.text : item.text.substr(std::min(at + 1, item.text.size()))});
  }
}

void declare_npm_dependencies(const Setting& manifest, Declarations& declared) {
  declare_npm_group(manifest, "dependencies", DeclaredRole::kRuntime, declared);
  declare_npm_group(manifest, "optionalDependencies", DeclaredRole::kOptional, declared);
  declare_npm_group(manifest, "peerDependencies", DeclaredRole::kPeer, declared);
}

// The packages in node_modules that the manifest's bundle list leads to.
void declare_bundle(const Package& package, const Setting& manifest, Declarations& declared) {
  std::vector<std::pair<std::string, std::string>> wanted;  // a folder, and a name that is looked up from it
  for (const char* field : {"bundleDependencies", "bundledDependencies"}) {
    const Setting& list = manifest[field].text == "true" ? manifest["dependencies"] : manifest[field];
    for (const Setting& item : list.items) wanted.emplace_back("", list.is_table() ? item.key : item.text);
  }
  std::set<std::string> folders;
  while (!wanted.empty()) {
    auto [from, name] = std::move(wanted.back());
    wanted.pop_back();
    const auto manifest_in = [&, &module = name](std::string_view folder) {
      return package.find(join_path(folder, "node_modules/" + module + "/package.json"));
    };
    while (!from.empty() && manifest_in(from) == nullptr) from = std::string(folder_of(from));
    const File* file = manifest_in(from);
    if (file == nullptr || !folders.emplace(folder_of(file->path)).second) continue;
    Declarations inner;
    declare_npm_dependencies(read_document(file, Format::kJson).root, inner);
    for (const auto& requirement : inner.requirements) wanted.emplace_back(folder_of(file->path), requirement.name);
  }
  declared.bundled.insert(declared.bundled.end(), folders.begin(), folders.end());
}

void declare_npm(const Package& package, bool from_checkout, Declarations& declared) {
  const Document manifest = read_document(package.find("package.json"), Format::kJson);
  declare_npm_dependencies(manifest.root, declared);
  declare_bundle(package, manifest.root, declared);
  std::vector<std::string> locks = {"npm-shrinkwrap.json"};
  // With any of these, the client runs a whole install in the checkout.
  const auto has_script = [&](const char* name) { return static_cast<bool>(manifest.root["scripts"][name]); };
  const auto scripts = {"preinstall", "install", "postinstall", "build", "prepare", "prepack", "prepublish"};
  if (from_checkout && (manifest.root["workspaces"] || std::ranges::any_of(scripts, has_script))) {
    declare_npm_group(manifest.root, "devDependencies", DeclaredRole::kBuild, declared);
    locks.insert(locks.end(), {"package-lock.json", "yarn.lock", "pnpm-lock.yaml"});
    if (manifest.root["workspaces"]) declared.computed.emplace_back("what its workspaces install");
    for (const char* name : {".npmrc", ".yarnrc", ".yarnrc.yml"}) {
      const File* settings = package.find(name);
      if (settings != nullptr && contains(lowercase(settings->content), "registry")) {
        declared.computed.push_back(fmt::format("packages from the registry in its {}", name));
      }
    }
    declared.builds = true;
  }
  for (const std::string& name : locks) {
    if (const File* file = package.find(name)) declared.locks.push_back({name, file->held() ? file->content : "?"});
  }
}

class PythonDeclarer {
 public:
  PythonDeclarer(const Package& package, Declarations& declared) : package_(package), declared_(declared) {}

  void read() {
    for (const File& file : package_.files) {
      const std::string_view folder = folder_of(file.path);
      const bool is_wheels =
          basename_of(file.path) == "METADATA" && folder.ends_with(".dist-info") && !contains(folder, "/");
      if (package_.form == PackageForm::kWheel ? is_wheels : file.path == "PKG-INFO") {
        const Document metadata = read_document(&file, Format::kHeaders);
        for (const Setting* item : metadata.root["requires-dist"].texts()) {
          add(replace_all(item->text, "\n", " "), DeclaredRole::kRuntime);
        }
      }
    }
    if (package_.form == PackageForm::kWheel) return;
    // An sdist's PKG-INFO is only a claim: the build makes the metadata anew from these.
    read_pyproject();
    read_setup_cfg();
    if (const File* script = package_.find("setup.py")) {
      read_setup_argument(script->content, "install_requires", DeclaredRole::kRuntime);
      read_setup_argument(script->content, "setup_requires", DeclaredRole::kBuild);
      if (contains(script->content, "extras_require")) {
        // Requirements under a key that is only a marker, such as ":python_version<'3'", need no extra.
        static const RE2 bare_marker(R"(['"]\s*:[^\n:]*(?:python|platform|os[._]name|implementation))");
        declared_.computed.emplace_back(RE2::PartialMatch(script->content, bare_marker) ? "install_requires"
                                                                                        : "extras_require");
      }
    }
  }

 private:
  void add(std::string_view text, DeclaredRole role, const std::string& extra = "") {
    text = trim(text.substr(0, text.find(" #")));
    if (text.empty() || text.starts_with('#')) return;
    std::string whole(text);
    if (!extra.empty()) {
      const size_t marker = std::min(text.find(contains(text, "://") ? " ;" : ";"), text.size());
      const std::string own =
          marker == text.size() ? "" : fmt::format("({}) and ", text.substr(text.find(';', marker) + 1));
      whole = fmt::format("{} ; {}extra == '{}'", text.substr(0, marker), own, extra);
    }
    declared_.requirements.push_back({.role = role, .text = std::move(whole)});
  }

  void add_lines(std::string_view text, DeclaredRole role, const std::string& extra = "") {
    for (const std::string_view line : split(text, '\n')) add(line, role, extra);
  }

  void add_all(const Setting& setting, DeclaredRole role, const std::string& extra = "") {
    for (const Setting* item : setting.texts()) add_lines(item->text, role, extra);
  }

  void add_file(std::string_view path, DeclaredRole role, const std::string& extra = "") {
    if (const File* file = package_.find(normalize_path(trim(path)))) add_lines(file->content, role, extra);
  }

  void read_pyproject() {
    const Document document = read_document(package_.find("pyproject.toml"), Format::kToml);
    const Setting& project = document.root["project"];
    add_all(project["dependencies"], DeclaredRole::kRuntime);
    for (const Setting& extra : project["optional-dependencies"].items)
      add_all(extra, DeclaredRole::kRuntime, extra.key);
    const Setting& tool = document.root["tool"];
    const Setting& listed = tool["setuptools"]["dynamic"]["dependencies"]["file"];
    for (const Setting* file : listed.texts()) add_file(file->text, DeclaredRole::kRuntime);
    const auto is_dependencies = [](const Setting& field) { return field.text == "dependencies"; };
    const bool is_poetry = !project["dependencies"] && tool["poetry"]["dependencies"].items.size() > 1;
    if (is_poetry || (!listed && std::ranges::any_of(project["dynamic"].items, is_dependencies) &&
                      package_.find("setup.py") == nullptr)) {
      declared_.computed.emplace_back("install_requires");
    }
    const Setting& system = document.root["build-system"];
    add_all(system["requires"], DeclaredRole::kBuild);
    for (const Setting* owner : {&tool["hatch"]["build"], &tool["hatch"]["build"]["targets"]["wheel"]}) {
      add_all((*owner)["dependencies"], DeclaredRole::kBuild);
      for (const Setting& hook : (*owner)["hooks"].items) add_all(hook["dependencies"], DeclaredRole::kBuild);
    }
    if (!system["requires"]) add("setuptools>=40.8.0", DeclaredRole::kDefaultBuild);
    // setuptools asked for `wheel` until version 70.
    if (!system["build-backend"] || system["build-backend"].text.starts_with("setuptools"))
      add("wheel", DeclaredRole::kDefaultBuild);
  }

  void read_setup_cfg() {
    const Document document = read_document(package_.find("setup.cfg"), Format::kIni);
    const auto add_option = [&](const Setting& option, DeclaredRole role, const std::string& extra) {
      const std::string_view value = trim(option.text);
      if (!value.starts_with("file:")) return add_lines(value, role, extra);
      for (const std::string_view file : split(value.substr(value.find(':') + 1), ',')) add_file(file, role, extra);
    };
    for (const Setting& option : document.root["options"].items) {
      const std::string key = replace_all(lowercase(option.key), "-", "_");
      if (key == "install_requires") add_option(option, DeclaredRole::kRuntime, "");
      if (key == "setup_requires") add_option(option, DeclaredRole::kBuild, "");
    }
    for (const Setting& extra : document.root["options.extras_require"].items) {
      add_option(extra, DeclaredRole::kRuntime, extra.key);
    }
  }

  // Adds the strings of a literal that stands alone at the start of `text`, and tells whether there is one.
  bool add_literal(re2::StringPiece text, DeclaredRole role) {
    static const std::string string = R"re((?:"[^"\\\n]*"|'[^'\\\n]*'))re";
    static const std::string gap = R"((?:\s|#[^\n]*\n)*)";
    static const RE2 literal(
        fmt::format(R"(\s*({0}|[\[(]{1}(?:{0}{1},{1})*(?:{0}{1})?[\])])[ \t]*(?:$|[,)}}#\r\n]))", string, gap));
    static const RE2 item(fmt::format(R"({1}[\[(,]?{1}({0}))", string, gap));
    re2::StringPiece items;
    if (!RE2::Consume(&text, literal, &items)) return false;
    for (std::string quoted; RE2::Consume(&items, item, &quoted);) add(quoted.substr(1, quoted.size() - 2), role);
    return true;
  }

  // Understands a literal, or a variable that is assigned one literal and used nowhere else. Any other mention of
  // `argument` marks it as computed.
  void read_setup_argument(const std::string& script, const std::string& argument, DeclaredRole role) {
    constexpr int kMostUses = 20;
    static const RE2 variable(R"(\s*([A-Za-z_]\w{0,80})\s*[,)}])");
    const RE2 use("\\b" + argument + R"(['"]?\]?\s*[=:])");
    const auto mentions = [&](const std::string& name) {
      return (script.size() - replace_all(script, name, "").size()) / name.size();
    };
    re2::StringPiece rest(script);
    size_t understood = 0;
    for (int uses = 0; uses < kMostUses && RE2::FindAndConsume(&rest, use); ++uses) {
      std::string name;
      re2::StringPiece value = rest;
      re2::StringPiece whole(script);
      if (add_literal(rest, role)) {
        ++understood;
      } else if (RE2::Consume(&value, variable, &name) && name == argument) {
        understood += understood > 0 ? 2 : 0;
      } else if (!name.empty() && mentions(name) == 2 && RE2::FindAndConsume(&whole, RE2("(?m)^" + name + " *=")) &&
                 add_literal(whole, role)) {
        understood += contains(name, argument) ? 3 : 1;
      }
    }
    if (understood != mentions(argument)) declared_.computed.push_back(argument);
  }

  const Package& package_;
  Declarations& declared_;
};

}  // namespace

Declarations declarations_of(const Package& package, bool from_checkout) {
  Declarations declared;
  const auto add_reading = [&](const Package& reading) {
    if (reading.form == PackageForm::kNpm) declare_npm(reading, from_checkout, declared);
    if (reading.form == PackageForm::kWheel || reading.form == PackageForm::kSdist)
      PythonDeclarer(reading, declared).read();
  };
  add_reading(package);
  std::ranges::for_each(package.other_readings, add_reading);
  return declared;
}

std::vector<Declarations::Requirement> requirements_in_manifest(const std::string& json) {
  const File file{.path = "package.json", .content = json, .size = json.size()};
  Declarations declared;
  declare_npm_dependencies(read_document(&file, Format::kJson).root, declared);
  return declared.requirements;
}

std::string declarations_to_line(const Declarations& declarations) {
  return nlohmann::json(declarations).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Declarations declarations_from_line(const std::string& line) {
  try {
    return nlohmann::json::parse(line).get<Declarations>();
  } catch (const nlohmann::json::exception& error) {
    throw Error("not a package's declarations: {}", error.what());
  }
}

}  // namespace pkgward
