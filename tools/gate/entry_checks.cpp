#include "tools/gate/entry_checks.h"

#include <algorithm>
#include <ctime>

#include "analyzer/ecosystem/names.h"
#include "analyzer/support/text.h"
#include "tools/lockfile/url.h"
#include "tools/registry/version.h"

namespace pkgward {
namespace {

constexpr int64_t kSecondsInDay = 86400;

class EntryChecker {
 public:
  explicit EntryChecker(const CheckedEntry& entry) : entry_(entry), package_(entry.package) {}

  void check_pins() {
    const std::vector<Hash>& hashes = entry_.candidate.hashes;
    const bool has_hash = !package_.hashes.empty() || std::ranges::any_of(package_.files, [&](const LockedFile& file) {
      return file.name == entry_.candidate.filename && !file.hashes.empty();
    });
    if (package_.source == SourceKind::kRegistry && package_.version.empty() && package_.location.empty()) {
      observe("manifest.unpinned-requirement", entry_.candidate.version.empty() ? "none" : entry_.candidate.version);
    } else if (package_.unchecked_hash) {
      observe("coverage.unchecked-checksum");
    } else if (!has_hash && package_.source != SourceKind::kFolder) {
      observe("manifest.missing-hash", "no hash");
    } else if (hashes.size() == 1 && hashes[0].hex.size() <= 40) {
      observe("manifest.missing-hash", "only a weak " + hashes[0].algorithm + " hash");
    }
    // The installer takes any of them, and only one was scanned.
    if (package_.ecosystem == Ecosystem::kNpm &&
        std::ranges::adjacent_find(package_.hashes, std::not_equal_to<>()) != package_.hashes.end()) {
      observe("manifest.lock-mismatch", "has the hashes of several different archives");
    }
  }

  void check_urls() {
    if (package_.source == SourceKind::kUrl) observe("manifest.foreign-host", Url(package_.location).host);
    const std::string& url = entry_.candidate.url;
    if (std::ranges::count(locked_urls(package_), url) == 0) return;
    const std::string host = Url(url).host;
    if (host != entry_.graph.usual_host() && host != Url(entry_.config.configured_npm_registry(package_.name)).host &&
        host != Url(package_.registry).host) {
      observe("manifest.foreign-host", host);
    }
    if (!url_agrees(url)) observe("manifest.lock-mismatch", "is fetched from " + redacted(url));
  }

  void check_identity() {
    const PackageReport& report = entry_.report;
    if (package_.source != SourceKind::kRegistry || report.name.empty()) return;
    const bool same_name = package_.ecosystem == Ecosystem::kNpm ? report.name == package_.name
                                                                 : canonical_name(report.name) == package_.name;
    if (!same_name || (!report.version.empty() && !is_locked_version(report.version))) {
      observe("manifest.lock-mismatch", fmt::format("holds {} {}", report.name, report.version));
    }
  }

  // Only a requirements file can leave dependencies out, and with hashes pip refuses to fetch those.
  void check_closure() {
    if (entry_.lock.format != "requirements" || !package_.hashes.empty() || !is_wheel_name(entry_.candidate.filename))
      return;
    std::vector<std::string> missing;
    for (const std::string& dependency : entry_.report.dependencies) {
      const std::string name = canonical_name(dependency.substr(0, dependency.find(' ')));
      if (!contains(dependency, ";") && !entry_.graph.has(name)) missing.push_back(name);
    }
    if (!missing.empty()) observe("coverage.unlocked-dependency", join(missing, ", "));
  }

  void check_age(const Policy& policy) {
    const auto exempts = [&](const PackagePattern& pattern) {
      return pattern.matches(package_.ecosystem, package_.name, entry_.candidate.version);
    };
    if (policy.min_release_age_days == 0 || package_.source != SourceKind::kRegistry ||
        std::ranges::any_of(policy.release_age_exempt, exempts)) {
      return;
    }
    std::tm time{};
    const std::string& published = entry_.candidate.published;
    if (strptime(published.c_str(), "%Y-%m-%dT%H:%M:%S", &time) == nullptr) {
      observe("manifest.young-release", "the registry does not say when it was published");
    } else if (std::time(nullptr) - timegm(&time) < policy.min_release_age_days * kSecondsInDay) {
      observe("manifest.young-release", fmt::format("it was published on {:.10}, and the policy asks for {} days",
                                                    published, policy.min_release_age_days));
    }
  }

  void observe(std::string kind, std::string detail = "") {
    seen.push_back({.kind = std::move(kind), .subject = package_.label(), .detail = std::move(detail)});
  }

  std::vector<Observation> seen;

 private:
  bool is_locked_version(std::string_view version) const {
    const std::string& locked = entry_.candidate.version;
    if (package_.ecosystem == Ecosystem::kPypi)
      return locked.empty() || python_version_matches(version, "==" + locked.substr(0, locked.find('+')));
    version.remove_prefix(std::min(version.find_first_not_of("v= "), version.size()));
    return locked.empty() || std::is_eq(compare_versions(Ecosystem::kNpm, version, locked));
  }

  bool url_agrees(const std::string& url) const {
    const std::string filename = Url(url).filename();
    if (package_.ecosystem == Ecosystem::kPypi) {
      const std::string version = version_in_filename(filename, package_.name);
      return !version.empty() && is_locked_version(version);
    }
    const std::string registry = registry_of_tarball(url, package_.name);
    // "/@scope/name/-/" holds "/name/-/" too.
    const bool in_scope = registry.size() > 1 && registry[registry.rfind('/', registry.size() - 2) + 1] == '@';
    return !registry.empty() && !in_scope &&
           (package_.version.empty() || filename.ends_with("-" + package_.version + ".tgz") ||
            filename.ends_with("-" + package_.version.substr(0, package_.version.find('+')) + ".tgz"));
  }

  const CheckedEntry& entry_;
  const LockedPackage& package_;
};

}  // namespace

std::vector<Observation> observe_entry(const CheckedEntry& entry, const Policy& policy) {
  EntryChecker checker(entry);
  if (entry.package.source == SourceKind::kGit) {
    checker.observe("coverage.git-dependency", redacted(entry.package.location));
    return std::move(checker.seen);
  }
  // A package that is asked for by name has no lock file to find fault with.
  if (!entry.lock.format.empty()) {
    checker.check_pins();
    checker.check_urls();
    checker.check_closure();
  }
  if (!entry.report.error.empty()) return std::move(checker.seen);
  checker.check_identity();
  checker.check_age(policy);
  if (!entry.candidate.metadata_fault.empty())
    checker.observe("coverage.no-registry-metadata", entry.candidate.metadata_fault);
  return std::move(checker.seen);
}

}  // namespace pkgward
