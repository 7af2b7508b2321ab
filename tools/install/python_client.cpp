#include "tools/install/python_client.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analyzer/support/text.h"
#include "tools/base/archive_name.h"
#include "tools/base/document.h"
#include "tools/base/folders.h"
#include "tools/base/url.h"
#include "tools/install/pyproject.h"
#include "tools/install/python_environment.h"
#include "tools/install/repositories.h"
#include "tools/install/staged_settings.h"
#include "tools/registry/python_files.h"

namespace pkgward {

namespace fs = std::filesystem;

namespace {

bool is_local_folder(const LockedPackage& package) {
  return package.source == SourceKind::kFolder || package.source == SourceKind::kWorkspace;
}

// The flags of `uv sync` that choose among the locked packages.
Words take_uv_selection(Words& words) {
  Words selection =
      take_flags(words, {"--extra", "--no-extra", "--group", "--no-group", "--only-group", "--package"}, true);
  append_words(selection, take_flags(words,
                                     {"--all-extras", "--all-groups", "--no-default-groups", "--dev", "--no-dev",
                                      "--only-dev", "--all-packages", "--no-editable"},
                                     false));
  return selection;
}

class PythonClient {
 public:
  PythonClient(Installation& installation, std::string client, fs::path root, const fs::path& folder,
               const fs::path& environment, bool keeps, const Lockfile& lock)
      : installation_(installation),
        client_(std::move(client)),
        root_(std::move(root)),
        folder_(folder),
        front_(installation, root_, Ecosystem::kPypi, client_ == "pip" ? "" : client_),
        staging_(root_),
        settings_(front_, staging_),
        environment_(installation, environment, keeps, lock),
        lock_(lock) {
    fs::create_directories(staging_.of(folder_));
    profile_ = environment_.python.profile({writable(staging_.of(root_), root_)});
    profile_.folder = folder_;
    if (client_ != "pip") add_tool(profile_, client_);
    settings_.stage(root_);
    settings_.add_to(profile_, "/", installation.options().gate.registries);
    const fs::path& python = environment_.python.runtime().program;
    for (const auto& [name, value] :
         std::map<std::string, std::string>{{"PIP_DISABLE_PIP_VERSION_CHECK", "1"},
                                            {"PIP_NO_CACHE_DIR", "1"},
                                            {"UV_LINK_MODE", "copy"},
                                            {"UV_PYTHON", python},
                                            {"UV_PYTHON_DOWNLOADS", "never"},
                                            {"UV_PROJECT_ENVIRONMENT", environment},
                                            {"POETRY_KEYRING_ENABLED", "false"},
                                            {"POETRY_VIRTUALENVS_CREATE", "true"},
                                            {"POETRY_VIRTUALENVS_IN_PROJECT", "true"},
                                            {"POETRY_VIRTUALENVS_PREFER_ACTIVE_PYTHON", "true"}}) {
      profile_.environment[name] = value;
    }
    profile_.tool_folders.insert(profile_.tool_folders.begin(), "/sandbox/bin");
    for (const char* name : {"python", "python3"}) profile_.commands[name] = python;
  }

  void install(const std::vector<GatedArtifact>& artifacts) {
    artifacts_ = artifacts;
    front_.offer(lock_, artifacts_);
    stage_project();
    const bool omit_dev = installation_.options().omit_dev;
    say(fmt::format("Unpacking with {}, from the gate and from wheels only.", client_));
    if (client_ == "uv") {
      sync_with_uv(omit_dev ? Words{"--no-dev"} : Words(), {}, true);
    } else {
      sync_with_poetry(omit_dev ? Words{"install", "--only=main"} : Words{"install"}, true);
    }
    const Words dropped = environment_.dropped_packages();
    environment_.staging.commit({environment_.path});
    say(fmt::format("Installed {} in {}.", lock_.path, environment_.path.string()));
    if (!dropped.empty())
      say(fmt::format("No longer there, since {} does not list them: {}.", lock_.path, join(dropped, ", ")));
  }

  void guard(const ClientCommand& command) {
    Words operands;
    for (const std::string& word : command.operands()) operands.push_back(settings_.without_logins(word));
    if (client_ == "pip" || command.verb.starts_with("pip ")) {
      guard_pip(command.verb, operands);
      if (!has_flag(operands, {"--dry-run"})) environment_.staging.commit({environment_.path});
      return;
    }
    stage_project();
    for (const std::string& word : operands) {
      const fs::path path = (folder_ / word).lexically_normal();
      if (!word.starts_with('-') && (word.starts_with('.') || contains(word, "/") || is_archive_name(word)) &&
          fs::exists(path))
        stage_local(path);
    }
    const bool synced = client_ == "uv" ? guard_uv(command.verb, operands) : guard_poetry(command.verb, operands);
    std::vector<fs::path> files = manifests_;
    files.push_back(lock_path());
    files = staging_.changed(files);
    if (synced) environment_.staging.commit({environment_.path});
    try {
      staging_.commit(files);
    } catch (const Error&) {
      if (synced) environment_.staging.undo({environment_.path});
      throw;
    }
  }

 private:
  fs::path lock_path() const { return root_ / (client_ + ".lock"); }

  void stage_project() {
    manifests_ = python_manifests_in(root_);
    for (const fs::path& manifest : manifests_) {
      copy_into_place(manifest, staging_.of(manifest));
      // Its build backend needs the sources to compute the dynamic version or requirements.
      if (has_dynamic_metadata(manifest)) copy_sources(manifest.parent_path(), staging_.of(manifest.parent_path()));
    }
    if (!lock_.path.empty()) copy_into_place(lock_.path, staging_.of(lock_path()));
    for (const LockedPackage& package : lock_.packages) {
      if (package.source == SourceKind::kFile || package.source == SourceKind::kFolder)
        stage_local((root_ / package.location / "").lexically_normal().parent_path());
    }
  }

  void stage_local(const fs::path& path) {
    if (is_within(root_, path)) return;
    const JudgedArchive& judged = front_.admit_local(path);
    if (fs::is_directory(path)) {
      copy_sources(path, staging_.of(path));
    } else {
      copy_into_place(judged.artifact.path, staging_.of(path));
    }
    if (!is_wheel_name(path.filename().string())) has_local_code_ = true;
    if (!is_within(path, root_)) profile_.mounts.push_back(writable(staging_.of(path), path));
  }

  // Resolving may run an sdist's backend. That happens only after the sdist has passed the gate, and with the real
  // environment hidden. Afterwards the new lock file is gated, and the manifests may differ only in their dependencies.
  void resolve(const Words& command) {
    Profile profile = profile_;
    profile.boundary = installation_.boundary_for_any();
    profile.mounts.push_back(writable(staging_.work("unused-environment"), environment_.path));
    const auto is_git = [](const LockedPackage& package) { return package.source == SourceKind::kGit; };
    if (std::ranges::any_of(lock_.packages, is_git)) {
      const std::vector<GatedArtifact> checkouts = installation_.gate().check_some(lock_, is_git);
      installation_.admit(checkouts);
      front_.offer(lock_, checkouts);
      add_repositories(profile, installation_, front_, staging_);
      has_local_code_ = true;
    }
    front_.serves_sdists = true;
    const Outcome outcome = front_.run(profile, command, true);
    front_.serves_sdists = false;
    installation_.require_success(client_, outcome);
    for (const fs::path& manifest :
         front_.served_sdist() || has_local_code_ ? staging_.changed(manifests_) : std::vector<fs::path>()) {
      if (!differs_in_dependencies_alone(manifest, staging_.of(manifest)))
        throw Error("more than the dependencies changed in {} while an sdist was asked for its own", manifest.string());
    }
    if (!fs::exists(staging_.of(lock_path()))) return;
    staging_.changed({lock_path()});
    const Lockfile earlier = std::exchange(
        lock_, read_lockfile(lock_path(), [&](const fs::path& path) { return read_text_file(staging_.of(path)); }));
    front_.admit_changes(lock_, earlier);
  }

  Profile installing_profile() {
    // Poetry makes an environment only in its usual place.
    if (client_ == "poetry" && environment_.path != root_ / ".venv" && !environment_.is_made())
      environment_.python.create_environment(environment_.mount());
    Profile profile = profile_;
    profile.boundary = installation_.boundary_for_any();
    profile.mounts.push_back(environment_.mount());
    if (environment_.is_made()) {
      profile.environment["VIRTUAL_ENV"] = environment_.path;
      profile.environment["UV_PYTHON"] = environment_.path / "bin/python";
    }
    return profile;
  }

  // The client gets no sdist. Each that it asks for is built and installed here, and the client is then run again.
  void run_on_wheels(const Words& command) {
    for (std::set<std::string> built;;) {
      const Outcome outcome = front_.run(installing_profile(), command, true);
      std::vector<GatedPackage> wanted;
      for (const JudgedArchive* sdist : front_.take_withheld_sdists()) {
        if (!built.insert(sdist->artifact.report.sha256).second && !outcome.succeeded())
          throw Error("{} insists on building {} itself, which cannot be guarded", client_, sdist->artifact.filename);
        wanted.push_back(sdist->package());
      }
      if (wanted.empty() || outcome.succeeded()) return installation_.require_success(client_, outcome);
      prepare_builds();
      install_built(environment_.wheels.add(wanted));
    }
  }

  void prepare_builds() {
    if (std::exchange(prepared_builds_, true)) return;
    if (artifacts_.empty() && !lock_.path.empty()) artifacts_ = installation_.gate().check(lock_);
    environment_.wheels.add_for_builds(lock_, artifacts_);
  }

  void install_built(const std::vector<PooledWheel>& wheels) {
    if (wheels.empty()) return;
    if (!environment_.is_made()) environment_.python.create_environment(environment_.mount());
    Words installer = client_ == "uv" ? Words{"uv", "pip", "install", "--no-config", "--reinstall"}
                                      : environment_.python.pip_command(environment_.path);
    if (client_ != "uv") installer.emplace_back("--force-reinstall");
    if (client_ == "poetry") installer.emplace_back("--no-compile");
    installer.emplace_back("--no-deps");
    Profile profile = installing_profile();
    std::erase_if(profile.environment, [](const auto& variable) {
      return contains(variable.first, "INDEX") || contains(variable.first, "HASHES");
    });
    environment_.install(wheels, profile, installer);
    // The client's output omits these wheels or lists them as removed, so they are named here.
    for (const PooledWheel& wheel : wheels)
      installation_.add_to_client_output(fmt::format("pkgward installed {}.", wheel.filename));
  }

  void guard_pip(const std::string& verb, Words operands) {
    std::vector<std::pair<PooledWheel, std::string>> local;  // each with its extras
    Words command = client_ == "uv" ? Words{"uv", "pip", verb.substr(verb.find(' ') + 1)}
                                    : Words{environment_.path / "bin/python", "-I", "-m", "pip", "install"};
    Words files =
        take_flags(operands, {"-r", "--requirement", "--requirements", "-c", "--constraint", "--constraints"}, true);
    const Words editables = take_flags(operands, {"-e", "--editable"}, true);
    if (has_flag(operands, {"-f", "--find-links"}))
      throw Error("--find-links cannot be guarded; put it in a file for pkgward install -r");
    for (size_t index = 1; index < files.size(); index += 2) stage_requirements(folder_ / files[index]);
    for (size_t index = 1; index < editables.size(); index += 2) local.push_back(build_local(editables[index], true));
    for (const std::string& word : operands) {
      const bool is_path = !word.starts_with('-') && !contains(word, "://") &&
                           (word.starts_with('.') || contains(word, "/") || is_archive_name(word));
      if (verb == "pip sync" && !word.starts_with('-') && fs::is_regular_file(folder_ / word)) {
        stage_requirements(folder_ / word);
      } else if (is_path) {
        local.push_back(build_local(word, false));
        continue;
      }
      command.push_back(word);
    }
    append_words(command, files);
    // Installed first and then asked for by name, so that the client adds their dependencies.
    for (const auto& [wheel, extras] : local) {
      install_built({wheel});
      command.push_back(
          fmt::format("{}{}=={}", distribution_of(wheel.filename), extras, split(wheel.filename, '-').at(1)));
    }
    if (!environment_.is_made()) environment_.python.create_environment(environment_.mount());
    run_on_wheels(command);
  }

  void stage_requirements(const fs::path& file) {
    const Lockfile wanted = read_lockfile(file.lexically_normal(), [&](const fs::path& path) {
      const fs::path real = fs::absolute(path).lexically_normal();
      std::string text = read_text_file(real);
      write_whole_file(staging_.of(real),
                       settings_.without_logins(expand_variables(decode_text(text), Ecosystem::kPypi)));
      if (!is_within(real, root_)) profile_.mounts.push_back(readable(staging_.of(real), real));
      return text;
    });
    const auto is_elsewhere = [](const LockedPackage& package) {
      return package.source != SourceKind::kRegistry && package.source != SourceKind::kUrl;
    };
    if (!wanted.find_links.empty() || std::ranges::any_of(wanted.packages, is_elsewhere))
      throw Error("{} names a path, a repository or --find-links, which cannot be guarded; use pkgward install -r",
                  file.string());
  }

  std::pair<PooledWheel, std::string> build_local(const std::string& word, bool editable) {
    const size_t extras = word.ends_with(']') ? word.rfind('[') : word.size();
    const fs::path path = fs::weakly_canonical(folder_ / word.substr(0, extras));
    if (!fs::exists(path)) throw Error("{} is no file or folder", word);
    if (path == root_) return {environment_.wheels.add_folder(path, editable), word.substr(extras)};
    const JudgedArchive& judged = front_.admit_local(path);
    return {editable ? environment_.wheels.add_folder(path, true) : environment_.wheels.add({judged.package()}).at(0),
            word.substr(extras)};
  }

  // guard_uv and guard_poetry return whether they changed the environment.
  bool guard_uv(const std::string& verb, Words operands) {
    Words command = {"uv", verb};
    if (verb == "sync") {
      const Words selection = take_uv_selection(operands);
      const bool with_project = take_flags(operands, {"--no-install-project", "--no-install-workspace"}, false).empty();
      const Words manner = take_flags(operands, {"--inexact", "--compile-bytecode", "--frozen"}, false);
      command = {"uv", "lock"};
      append_words(command, operands);
      if (!has_flag(manner, {"--frozen"}) || has_flag(operands, {"--dry-run", "--check"})) resolve(command);
      if (has_flag(operands, {"--dry-run", "--check"})) return false;
      sync_with_uv(selection, manner, with_project);
      return true;
    }
    const bool syncs = verb != "lock" && !has_flag(operands, {"--no-sync", "--frozen"});
    append_words(command, operands);
    if (verb != "lock" && syncs) command.emplace_back("--no-sync");
    resolve(command);
    if (!syncs) return false;
    if (verb == "remove") {
      sync_with_uv({}, {}, true);
      return true;
    }
    Words selection = take_flags(operands, {"--group", "--optional", "--package"}, true);
    std::ranges::replace(selection, std::string("--optional"), std::string("--extra"));
    sync_with_uv(selection, {"--inexact"}, true);
    return true;
  }

  void sync_with_uv(const Words& selection, Words manner, bool with_project) {
    take_flags(manner, {"--frozen"}, false);
    Words command = {"uv", "sync", "--frozen"};
    append_words(command, selection);
    append_words(command, manner);
    // uv would build these itself, since they do not come through the front.
    std::vector<const LockedPackage*> local;
    for (const LockedPackage& package : lock_.packages) {
      if (package.source == SourceKind::kRegistry || is_wheel_name(Url(package.location).filename())) continue;
      append_words(command, {"--no-install-package", package.name});
      local.push_back(&package);
    }
    run_on_wheels(command);
    if (local.empty()) return;

    // Only uv knows which of them the selection needs, and which are editable.
    Words question = {"uv", "export", "--frozen", "--no-hashes", "--quiet", "--output-file=/sandbox/export/list"};
    append_words(question, selection);
    Profile profile = installing_profile();
    const ScratchFolder answer(staging_.work("export"));
    profile.mounts.push_back(writable(answer.path(), "/sandbox/export"));
    installation_.run_tool("uv", profile, question);
    check_plain_files(answer.path(), answer.path());
    const nlohmann::json lines = environment_.python.ask("applicable", read_text_file(answer.path() / "list"));
    std::vector<PooledWheel> built;
    for (const LockedPackage* package : local) {
      const fs::path place = (root_ / package->location / "").lexically_normal();
      for (const std::string line : lines) {
        const bool editable = line.starts_with("-e ");
        if (!line.starts_with(package->name + " @ ") &&
            (root_ / line.substr(editable ? 3 : 0) / "").lexically_normal() != place)
          continue;
        if (with_project || package->source != SourceKind::kWorkspace)
          built.push_back(build_locked(*package, editable));
      }
    }
    install_built(built);
  }

  PooledWheel build_locked(const LockedPackage& package, bool editable) {
    prepare_builds();
    if (package.source == SourceKind::kWorkspace || (is_local_folder(package) && editable))
      return environment_.wheels.add_folder(fs::weakly_canonical(root_ / package.location), editable);
    const auto artifact =
        std::ranges::find(artifacts_, static_cast<size_t>(&package - lock_.packages.data()), &GatedArtifact::package);
    if (artifact == artifacts_.end()) throw Error("the gate has no verdict on {}", package.name);
    installation_.admit({*artifact});
    return environment_.wheels.add({{package, *artifact}}).at(0);
  }

  bool guard_poetry(const std::string& verb, Words operands) {
    const Words common = {"--no-plugins", "--no-interaction"};
    const bool installs = verb == "install" || verb == "sync";
    Words command = {"poetry", installs ? "lock" : verb};
    if (!installs) append_words(command, operands);
    if (!installs && verb != "lock") command.emplace_back("--lock");
    append_words(command, common);
    if (!installs || lock_.path.empty()) resolve(command);
    if (verb == "lock" || has_flag(operands, {"--lock", "--dry-run"})) return false;
    if (!installs) {
      // Without a sync, what was removed from the lock file would stay installed.
      sync_with_poetry(verb == "remove" ? Words{"install", "--sync"} : Words{"install"}, false);
      return true;
    }
    if (has_flag(operands, {"--only-root"})) throw Error("poetry {} --only-root cannot be guarded", verb);
    const bool with_project = take_flags(operands, {"--no-root"}, false).empty();
    operands.insert(operands.begin(), verb);
    sync_with_poetry(operands, with_project);
    return true;
  }

  void sync_with_poetry(const Words& arguments, bool with_project) {
    for (const LockedPackage& package : lock_.packages) {
      if (package.source == SourceKind::kFile && !is_wheel_name(package.location))
        throw Error("Poetry would build {} itself, which cannot be guarded; depend on a wheel of it", package.name);
      // Poetry cannot reach git repositories from the sandbox, but skips a commit that is already installed.
      if (package.source == SourceKind::kGit) install_built({build_locked(package, false)});
    }
    Words command = {"poetry"};
    append_words(command, arguments);
    append_words(command, {"--no-root", "--no-directory", "--no-plugins", "--no-interaction"});
    run_on_wheels(command);
    const std::set<std::string> editable = editable_in_poetry_lock(staging_.of(lock_path()));
    std::vector<PooledWheel> built;
    for (const LockedPackage& package : lock_.packages) {
      if (is_local_folder(package) && !has_flag(arguments, {"--no-directory"}))
        built.push_back(build_locked(package, editable.contains(package.name)));
    }
    if (with_project && is_poetry_package(root_ / "pyproject.toml")) {
      prepare_builds();
      built.push_back(environment_.wheels.add_folder(root_, true));
    }
    install_built(built);
  }

  Installation& installation_;
  const std::string client_;
  const fs::path root_;
  const fs::path folder_;
  Front front_;
  const Staging staging_;
  StagedSettings settings_;
  PythonEnvironment environment_;
  Lockfile lock_;
  std::vector<GatedArtifact> artifacts_;  // of `lock_`, once a build needs them
  Profile profile_;
  std::vector<fs::path> manifests_;
  bool has_local_code_ = false;
  bool prepared_builds_ = false;
};

fs::path environment_of_command(const ClientCommand& command, const fs::path& root) {
  const fs::path active = environment_value("VIRTUAL_ENV");
  if (command.client == "pip") {
    const auto program =
        contains(command.program, "/") ? fs::absolute(command.program) : find_program(command.program, true);
    if (!program) throw Error("{} is not on PATH", command.program);
    fs::path environment = program->parent_path().parent_path();
    if (fs::exists(environment / "pyvenv.cfg")) return environment;
    throw Error("{} is in no virtual environment, and only such a one can be guarded", program->string());
  }
  if (command.client == "uv" && !command.verb.starts_with("pip ")) {
    const std::string chosen = environment_value("UV_PROJECT_ENVIRONMENT");
    return root / (chosen.empty() ? ".venv" : chosen);
  }
  if (!active.empty()) return active;
  if (command.client == "uv" && !fs::exists(root / ".venv/pyvenv.cfg"))
    throw Error("there is no virtual environment: run uv venv first");
  return root / ".venv";
}

}  // namespace

fs::path python_project_root(const fs::path& folder) {
  fs::path nearest;
  for (fs::path above = folder; above.has_relative_path(); above = above.parent_path()) {
    if (!fs::exists(above / "pyproject.toml")) continue;
    if (nearest.empty()) {
      nearest = above;
    } else if (is_uv_member(above / "pyproject.toml", nearest.lexically_relative(above))) {
      return above;
    }
  }
  return nearest.empty() ? folder : nearest;
}

void install_python_project(Installation& installation, const Lockfile& lock,
                            const std::vector<GatedArtifact>& artifacts) {
  const InstallOptions& options = installation.options();
  Lockfile with_index = lock;
  with_index.index = default_index_in(options.project / "pyproject.toml");
  PythonClient(installation, lock.format, options.project, options.project, options.environment_or_usual(), false,
               with_index)
      .install(artifacts);
}

void guard_python(Installation& installation, const ClientCommand& command, const fs::path& root,
                  const fs::path& folder, fs::path environment) {
  if (environment.empty())
    environment = fs::weakly_canonical(environment_of_command(command, root) / "bin").parent_path();
  const bool uses_lock = command.client != "pip" && !command.verb.starts_with("pip ");
  const fs::path lock_path = root / (command.client + ".lock");
  Lockfile lock{.folder = root};
  if (uses_lock && fs::exists(lock_path)) lock = read_lockfile(lock_path);
  // Build requirements come from where the packages do.
  Words operands = command.operands();
  const Words named = take_flags(operands, {"-i", "--index-url", "--default-index"}, true);
  if (command.client != "pip") lock.index = default_index_in(root / "pyproject.toml");
  if (command.client == "uv" && !environment_value("UV_DEFAULT_INDEX").empty())
    lock.index = environment_value("UV_DEFAULT_INDEX");
  if (!named.empty()) lock.index = named.back();
  PythonClient(installation, command.client, root, folder, environment, true, lock).guard(command);
}

}  // namespace pkgward
