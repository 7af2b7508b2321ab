#include "tools/install/node_client.h"

#include <algorithm>
#include <future>

#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"
#include "tools/base/folders.h"
#include "tools/base/tool_output.h"
#include "tools/install/client_profile.h"
#include "tools/install/node_build.h"
#include "tools/install/repositories.h"
#include "tools/lockfile/npm_project.h"
#include "tools/registry/client_settings.h"
#include "tools/sandbox/proxy.h"

namespace pkgward {

namespace fs = std::filesystem;

namespace {

fs::path lock_of_client(const std::string& client, const fs::path& root) {
  if (client == "npm")
    return root / (fs::exists(root / "npm-shrinkwrap.json") ? "npm-shrinkwrap.json" : "package-lock.json");
  return root / (client == "pnpm" ? "pnpm-lock.yaml" : client + ".lock");
}

std::string format_of_client(const std::string& client, const fs::path& root) {
  if (client == "npm") return "package-lock";
  const bool is_berry = client == "yarn" && (fs::exists(root / ".yarnrc.yml") ||
                                             contains(optional_text_file(root / "yarn.lock"), "\n__metadata:"));
  return is_berry ? "yarn-berry" : client;
}

class NodeClient {
 public:
  NodeClient(Installation& installation, std::string client, const fs::path& root)
      : installation_(installation),
        client_(std::move(client)),
        front_(installation, root, Ecosystem::kNpm, format_of_client(client_, root)),
        project_(installation, front_, root, client_ != "npm") {}

  void install(const Lockfile& lock, const std::vector<GatedArtifact>& artifacts) {
    front_.offer(lock, artifacts);
    project_.stage(lock);
    // --lockfile may name a file that the client would ignore, so it is staged under the usual name.
    const fs::path staged_lock = project_.staging.of(lock_of_client(client_, project_.root));
    fs::remove(staged_lock);
    copy_into_place(lock.path, staged_lock);
    prepare(project_.root);
    // Not for lockfileVersion 1, which lacks metadata that npm must get from the registry.
    front_.packuments_from_lock = client_ == "npm" && contains(read_text_file(lock.path), "\"node_modules/");

    const bool omit_dev = installation_.options().omit_dev;
    Words arguments = {"install", is_berry_ ? "--immutable" : "--frozen-lockfile"};
    if (client_ == "npm") arguments = {"ci", "--loglevel=error"};
    if (omit_dev && is_berry_) throw Error("Yarn 2 and later cannot leave out devDependencies with scripts off");
    if (omit_dev)
      arguments.emplace_back(client_ == "npm" ? "--omit=dev" : client_ == "pnpm" ? "--prod" : "--production");
    say(fmt::format("Unpacking with {}, from the gate and with scripts off.", client_));
    run(arguments, false);
    const size_t count = build_node_packages(project_, *node_, client_);
    commit(false);
    say(is_plug_and_play()
            ? "Installed for Plug'n'Play in " + project_.root.string() + "."
            : fmt::format("Installed {} in {}.", counted(count, "package"), (project_.root / "node_modules").string()));
    project_.mention_own_scripts(client_);
  }

  void guard(const ClientCommand& command, const fs::path& folder) {
    const fs::path lock_path = lock_of_client(client_, project_.root);
    const bool has_lock = fs::exists(lock_path) && fs::file_size(lock_path) > 0;
    if (!has_lock && client_ == "bun" && fs::exists(project_.root / "bun.lockb"))
      throw Error("bun.lockb cannot be read. Convert it: bun install --save-text-lockfile --lockfile-only");
    const Lockfile earlier = has_lock ? read_lockfile(lock_path) : Lockfile();
    // Yarn starts from an empty tree, since it would remove the output of earlier builds as extraneous files.
    const bool keeps_tree = client_ != "yarn" && command.verb != "ci" && command.verb != "clean-install" &&
                            fs::exists(project_.root / "node_modules");
    // Except for npm with an existing tree, clients fetch every locked package, since their cache is empty here. Gating
    // those in one batch is faster than on demand.
    const auto is_fetched = [&](const LockedPackage& package) {
      return !keeps_tree || client_ != "npm" || package.source == SourceKind::kGit;
    };
    if (std::ranges::any_of(earlier.packages, is_fetched))
      front_.offer(earlier, installation_.gate().check_some(earlier, is_fetched));
    project_.stage(earlier);
    Words arguments;
    for (const std::string& word : command.arguments) {
      const size_t at = word.find('@', 1);
      if (!word.starts_with('-'))
        project_.stage_local(folder, word.starts_with('.') || word.starts_with('/') || at == std::string::npos
                                         ? word
                                         : word.substr(at + 1));
      arguments.push_back(project_.settings.without_logins(word));
    }
    auto cloned = std::async(std::launch::async, [&] {
      if (keeps_tree) project_.clone_installed();
    });
    prepare(folder);
    cloned.get();
    const bool builds = take_flags(arguments, {"--ignore-scripts"}, false).empty();
    run(arguments, true);

    const auto read_staged = [&](const fs::path& path) { return read_text_file(project_.staging.of(path)); };
    if (fs::exists(project_.staging.of(lock_path)))
      front_.admit_changes(read_lockfile(lock_path, read_staged), earlier);
    if (builds) build_node_packages(project_, *node_, client_);
    commit(true);
    if (builds &&
        std::ranges::all_of(command.operands(), [](const std::string& word) { return word.starts_with('-'); }))
      project_.mention_own_scripts(client_);
  }

 private:
  void prepare(const fs::path& folder) {
    fs::create_directories(project_.staging.of(folder));
    profile_.folder = folder;
    // Bun needs no Node, and runs as `node` if there is none.
    node_ = client_ == "bun" && !find_program("node") ? Runtime() : find_node();
    if (!node_->program.empty()) node_->add_to(profile_);
    add_tool(profile_, client_);
    project_.settings.add_to(profile_, node_->prefix, installation_.options().gate.registries);
    project_.add_to(profile_);
    restrain_client(profile_, project_.staging);
    if (client_ == "npm") prepare_npm();
    if (client_ == "pnpm") prepare_pnpm();
    if (client_ == "yarn") prepare_yarn();
    add_repositories(profile_, installation_, front_, project_.staging);
  }

  // npm finds an archive in its cache by digest, which is faster than a download.
  void prepare_npm() {
    flags_ = leave_sources_to_gate(profile_, front_);
    const fs::path content = project_.staging.work("home") / ".npm/_cacache/content-v2/sha512";
    for (const JudgedArchive& archive : front_.archives()) {
      const GatedArtifact& artifact = archive.artifact;
      if (artifact.hashes.size() != 1 || artifact.hashes[0].algorithm != "sha512" ||
          installation_.fails(artifact.report))
        continue;
      const std::string& hex = artifact.hashes[0].hex;
      copy_into_place(artifact.path, content / hex.substr(0, 2) / hex.substr(2, 2) / hex.substr(4));
    }
  }

  void prepare_pnpm() {
    // node_modules records its store's path, and pnpm reinstalls everything if that is not the user's store. So an
    // empty store is mounted at that path.
    const fs::path store = pnpm_store();
    profile_.mounts.push_back(writable(project_.staging.work("store"), store));
    if (is_within(store, project_.root)) fs::create_directories(project_.staging.of(store));
    flags_ = {"--ignore-scripts", "--store-dir=" + store.string(), "--reporter=append-only"};
    // configDependencies are plug-ins from packages, whose code pnpm would load.
    for (const char* name : {"pnpm-workspace.yaml", "package.json"}) {
      if (contains(optional_text_file(project_.root / name), "configDependencies"))
        flags_.emplace_back("--ignore-pnpmfile");
    }
    for (const std::string prefix : {"npm_config_", "pnpm_config_"}) {
      for (const char* name : {"manage_package_manager_versions", "package_manager_strict",
                               "enable_global_virtual_store", "confirm_modules_purge"})
        profile_.environment[prefix + name] = "false";
      profile_.environment[prefix + "pm_on_fail"] = "ignore";
      // Files shared between two packages would let one's build change the other.
      profile_.environment[prefix + "package_import_method"] = "copy";
    }
  }

  // pnpm is asked in an empty project on the same disk, so that it loads no code of the real one.
  fs::path pnpm_store() const {
    const fs::path empty = project_.staging.work("empty-project");
    std::string setting;
    const std::string npmrc = optional_text_file(project_.root / ".npmrc");
    for (const std::string_view line : split(npmrc, '\n')) {
      if (line.starts_with("store-dir")) setting = trim(line.substr(line.find('=') + 1));
    }
    std::erase_if(setting, [](char letter) { return letter == '"' || letter == '\''; });
    setting = first_set({read_pnpm_workspace(project_.root)["storeDir"].text, setting});
    if (setting.starts_with("~/")) return environment_value("HOME") + setting.substr(1);
    if (!setting.empty()) return (project_.root / setting).lexically_normal();
    write_whole_file(empty / "package.json", "{}");
    write_whole_file(empty / "pnpm-workspace.yaml", "packages: [.]\n");
    const fs::path versioned(trim(tool_output({"pnpm", "store", "path"}, empty)));
    if (!versioned.is_absolute()) throw Error("pnpm store path names no folder");
    return versioned.parent_path();
  }

  void prepare_yarn() {
    auto& variables = profile_.environment;
    const Outcome version = front_.run(profile_, {"yarn", "--version"}, false);
    installation_.require_success("yarn", version);
    is_berry_ = !contains("\n" + version.output, "\n1.");
    const std::string proxy = fmt::format("http://127.0.0.1:{}", kProxyPort);
    const std::string& registry = installation_.options().gate.registries.npm_registry;
    if (!is_berry_) {
      flags_ = {"--ignore-scripts", "--non-interactive", "--disable-self-update-check"};
      // Yarn runs an install in a checkout, whose own settings could point these into the project.
      variables["YARN_CACHE_FOLDER"] = fs::path(kSandboxHome) / ".cache/yarn";
      variables["YARN_YARN_OFFLINE_MIRROR"] = "false";
      if (!registry.empty()) variables["YARN_REGISTRY"] = project_.settings.without_logins(registry);
      return;
    }
    for (const JudgedArchive& archive : front_.archives()) {
      if (archive.locked.source == SourceKind::kGit)
        installation_.refuse(archive.package(),
                             "Yarn would run the repository's own Yarn to pack it; depend on a tarball");
    }
    flags_ = {"--mode=skip-build"};
    // Plug'n'Play loads packages from the user's cache, by path.
    std::string global = environment_value("YARN_GLOBAL_FOLDER");
    if (global.empty()) {
      const std::string data = environment_value("XDG_DATA_HOME");
      global = data.empty() ? environment_value("HOME") + "/.yarn/berry" : data + "/yarn/berry";
    }
    yarn_cache_ = fs::path(global) / "cache";
    fs::create_directories(project_.staging.of(yarn_cache_));
    profile_.mounts.push_back(writable(project_.staging.of(global), global));
    project_.archive_cache = yarn_cache_;
    // Yarn unplugs a package that has scripts only if scripts are enabled. --mode=skip-build keeps them from running.
    for (const auto& [name, value] :
         std::map<std::string, std::string>{{"YARN_GLOBAL_FOLDER", global},
                                            {"YARN_ENABLE_SCRIPTS", "true"},
                                            {"YARN_NM_MODE", "classic"},
                                            {"YARN_ENABLE_TELEMETRY", "false"},
                                            {"YARN_HTTP_PROXY", proxy},
                                            {"YARN_HTTPS_PROXY", proxy},
                                            {"YARN_HTTPS_CA_FILE_PATH", kSandboxAuthority}}) {
      variables[name] = value;
    }
    if (!registry.empty()) variables["YARN_NPM_REGISTRY_SERVER"] = project_.settings.without_logins(registry);
  }

  void run(const Words& arguments, bool shown) {
    Words command = {client_};
    append_words(command, arguments);
    append_words(command, flags_);
    Outcome outcome = front_.run(profile_, command, shown);
    // An older npm also resolves from the abbreviated packument, so retry with the registry's real one.
    if (!outcome.succeeded() && outcome.stopped_by.empty() && std::exchange(front_.packuments_from_lock, false)) {
      remove_tree(project_.staging.work("home") / ".npm/_cacache/index-v5");
      outcome = front_.run(profile_, command, shown);
    }
    installation_.require_success(client_, outcome);
  }

  bool is_plug_and_play() const { return is_berry_ && fs::exists(project_.root / ".pnp.cjs"); }

  void commit(bool with_manifests) {
    if (is_berry_ && fs::exists(project_.staging.of(project_.root / ".pnp.cjs"))) {
      fs::create_directories(yarn_cache_);
      // Copy, then rename: the cache may be on another disk, and other projects must not see a partial file.
      const ScratchFolder beside(yarn_cache_.parent_path());
      for (const auto& item : fs::directory_iterator(project_.staging.of(yarn_cache_))) {
        if (item.path().extension() != ".zip" || !fs::is_regular_file(item.symlink_status())) continue;
        fs::copy_file(item.path(), beside.path() / "next");
        fs::rename(beside.path() / "next", yarn_cache_ / item.path().filename());
      }
    }
    project_.commit(with_manifests);
  }

  Installation& installation_;
  const std::string client_;
  Front front_;
  NodeProject project_;
  std::optional<Runtime> node_;
  Profile profile_;
  Words flags_ = {"--ignore-scripts"};
  bool is_berry_ = false;
  fs::path yarn_cache_;
};

}  // namespace

void install_node(Installation& installation, const Lockfile& lock, const std::vector<GatedArtifact>& artifacts) {
  const fs::path& root = installation.options().project;
  if (!fs::equivalent(lock.folder.empty() ? "." : lock.folder, root))
    throw Error("{} is not in {}", lock.path, root.string());
  NodeClient(installation, lock.format == "package-lock" ? "npm" : lock.format.substr(0, lock.format.find('-')), root)
      .install(lock, artifacts);
}

void guard_node(Installation& installation, const ClientCommand& command, const fs::path& root,
                const fs::path& folder) {
  NodeClient(installation, command.client, root).guard(command, folder);
}

}  // namespace pkgward
