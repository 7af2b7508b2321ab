#include "tools/gate/client_resolvers.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analyzer/ecosystem/names.h"
#include "analyzer/support/text.h"
#include "tools/base/tool_output.h"
#include "tools/base/url.h"
#include "tools/base/work_folder.h"
#include "tools/lockfile/npm_project.h"

namespace pkgward {
namespace {

// Runs pip with child processes forbidden, which stops every build backend and git. An audit hook cannot be removed.
constexpr const char* kPipWithoutChildren = R"(
import runpy, sys
def refuse(event, arguments):
    if event.startswith(("subprocess.", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "os.system")):
        raise PermissionError(event)
sys.addaudithook(refuse)
runpy.run_module("pip", run_name="__main__", alter_sys=True)
)";

bool is_registry_range(const std::string& name, const std::string& range) {
  const LockedPackage package = parse_npm_dependency(name, range);
  return package.source == SourceKind::kRegistry && package.location.empty();
}

// The manifest cut down to what decides versions: no scripts, and only dependencies from the registry.
std::string manifest_for_npm(const ProjectManifest& manifest, const std::vector<Want>& wants, const Lockfile& project) {
  const auto whole = nlohmann::json::parse(optional_text_file(manifest.path), nullptr, false);
  nlohmann::json kept = nlohmann::json::object();
  for (const char* field : {"name", "version", "overrides", "peerDependenciesMeta"}) {
    if (whole.contains(field)) kept[field] = whole[field];
  }
  for (const char* field : {"dependencies", "devDependencies", "optionalDependencies", "peerDependencies"}) {
    for (const DocumentNode& item : manifest.root[field].items) {
      const auto is_it = [&](const Want& want) { return want.name == item.key && want.range == item.text; };
      if (std::ranges::any_of(wants, is_it) && is_registry_range(item.key, item.text))
        kept[field][item.key] = item.text;
    }
  }
  for (const std::string& member : project.members) {
    if (manifest.folder.empty() && !member.empty()) kept["workspaces"].push_back(member);
  }
  return kept.dump();
}

std::string requirement_line(const LockedPackage& package, bool with_extras) {
  const std::string extras = with_extras && !package.extras.empty() ? "[" + join(package.extras, ",") + "]" : "";
  return replace_all(fmt::format("{}{}{}{}{}", package.name, extras,
                                 package.version.empty() ? package.specifier : "==" + package.version,
                                 package.marker.empty() ? "" : " ; ", package.marker),
                     "\n", " ") +
         "\n";
}

std::string index_lines(const Lockfile& lock, const GateOptions& options) {
  const auto line = [&](std::string_view option, const std::string& place) {
    const bool is_path = !contains(place, "://") && !place.starts_with("${");
    return fmt::format("{} \"{}\"\n", option, is_path ? absolute(lock.folder / place).string() : place);
  };
  const std::string index = first_set({lock.index, options.registries.pypi_index});
  std::string lines = (index.empty() ? "" : line("--index-url", index)) + (lock.no_index ? "--no-index\n" : "");
  for (const std::string& extra : lock.extra_indexes) lines += line("--extra-index-url", extra);
  for (const std::string& links : lock.find_links) lines += line("--find-links", links);
  for (const std::string& option : lock.pip_options) lines += option + "\n";
  return lines;
}

}  // namespace

std::vector<LockedPackage> resolve_with_npm(const Lockfile& project, const RegistryConfig& config,
                                            const GateOptions& options, std::vector<Want>& wants) {
  if (options.offline) throw Error("npm is not asked with --offline");
  const WorkFolder work;
  for (const ProjectManifest& manifest : read_npm_project(project.folder)) {
    work.write(std::filesystem::path(manifest.folder) / "package.json", manifest_for_npm(manifest, wants, project));
  }
  work.write(".npmrc", optional_text_file(project.folder / ".npmrc"));
  // As variables, these reach any npm that this one starts, and win over every .npmrc.
  ToolSetting setting{work.path(),
                      {"npm_config_ignore_scripts=true", "npm_config_git=false", "npm_config_allow_git=none",
                       "npm_config_package_lock=true", "npm_config_audit=false", "npm_config_fund=false",
                       "npm_config_update_notifier=false", fmt::format("npm_config_fetch_retries={}", options.retries),
                       "npm_config_registry=" + config.npm_registry("")}};
  if (options.no_cache) setting.environment.push_back("npm_config_cache=" + (work.path() / "cache").string());
  if (!options.registries.ca_file.empty()) {
    setting.environment.push_back("NODE_EXTRA_CA_CERTS=" +
                                  std::filesystem::absolute(options.registries.ca_file).string());
  }
  tool_output({"npm", "install", "--package-lock-only", "--prefer-online"}, setting);
  std::vector<LockedPackage> packages = read_lockfile(work.path() / "package-lock.json").packages;
  std::erase_if(packages, [](const LockedPackage& package) { return package.source == SourceKind::kWorkspace; });
  for (LockedPackage& package : packages) {
    const auto asked = std::ranges::find(wants, package.name, &Want::name);
    package.file = asked != wants.end() ? asked->file : project.path;
    package.line = asked != wants.end() ? asked->line : 1;
    package.unlocked = true;
    for (LockedPackage& claimed : package.bundled) claimed.file.clear();
  }
  std::erase_if(wants, [](const Want& want) { return is_registry_range(want.name, want.range); });
  return packages;
}

std::map<std::string, std::string> resolve_with_pip(const Lockfile& lock, const std::vector<LockedPackage>& entries,
                                                    const GateOptions& options) {
  // pip would expand variables in the file.
  if (!lock.trusted) throw Error("the file is not the user's own");
  std::string requirements;
  std::string constraints;
  for (const LockedPackage& package : entries) {
    if (package.source == SourceKind::kRegistry && package.registry.empty())
      requirements += requirement_line(package, true);
  }
  if (requirements.empty()) return {};
  for (const LockedPackage& package : lock.constraints) {
    if (package.source == SourceKind::kRegistry) constraints += requirement_line(package, false);
  }
  const WorkFolder work;
  std::vector<std::string> command = {first_set({options.python, "python3"}),
                                      "-I",
                                      "-c",
                                      kPipWithoutChildren,
                                      "install",
                                      "--dry-run",
                                      "--ignore-installed",
                                      "--quiet",
                                      "--no-input",
                                      "--disable-pip-version-check",
                                      fmt::format("--retries={}", options.retries),
                                      "--report",
                                      work.path() / "report.json",
                                      "-r",
                                      work.write("requirements.txt", index_lines(lock, options) + requirements),
                                      "-c",
                                      work.write("constraints.txt", constraints)};
  if (options.no_cache) command.emplace_back("--no-cache-dir");
  if (!options.registries.ca_file.empty())
    command.push_back("--cert=" + std::filesystem::absolute(options.registries.ca_file).string());
  tool_output(command, ToolSetting{.environment = {"PIP_REQUIRE_VIRTUALENV=0", "TMPDIR=" + work.path().string()}});
  std::map<std::string, std::string> versions;
  try {
    const DocumentNode report = parse_json_document(read_text_file(work.path() / "report.json"));
    for (const DocumentNode& item : report["install"].items) {
      versions[canonical_name(item["metadata"]["name"].text)] = item["metadata"]["version"].text;
    }
  } catch (const LineFault& fault) {
    throw Error("pip's report is {}", fault.cause);
  }
  return versions;
}

}  // namespace pkgward
