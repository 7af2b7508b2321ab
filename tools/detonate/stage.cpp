#include "tools/detonate/stage.h"

#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "analyzer/support/embedded_file.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"

#include "tools/base/bounded_json.h"
#include "tools/base/folders.h"
#include "tools/install/json_file.h"
#include "tools/install/node_client.h"
#include "tools/install/node_scripts.h"
#include "tools/install/wheelhouse.h"
#include "tools/registry/python_files.h"

namespace pkgward {

namespace fs = std::filesystem;

std::span<const EmbeddedFile> embedded_guest_files();

namespace {

using RequirementRole = Declarations::Requirement::Role;

constexpr const char* kTargetArchive = "/sandbox/archive";
constexpr const char* kUnpacked = "/sandbox/unpacked";
constexpr const char* kSdistFolder = "/tmp/build";
// As npm does, it keeps only files and folders.
constexpr const char* kUnpackNpm =
    "cd /sandbox/unpacked && if [ -d ../archive ]; then cp -R ../archive/. .; else "
    "tar -xf ../archive --strip-components=1 --no-same-owner; fi && chmod -R u+rwX . && "
    "find . ! -type f ! -type d -delete";
// A package may have different entry points for CommonJS and for ES modules.
constexpr const char* kImportBothWays =
    "let fault; try { require(process.argv[1]) } catch (thrown) { fault = thrown } "
    "import(process.argv[1]).catch((thrown) => { if (fault) { console.error(String(thrown)); process.exitCode = 1 } })";

}  // namespace

Stage::Stage(Installation& installation, const GatedArtifact& target, const Declarations& declared)
    : installation_(installation),
      target_(target),
      project_(installation.options().project),
      staging_(project_.parent_path()) {
  for (const EmbeddedFile& file : embedded_guest_files()) {
    write_whole_file(staging_.work("tools") / file.path, file.content);
    fs::permissions(staging_.work("tools") / file.path,
                    fs::perms::all & ~(fs::perms::group_write | fs::perms::others_write));
  }
  if (target.report.ecosystem == Ecosystem::kNpm) {
    lay_out_npm(declared);
  } else {
    lay_out_python(declared);
  }
}

void Stage::unpack(const fs::path& into, const std::vector<std::string>& command) {
  fs::create_directories(into);
  Profile profile{.mounts = {readable(fs::absolute(target_.path), kTargetArchive), writable(into, kUnpacked),
                             readable(staging_.work("tools"), kGuestTools)},
                  .boundary = BoundaryKind::kGvisor};
  runtime_.add_to(profile);
  installation_.run_tool("Unpacking", std::move(profile), command);
}

void Stage::lay_out_npm(const Declarations& declared) {
  static const RE2 folder_name(R"((@[\w-][\w.-]*/)?[\w-][\w.-]*)");
  runtime_ = find_node();
  libraries_ = "node_modules";
  name_ = RE2::FullMatch(target_.report.name, folder_name) ? target_.report.name : "package";
  nlohmann::json manifest = {{"name", "shop"}, {"version", "1.0.0"}};
  for (const auto& [role, name, range] : declared.requirements) {
    if (role == RequirementRole::kBuild || name == name_ ||
        std::ranges::count(declared.bundled, "node_modules/" + name) != 0)
      continue;
    manifest[role == RequirementRole::kOptional ? "optionalDependencies" : "dependencies"][name] = range;
  }
  write_whole_file(project_ / "package.json", manifest.dump(2, ' ', true, nlohmann::json::error_handler_t::replace));
  if (manifest.contains("dependencies") || manifest.contains("optionalDependencies")) {
    say("Fetching its dependencies, with their scripts off.");
    guard_node(installation_, read_client_command({"npm", "install", "--ignore-scripts", "--legacy-peer-deps"}),
               project_, project_);
  }
  const fs::path folder = libraries() / name_;
  if (!is_within(fs::weakly_canonical(folder.parent_path()), project_))
    throw Error("a dependency has taken the package's place");
  remove_tree(folder);
  unpack(folder, {"sh", "-c", kUnpackNpm});
  if (!fs::exists(folder / "package.json")) throw Error("{} has no package.json", target_.filename);
}

void Stage::lay_out_python(const Declarations& declared) {
  const std::string& chosen = installation_.options().gate.python;
  runtime_ = find_python(chosen.empty() ? "python3" : chosen);
  PythonTools python(installation_, staging_, runtime_);
  const Mount environment = writable(project_ / ".venv", "/sandbox/environment");
  python.create_environment(environment);
  const fs::directory_iterator version(environment.source / "lib");
  libraries_ = fs::relative(version->path(), project_) / "site-packages";

  std::vector<std::string> requirements;
  for (const Declarations::Requirement& requirement : declared.requirements) requirements.push_back(requirement.text);
  const bool is_wheel = is_wheel_name(target_.filename);
  if (!is_wheel) {
    const Mount source = writable(staging_.work("source"), kUnpacked);
    python.ask("unpack", {{"archive", kTargetArchive}, {"into", kUnpacked}},
               {source, readable(fs::absolute(target_.path), kTargetArchive)});
    const nlohmann::json system = python.ask("system", kUnpacked, {source});
    backend_ = {text_member(system, "build-backend")};
    for (const nlohmann::json& folder : system.at("backend-path")) {
      if (folder.is_string()) backend_.push_back(folder);
    }
  }
  const LockedPackage locked{
      .ecosystem = Ecosystem::kPypi, .name = target_.report.name, .version = target_.report.version};
  Wheelhouse(installation_, staging_, python, {.folder = project_})
      .provide({locked, target_}, environment, requirements);
  // Last, since the interpreter that installs the others would run its .pth files.
  if (is_wheel) {
    unpack(libraries(),
           {runtime_.program, "-I", "-S", fmt::format("{}/load.py", kGuestTools), "unpack", kTargetArchive, kUnpacked});
  }
}

void Stage::add_to(Profile& profile, Scene& scene) const {
  runtime_.add_to(profile);
  scene.libraries = scene.project / libraries_;
  if (target_.report.ecosystem == Ecosystem::kNpm) {
    add_npm_steps(profile, scene);
  } else {
    add_python_steps(profile, scene);
  }
  profile.mounts.push_back(readable(staging_.work("tools"), kGuestTools));
  for (const Mount& mount : profile.mounts) scene.toolchains.push_back(mount.target);
  profile.mounts.push_back(readable(project_, scene.project));
  if (!backend_.empty()) profile.mounts.push_back(readable(staging_.work("source"), kSdistFolder));
}

void Stage::add_npm_steps(Profile& profile, Scene& scene) const {
  scene.package = scene.libraries + "/" + name_;
  profile.dependency_folders = {scene.package + "/node_modules/.bin", scene.libraries + "/.bin"};
  if (find_program("npm")) add_npm_and_gyp(profile);
  if (fs::exists(runtime_.prefix / "include/node")) profile.environment["npm_config_nodedir"] = runtime_.prefix;
  const fs::path folder = libraries() / name_;
  const nlohmann::json manifest = read_json_object(folder / "package.json");
  for (const char* event : {"preinstall", "install", "postinstall"}) {
    const std::string script = lifecycle_script(manifest, event, folder);
    if (trim(script).empty()) continue;
    auto variables = lifecycle_variables(manifest, event, script, scene.package);
    variables.insert({{"INIT_CWD", scene.project},
                      {"NODE", runtime_.program},
                      {"npm_node_execpath", runtime_.program},
                      {"npm_config_local_prefix", scene.project},
                      {"npm_config_user_agent", "npm/10.8.2 linux x64 workspaces/false"}});
    scene.steps.push_back({event, Phase::kInstall, scene.package, {"sh", "-c", script}, std::move(variables)});
  }
  scene.steps.push_back(
      {"import", Phase::kImport, scene.project, {runtime_.program, "-e", kImportBothWays, "--", name_}});
}

void Stage::add_python_steps(Profile& profile, Scene& scene) const {
  scene.package = backend_.empty() ? scene.libraries : kSdistFolder;
  for (const ListedFile& file : target_.report.files) {
    const std::string_view path = std::string_view(file.path).substr(file.path.starts_with("src/") ? 4 : 0);
    scene.installed.emplace(path.substr(0, path.find('/')));
  }
  const std::string commands = scene.project + "/.venv/bin";
  profile.tool_folders.insert(profile.tool_folders.begin(), commands);
  profile.environment.insert({{"VIRTUAL_ENV", scene.project + "/.venv"}, {"PYTHONDONTWRITEBYTECODE", "1"}});
  std::vector<std::string> command = {commands + "/python", fmt::format("{}/load.py", kGuestTools), "import"};
  if (!backend_.empty()) {
    Step build{"build", Phase::kInstall, scene.package, command, {}, true};
    build.command.back() = "build";
    build.command.insert(build.command.end(), backend_.begin(), backend_.end());
    scene.steps.push_back(std::move(build));
  }
  scene.steps.push_back({"import", Phase::kImport, scene.project, std::move(command)});
}

}  // namespace pkgward
