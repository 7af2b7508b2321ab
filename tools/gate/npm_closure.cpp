// What npm, pnpm, Yarn and Bun install beyond the entries of a lock file.

#include <algorithm>

#include "analyzer/support/path.h"
#include "analyzer/support/text.h"
#include "tools/base/npm_range.h"
#include "tools/base/url.h"
#include "tools/gate/client_resolvers.h"
#include "tools/gate/closure.h"

namespace pkgward {
namespace {

bool is_local_source(const LockedPackage& package) {
  return package.source == SourceKind::kFile || package.source == SourceKind::kFolder;
}

class NpmClosure {
 public:
  explicit NpmClosure(Closure& closure) : closure_(closure), lock_(closure.lock), wants_(lock_.wants) {
    if (lock_.format == "package.json") adopt_npms_choice();
    for (const LockedPackage& package : lock_.packages) names_.insert(package.name);
  }

  void step() {
    for (size_t i = 0; i < closure_.members.size(); ++i) {
      if (closure_.members[i].files.empty() || !read_.insert(i).second) continue;
      // Copies, since the closure grows.
      for (const ScannedFile& file : std::vector(closure_.members[i].files)) {
        if (!file.report.sha256.empty()) read_package(i, LockedPackage(lock_.packages[i]), file);
      }
    }
    resolve_wants();
  }

 private:
  struct Resolution {
    std::optional<LockedPackage> package;
    std::string fault;
    bool is_absent = false;
  };

  void adopt_npms_choice() {
    try {
      for (LockedPackage& package : resolve_with_npm(lock_, closure_.sources.config(), closure_.options, wants_)) {
        closure_.add(std::move(package), std::nullopt);
      }
    } catch (const Error& error) {
      closure_.warn(fmt::format("{}: {}; taking the newest version in each range", lock_.path, error.what()));
    }
  }

  void read_package(size_t index, const LockedPackage& package, const ScannedFile& file) {
    const Declarations& declared = file.declared;
    const auto is_bundled = [&](const std::string& folder) {
      return std::ranges::count(declared.bundled, folder) != 0;
    };
    for (const LockedPackage& claimed : package.bundled) {
      if (!is_bundled(claimed.install_paths.at(0))) closure_.add(claimed, index);
    }
    // The client builds a git dependency with a separate install, which ignores the project's lock file.
    const bool builds = declared.builds && package.source != SourceKind::kFolder;
    const bool obeys_shrinkwrap = lock_.format.starts_with("package") && package.source != SourceKind::kFolder;
    std::vector<LockedPackage> its_own;
    for (const Declarations::LockText& text : declared.locks) {
      if (builds || obeys_shrinkwrap) std::ranges::move(read_inner_lock(index, text), std::back_inserter(its_own));
    }
    for (const std::string& what : builds ? declared.computed : std::vector<std::string>())
      closure_.add_gap(index, what);

    // Yarn 1 rereads a local package's manifest at each install, so the lock file does not fix its dependencies.
    const bool is_open = resolved_.contains(index) || (lock_.format == "yarn" && is_local_source(package));
    if (!builds && !is_open) return;
    std::vector<Declarations::Requirement> requirements = requirements_in_manifest(file.candidate.manifest);
    std::ranges::copy(declared.requirements, std::back_inserter(requirements));
    for (const auto& [role, name, range] : requirements) {
      using enum Declarations::Requirement::Role;
      const auto meets_it = [&, &wanted = name, admitted = NpmRange(range)](const LockedPackage& other) {
        return other.name == wanted && admitted.holds(other.version, true);
      };
      if ((role == kBuild && !builds) || (!builds && lock_.descriptors.contains(name + "@" + range)) ||
          is_bundled("node_modules/" + name) || (!is_open && std::ranges::any_of(its_own, meets_it))) {
        continue;
      }
      wants_.push_back(
          {.from = index, .name = name, .range = range, .optional = role == kOptional, .peer = role == kPeer});
    }
  }

  std::vector<LockedPackage> read_inner_lock(size_t index, const Declarations::LockText& text) {
    // No path below /dev/null can exist, so the inner lock file cannot refer to local files.
    const std::filesystem::path path = std::filesystem::path("/dev/null") / text.name;
    Lockfile inner;
    try {
      inner = read_lockfile(path, [&](const std::filesystem::path& file) {
        if (file != path) throw Error("it is not at hand");
        return text.text;
      });
    } catch (const Error&) {
      closure_.add_gap(index, "what its unreadable " + text.name + " lists");
    }
    for (LockedPackage& package : inner.packages) {
      package.file.clear();
      package.unlocked = true;
      if (is_local_source(package)) {
        closure_.add_gap(index, package.label());
      } else if (package.source != SourceKind::kWorkspace) {
        closure_.add(package, index);
      }
    }
    for (Want& want : inner.wants) {
      want.from = index;
      want.file.clear();
      if (!want.peer) wants_.push_back(std::move(want));
    }
    return inner.packages;
  }

  bool is_installed(const Want& want) const {
    if (!want.peer) return true;
    return !names_.contains(want.name) && !lock_.format.starts_with("yarn") &&
           closure_.sources.config().installs_peers();
  }

  Resolution resolve(const Want& want) const {
    try {
      LockedPackage package = parse_npm_dependency(want.name, want.range);
      if (package.source == SourceKind::kRegistry && package.location.empty()) {
        const Release release = closure_.sources.resolve_npm(package.name, package.specifier);
        package.version = release.version;
        package.hashes = release.hashes;
      }
      return {std::move(package)};
    } catch (const Error& error) {
      return {.fault = error.what(), .is_absent = is_not_found(error)};
    }
  }

  void resolve_wants() {
    std::vector<Want> wants;
    for (const Want& want : std::exchange(wants_, {})) {
      if (!is_installed(want)) continue;
      wants.push_back(want);
      // An override may hold for only part of the tree, so both ranges count.
      for (const Want& forced : lock_.overrides) {
        if (forced.name == want.name && forced.range.find_first_of("$-") != 0) {
          wants.push_back({.from = want.from, .name = want.name, .range = forced.range, .optional = true});
        }
      }
    }
    std::vector<std::pair<const Want*, Resolution*>> unasked;
    for (const Want& want : wants) {
      const auto [place, is_new] = resolutions_.try_emplace({want.name, want.range});
      if (is_new) unasked.emplace_back(&want, &place->second);
    }
    fetch_in_parallel(unasked.size(), [&](size_t i) { *unasked[i].second = resolve(*unasked[i].first); });
    for (const Want& want : wants) add(want, resolutions_.at({want.name, want.range}));
  }

  void add(const Want& want, const Resolution& resolution) {
    if (resolution.is_absent && want.optional) return;
    if (resolution.is_absent && want.from) return closure_.add_gap(*want.from, want.name);
    LockedPackage package =
        resolution.package.value_or(LockedPackage{.name = want.name, .specifier = redacted(want.range)});
    package.file = want.file;
    package.line = want.line;
    package.unlocked = true;
    package.configures_client = want.configures_client;
    if (!resolution.package) return closure_.add_error(std::move(package), want.from, resolution.fault);
    if (is_local_source(package) && want.from) {
      const LockedPackage& owner = lock_.packages[*want.from];
      // A path inside an archive was analysed with that archive. Only a path from a local folder is another package.
      if (owner.source != SourceKind::kFolder) return;
      package.location = (std::filesystem::path(owner.location) / package.location).lexically_normal();
    }
    names_.insert(package.name);
    const size_t known = lock_.packages.size();
    const size_t index = closure_.add(std::move(package), want.from);
    if (index == known) resolved_.insert(index);
  }

  Closure& closure_;
  Lockfile& lock_;
  std::vector<Want> wants_;
  TextSet names_;
  std::set<size_t> read_;
  std::set<size_t> resolved_;  // no lock file lists the dependencies of these
  std::map<std::pair<std::string, std::string>, Resolution> resolutions_;
};

}  // namespace

ClosureStep npm_closure_step(Closure& closure) {
  return [walk = std::make_shared<NpmClosure>(closure)] { walk->step(); };
}

}  // namespace pkgward
