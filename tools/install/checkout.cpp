#include "tools/install/checkout.h"

#include <algorithm>

#include "analyzer/support/path.h"
#include "analyzer/support/text.h"
#include "tools/base/bounded_json.h"
#include "tools/base/folders.h"
#include "tools/install/client_profile.h"
#include "tools/install/json_file.h"
#include "tools/install/repositories.h"

namespace pkgward {

namespace fs = std::filesystem;

Words preparing_events(const std::string& client, const fs::path& installed) {
  const nlohmann::json manifest = read_json_object(installed / "package.json");
  const nlohmann::json scripts = manifest.value("scripts", nlohmann::json());
  const auto has_any = [&](std::initializer_list<const char*> events) {
    return std::ranges::any_of(events, [&](const char* event) { return !text_member(scripts, event).empty(); });
  };
  if (client == "yarn")
    return has_any({"prepare"}) ? Words{"preinstall", "install", "postinstall", "prepare"} : Words();
  Words events = {"preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare"};
  // Bun runs them in the installed folder, which works unless they need devDependencies.
  if (client == "bun")
    return has_any({"prepare"}) && !manifest.value("devDependencies", nlohmann::json()).empty() ? events : Words();
  if (client == "npm") {
    const bool installs = has_any({"preinstall", "install", "postinstall", "build", "prepack"});
    return has_any({"prepare"}) || (installs && has_any({"prepublish", "preprepare", "postprepare"})) ? events
                                                                                                      : Words();
  }
  events.emplace_back("prepack");
  const std::string main = text_member(manifest, "main");
  std::error_code missing;
  const bool is_built = fs::exists(installed / (main.empty() ? "index.js" : main), missing);
  return has_any({"prepare"}) || (!is_built && has_any({"prepublish", "prepack"})) ? events : Words();
}

Checkout::Checkout(NodeProject& top, const GatedPackage& package, const Runtime& node)
    : top_(top),
      package_(package),
      node_(node),
      place_(top.staging.work("checkouts")),
      project_(top.installation, top.front, place_.path(), false),
      staged_(project_.staging.of(project_.root)),
      folder_((project_.root / normalize_path(package.locked.subfolder) / "").parent_path()) {
  if (!find_program("npm")) top.installation.refuse(package, "it is prepared with npm, which is not on PATH");
  constexpr const char* kUnpack =
      "tar -xf /sandbox/archive --strip-components=1 --no-same-owner && chmod -R u+rwX . && "
      "find . '(' -name node_modules -o -name .npmrc ')' -prune -exec rm -rf {} +";
  Profile profile{.mounts = {readable(fs::absolute(package.artifact.path), "/sandbox/archive")},
                  .folder = project_.root};
  project_.add_to(profile);
  top.installation.run_tool("tar", std::move(profile), {"sh", "-c", kUnpack});
  require_plain_files(staged_);
  const fs::path inner = project_.staging.of(folder_);
  if (!is_within(inner, staged_) || fs::weakly_canonical(inner) != inner)
    top.installation.refuse(package, "its folder in the repository is behind a link");
  project_.add_own_folder(project_.root);
  project_.add_own_folder(folder_);
}

void Checkout::require_plain_files(const fs::path& folder) const {
  try {
    check_plain_files(folder, folder);
  } catch (const std::runtime_error& error) {
    top_.installation.refuse(package_, fmt::format("in its checkout, {}", error.what()));
  }
}

void Checkout::install_dependencies() {
  const nlohmann::json manifest = read_json_object(project_.staging.of(folder_ / "package.json"));
  const auto is_empty = [&](const char* field) { return manifest.value(field, nlohmann::json()).empty(); };
  const auto fields = {"dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "workspaces"};
  if (folder_ == project_.root && std::ranges::all_of(fields, is_empty)) return;

  Installation& installation = top_.installation;
  say(fmt::format("Fetching what {} is built with, from the gate and with scripts off.", package_.id()));
  Profile profile{.folder = folder_};
  node_.add_to(profile);
  add_tool(profile, "npm");
  project_.settings.add_to(profile, node_.prefix, installation.options().gate.registries);
  // npm reads none of the other clients' settings.
  if (const std::string registry = top_.front.configured_registry(); !registry.empty())
    profile.environment["npm_config_registry"] = project_.settings.without_logins(registry);
  project_.add_to(profile);
  const fs::path settings = project_.staging.of(folder_ / ".npmrc");
  const fs::path own_settings = top_.staging.of(top_.root / ".npmrc");
  if (fs::is_regular_file(fs::symlink_status(own_settings))) copy_into_place(own_settings, settings);
  restrain_client(profile, project_.staging);
  add_repositories(profile, installation, top_.front, top_.staging);
  // The flags are those with which npm prepares a checkout.
  Words command = {"npm",       "install",         "--force", "--include=dev", "--include=peer", "--include=optional",
                   "--no-save", "--loglevel=error"};
  append_words(command, leave_sources_to_gate(profile, top_.front));
  top_.front.packuments_from_lock = false;
  installation.require_success("npm", top_.front.run(std::move(profile), command, false));
  require_plain_files(staged_);
  fs::remove(settings);
}

bool Checkout::run_scripts(const Words& events, const std::string& client) {
  LifecycleScripts scripts(project_, package_, package_);
  scripts.add(folder_, events);
  Profile profile = lifecycle_profile(project_, node_, client);
  add_tool(profile, client);
  project_.add_to(profile);
  return scripts.run(profile);
}

void Checkout::pack_into(const fs::path& installed) {
  constexpr const char* kPack =
      "npm pack --ignore-scripts --loglevel=error --pack-destination=/tmp && cd /sandbox/packed && "
      "tar -xf /tmp/*.tgz --strip-components=1 --no-same-owner && chmod -R a+rX,u+w .";
  const fs::path packed = project_.staging.work("packed");
  Profile profile{.mounts = {writable(packed, "/sandbox/packed")}, .folder = folder_};
  node_.add_to(profile);
  add_tool(profile, "npm");
  project_.add_to(profile);
  restrain_client(profile, project_.staging);
  top_.installation.run_tool("npm pack", std::move(profile), {"sh", "-c", kPack});
  require_plain_files(packed);
  // Scans skip .git, and git would run hooks or settings that a script left in it.
  remove_tree(packed / ".git");
  if (fs::exists(fs::symlink_status(packed / "node_modules")))
    top_.installation.refuse(package_, "it bundles dependencies when it is packed; depend on a packed tarball");

  for (const fs::path& earlier : std::vector<fs::path>(fs::directory_iterator(installed), {})) {
    // .bun-tag tells Bun which commit is installed.
    if (earlier.filename() != "node_modules" && earlier.filename() != ".bun-tag") remove_tree(earlier);
  }
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(packed), {}))
    fs::rename(file, installed / file.filename());
}

}  // namespace pkgward
