#include "tools/install/node_build.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/base/bounded_json.h"
#include "tools/base/folders.h"
#include "tools/install/checkout.h"
#include "tools/install/json_file.h"
#include "tools/install/node_tree.h"

namespace pkgward {

namespace fs = std::filesystem;

namespace {

struct BuildSite {
  NodeProject& project;
  const NodeTree& tree;
  const Runtime& node;
  const std::string& client;
  NodeProject& top;                     // the real project; it differs from `project` if that is a checkout
  std::vector<GatedPackage> preparing;  // the git dependencies being prepared, the innermost last
};

void build_tree(const BuildSite& site);

bool has_install_code(const JudgedArchive* archive) {
  return std::ranges::count(archive->artifact.report.entries, Phase::kInstall, &Entry::phase) != 0;
}

bool holds_archive(const BuildSite& site, const TreePackage& package, const JudgedArchive& archive) {
  constexpr const char* kCompare =
      "if [ -d /sandbox/archive ]; then cd /sandbox/archive; else "
      "tar -xf /sandbox/archive --strip-components=1 --no-same-owner && chmod -R u+rwX . || exit; fi; "
      "diff -rq -x node_modules -x '.*' . /sandbox/package";
  const Profile profile{.mounts = {readable(fs::absolute(archive.artifact.path), "/sandbox/archive"),
                                   readable(site.project.staging.of(package.folder), "/sandbox/package")},
                        .limits = site.project.installation.options().limits,
                        .boundary = site.project.installation.options().boundary};
  return run_confined(profile, {"sh", "-c", kCompare}).succeeded();
}

// The archive that a folder came from, or null if it has nothing to build. A manifest can claim another package's name
// to get its grant, so the files are compared if the package is nested or several archives have the name.
const JudgedArchive* archive_to_build(const BuildSite& site, const TreePackage& package,
                                      std::vector<const JudgedArchive*> candidates) {
  const auto is_version = [&](const JudgedArchive* archive) {
    return archive->artifact.report.version == package.version;
  };
  if (std::ranges::any_of(candidates, is_version)) std::erase_if(candidates, std::not_fn(is_version));
  if (std::ranges::none_of(candidates, has_install_code)) return nullptr;
  // The archive that was offered last comes first, since it has the lock file's entry.
  std::ranges::reverse(candidates);
  const auto is_first = [&](const JudgedArchive* archive) {
    return archive->artifact.report.sha256 == candidates[0]->artifact.report.sha256;
  };
  if (!package.nested && std::ranges::all_of(candidates, is_first)) return candidates[0];
  const std::string place = package.folder.lexically_relative(site.project.root);
  for (const JudgedArchive* archive : candidates) {
    if (std::ranges::count(archive->locked.install_paths, place) != 0 || holds_archive(site, package, *archive))
      return archive;
  }
  say(fmt::format("Did not build {} by itself: its files are not those of the package that it names.", place));
  return nullptr;
}

class PackageBuild {
 public:
  PackageBuild(const BuildSite& site, const TreePackage& installed, const GatedPackage& package)
      : site_(site),
        project_(site.project),
        installed_(installed),
        package_(package),
        staged_(project_.staging.of(installed.folder)),
        // A git checkout controls its build tools and could abuse their grants, so they run with its grant instead.
        scripts_(project_, package, site.preparing.empty() ? package : site.preparing.back()) {}

  void run() {
    const auto& entries = package_.artifact.report.entries;
    if (std::ranges::count(entries, Phase::kInstall, &Entry::phase) == 0) return;
    if (fs::canonical(staged_) != staged_) project_.installation.refuse(package_, "its folder is behind a link");
    // The manifest as the client unpacked it. LifecycleScripts::add checks its scripts against those analysed.
    const nlohmann::json manifest = read_json_object(staged_ / "package.json");
    const Words preparation = events_to_prepare();
    if (!preparation.empty() && !prepare(preparation)) return leave_out();
    // All are read first, so that one script cannot rewrite the next.
    add_bundled_scripts();
    const bool builds_bundle = !scripts_.empty();
    Words events = kInstallEvents;
    const bool prepares_here = site_.client == "bun" && is_checkout() && preparation.empty();
    if (prepares_here) append_words(events, {"preprepare", "prepare", "postprepare"});
    scripts_.add(installed_.folder, events);
    if (!preparation.empty()) link_missing_commands(manifest);
    if (scripts_.empty()) return;

    const bool had_modules = fs::exists(staged_ / "node_modules");
    const std::vector<fs::path> lent = lend_platform_packages();
    const bool modules_apart = !builds_bundle && had_modules && lent.empty();
    if (!scripts_.run(make_profile(modules_apart))) return leave_out();
    check_result();
    for (const fs::path& copy : lent) {
      // The script may have replaced a parent folder with a symlink.
      if (fs::weakly_canonical(copy) == copy) remove_tree(copy);
    }
    if (!lent.empty() && !had_modules) remove_if_hollow(staged_ / "node_modules");
    // Scans skip .git, and git would run hooks or settings that a script left in it.
    remove_tree(staged_ / ".git");
    project_.installation.admit_built(package_, {.path = staged_, .modules_apart = modules_apart});
    if (prepares_here) link_missing_commands(manifest);
    relink_commands(manifest);
  }

 private:
  inline static const Words kInstallEvents = {"preinstall", "install", "postinstall"};

  // After a script has failed.
  void leave_out() const {
    if (project_.installation.options().strict || !site_.tree.is_optional(installed_)) throw InstallRefused();
    say(fmt::format("Left out {}, which is optional.", package_.id()));
    remove_tree(staged_);
  }

  bool is_checkout() const { return package_.locked.source == SourceKind::kGit || package_.locked.from_checkout; }

  Words events_to_prepare() const {
    // As in npm, a git dependency that its own preparation needs is installed there unprepared, which ends the cycle.
    const bool is_underway = std::ranges::any_of(site_.preparing, [&](const GatedPackage& other) {
      return other.artifact.report.sha256 == package_.artifact.report.sha256;
    });
    if (!is_checkout() || is_underway) return {};
    return preparing_events(site_.preparing.empty() ? site_.client : "npm", staged_);
  }

  // The client packed the repository with scripts off. This runs its prepare scripts and installs the repacked files.
  bool prepare(const Words& events) {
    if (project_.patches(installed_.name))
      project_.installation.refuse(package_, "preparing it would undo its patch; put the change in the repository");
    Checkout checkout(site_.top, package_, site_.node);
    checkout.install_dependencies();
    const NodeTree tools(checkout.project());
    BuildSite inner{checkout.project(), tools, site_.node, site_.client, site_.top, site_.preparing};
    inner.preparing.push_back(package_);
    build_tree(inner);
    if (!checkout.run_scripts(events, site_.client)) return false;
    checkout.pack_into(staged_);
    project_.installation.admit_built(package_, {.path = staged_, .modules_apart = true});
    return true;
  }

  // The package's commands whose files are there, by name.
  std::map<std::string, fs::path> commands_in(const nlohmann::json& manifest) const {
    nlohmann::json commands = manifest.value("bin", nlohmann::json::object());
    if (commands.is_string()) commands = {{installed_.name.substr(installed_.name.find('/') + 1), commands}};
    std::map<std::string, fs::path> files;
    for (const auto& command : commands.items()) {
      const fs::path file = (installed_.folder / text_member(commands, command.key())).lexically_normal();
      if (!contains(command.key(), "/") && is_within(file, installed_.folder) &&
          fs::is_regular_file(project_.staging.of(file)))
        files[command.key()] = file;
    }
    return files;
  }

  // Clients make no .bin link for a command whose file is generated later.
  void link_missing_commands(const nlohmann::json& manifest) const {
    std::set<fs::path> places;  // the node_modules folders in which the package can be found
    for (const fs::path& modules : project_.module_folders()) {
      std::error_code missing;
      if (fs::equivalent(project_.staging.of(modules / installed_.name), staged_, missing)) places.insert(modules);
    }
    const fs::path above = installed_.folder.parent_path();
    places.insert(above.filename().string().starts_with('@') ? above.parent_path() : above);
    for (const auto& [name, file] : commands_in(manifest)) {
      const fs::path staged_file = project_.staging.of(file);
      if (fs::weakly_canonical(staged_file) != staged_file) continue;
      fs::permissions(staged_file, fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec,
                      fs::perm_options::add);
      for (const fs::path& modules : places) {
        const fs::path link = project_.staging.of(modules / ".bin" / name);
        const bool in_store = modules.parent_path().parent_path().filename() == ".pnpm";
        if (in_store || link.filename() != name || fs::exists(fs::symlink_status(link)) ||
            fs::weakly_canonical(link) != link)
          continue;
        fs::create_directories(link.parent_path());
        fs::create_symlink(file.lexically_relative(modules / ".bin"), link);
      }
    }
  }

  // A script often hard-links or moves its binary out of an optional package for this platform, and neither works
  // across mounts. So those packages are copied into its own node_modules for the build.
  std::vector<fs::path> lend_platform_packages() const {
    std::vector<fs::path> lent;
    for (const std::string& name : installed_.optional) {
      const fs::path copy = (staged_ / "node_modules" / name).lexically_normal();
      if (!is_within(copy, staged_ / "node_modules") || fs::exists(copy) || fs::weakly_canonical(copy) != copy)
        continue;
      for (fs::path above = installed_.folder; above != project_.root && is_within(above, project_.root);) {
        above = above.parent_path();
        const fs::path original = fs::weakly_canonical(project_.staging.of(above / "node_modules" / name));
        if (!is_within(original, project_.staging.of(project_.root)) || !fs::exists(original / "package.json"))
          continue;
        const nlohmann::json manifest = read_json_object(original / "package.json");
        if (manifest.contains("cpu") && !manifest.contains("dependencies")) {
          clone_tree(original, copy, [](const fs::path&) { return true; });
          lent.push_back(copy);
        }
        break;
      }
    }
    return lent;
  }

  static void remove_if_hollow(const fs::path& folder) {
    if (!fs::is_directory(fs::symlink_status(folder))) return;
    const auto is_folder = [](const fs::directory_entry& item) { return fs::is_directory(item.symlink_status()); };
    if (std::all_of(fs::recursive_directory_iterator(folder), {}, is_folder)) remove_tree(folder);
  }

  // pnpm's shim uses the interpreter that a command had before the build, which may have made it an ELF binary.
  void relink_commands(const nlohmann::json& manifest) const {
    for (const auto& [name, file] : commands_in(manifest)) {
      if (!read_at_most(project_.staging.of(file), 4).starts_with("\177ELF")) continue;
      for (const fs::path& folder : site_.tree.command_folders) {
        const fs::path shim = project_.staging.of(folder / name);
        if (fs::weakly_canonical(shim) != shim || !fs::is_regular_file(shim)) continue;
        // The shim may refer to the file through the package's symlink.
        const fs::path beside = project_.staging.of(folder.parent_path() / installed_.name);
        const fs::path target = file.lexically_relative(folder);
        if (!contains(read_text_file(shim), target.string()) && fs::weakly_canonical(beside) != staged_) continue;
        fs::remove(shim);
        fs::create_symlink(target, shim);
      }
    }
  }

  void add_bundled_scripts() {
    const nlohmann::json manifest = read_json_object(staged_ / "package.json");
    if (!manifest.contains("bundleDependencies") && !manifest.contains("bundledDependencies")) return;
    std::set<fs::path, std::greater<>> deepest_first;
    for (const Entry& entry : package_.artifact.report.entries) {
      const size_t place = entry.name.find(" of node_modules/");
      if (entry.phase != Phase::kInstall || place == std::string::npos) continue;
      deepest_first.insert(installed_.folder / entry.name.substr(place + std::string_view(" of ").size()));
    }
    for (const fs::path& folder : deepest_first) {
      if (is_within(folder, installed_.folder) && fs::exists(project_.staging.of(folder / "package.json")))
        scripts_.add(folder, kInstallEvents);
    }
  }

  Profile make_profile(bool modules_apart) const {
    Profile profile = lifecycle_profile(project_, site_.node, site_.client);
    add_plug_and_play(profile);
    for (const fs::path& modules : project_.module_folders()) {
      if (fs::exists(project_.staging.of(modules)))
        profile.mounts.push_back(readable(project_.staging.of(modules), modules));
    }
    profile.mounts.push_back(writable(staged_, installed_.folder));
    if (modules_apart) {
      profile.mounts.push_back(readable(staged_ / "node_modules", installed_.folder / "node_modules"));
    } else if (fs::exists(staged_ / "node_modules")) {
      keep_nested_packages(profile);
    }
    return profile;
  }

  void add_plug_and_play(Profile& profile) const {
    const fs::path loader = project_.root / ".pnp.cjs";
    if (!fs::exists(project_.staging.of(loader))) return;
    for (const fs::path& path :
         {loader, project_.root / ".pnp.data.json", project_.root / ".yarn/cache", project_.archive_cache}) {
      if (!path.empty() && fs::exists(project_.staging.of(path)))
        profile.mounts.push_back(readable(project_.staging.of(path), path));
    }
    profile.environment["NODE_OPTIONS"] = "--require " + nlohmann::json(loader.string()).dump();
  }

  // Makes each folder above a nested package a mount point, so that a script cannot swap it for a symlink. The next
  // script's sandbox would follow that link to the host's files.
  void keep_nested_packages(Profile& profile) const {
    std::map<fs::path, bool> is_package;
    for (const TreePackage& other : site_.tree.packages) {
      if (other.folder == installed_.folder || !is_within(other.folder, installed_.folder)) continue;
      if (!fs::exists(project_.staging.of(other.folder)) || scripts_.manifests().contains(other.folder)) continue;
      is_package[other.folder] = true;
      for (fs::path way = other.folder.parent_path(); way != installed_.folder; way = way.parent_path())
        is_package.emplace(way, false);
    }
    fs::path covered;
    for (const auto& [folder, package] : is_package) {
      if (!covered.empty() && is_within(folder, covered)) continue;
      profile.mounts.push_back((package ? readable : writable)(project_.staging.of(folder), folder));
      if (package) covered = folder;
    }
  }

  void check_result() {
    fs::path tree = installed_.folder;
    for (const fs::path& modules : project_.module_folders()) {
      if (is_within(installed_.folder, modules)) tree = modules;
    }
    try {
      check_plain_files(staged_, project_.staging.of(tree));
    } catch (const std::runtime_error& error) {
      project_.installation.refuse(package_, fmt::format("after its build, {}", error.what()));
    }
  }

  const BuildSite& site_;
  NodeProject& project_;
  const TreePackage& installed_;
  const GatedPackage package_;
  const fs::path staged_;
  LifecycleScripts scripts_;
};

void build_tree(const BuildSite& site) {
  const NodeProject& project = site.project;
  const NodeTree& tree = site.tree;
  std::multimap<std::string, const JudgedArchive*> by_name;
  for (const JudgedArchive& archive : project.front.archives()) {
    if (project.installation.fails(archive.artifact.report) || archive.artifact.path.empty()) continue;
    by_name.emplace(archive.artifact.report.name, &archive);
  }
  for (const size_t index : tree.dependency_order()) {
    const TreePackage& package = tree.packages[index];
    if (!package.is_new || !fs::exists(project.staging.of(package.folder))) continue;
    std::vector<const JudgedArchive*> candidates;
    for (auto [entry, end] = by_name.equal_range(package.name); entry != end; ++entry)
      candidates.push_back(entry->second);
    if (const JudgedArchive* archive = archive_to_build(site, package, candidates))
      PackageBuild(site, package, archive->package()).run();
  }
}

}  // namespace

size_t build_node_packages(NodeProject& project, const Runtime& node, const std::string& client) {
  const NodeTree tree(project);
  if (!project.installation.options().ignore_scripts) build_tree({project, tree, node, client, project});
  return tree.packages.size();
}

}  // namespace pkgward
