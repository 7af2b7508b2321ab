#include "tools/gate/entry_checks.h"

#include <algorithm>

#include "analyzer/support/text.h"
#include "tools/base/url.h"
#include "tools/judge/policy_judge.h"

namespace pkgward {
namespace {

class EntryChecker {
 public:
  explicit EntryChecker(const CheckedEntry& entry) : entry_(entry), package_(entry.package) {}

  void check_pins() {
    const std::vector<Hash>& hashes = entry_.candidate.hashes;
    const bool has_hash = !package_.hashes.empty() || std::ranges::any_of(package_.files, [&](const LockedFile& file) {
      return file.name == entry_.candidate.filename && !file.hashes.empty();
    });
    if (package_.unlocked ||
        (package_.source == SourceKind::kRegistry && package_.version.empty() && package_.location.empty())) {
      observe("manifest.unpinned-requirement", first_set({entry_.candidate.version, entry_.report.version, "none"}));
    } else if (package_.unchecked_hash) {
      observe("coverage.unchecked-checksum");
    } else if (!has_hash && package_.source != SourceKind::kFolder) {
      observe("manifest.missing-hash", "no hash");
    } else if (hashes.size() == 1 && hashes[0].hex.size() <= 40) {
      observe("manifest.missing-hash", "only a weak " + hashes[0].algorithm + " hash");
    }
    // The installer accepts an archive with any of these hashes, and only one was scanned.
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
    if (!entry_.candidate.is_as_listed && !url_agrees(url))
      observe("manifest.lock-mismatch", "is fetched from " + redacted(url));
  }

  void check_repository() {
    if (!entry_.candidate.git_fault.empty()) {
      observe("coverage.git-dependency", redacted(package_.location));
    } else if (entry_.candidate.commit.empty() && entry_.report.error.empty()) {
      observe("manifest.unpinned-requirement", "what the branch or tag is now");
    }
  }

  void observe(std::string kind, std::string detail = "") {
    seen.push_back({.kind = std::move(kind), .subject = package_.label(), .detail = std::move(detail)});
  }

  std::vector<Observation> seen;

 private:
  bool url_agrees(const std::string& url) const {
    const std::string filename = Url(url).filename();
    if (package_.ecosystem == Ecosystem::kPypi) {
      const std::string version = version_in_filename(filename, package_.name);
      return !version.empty() &&
             Listing{.ecosystem = Ecosystem::kPypi, .version = entry_.candidate.version}.has_version(version);
    }
    const std::string registry = registry_of_tarball(url, package_.name);
    // The URL of "@scope/name" also contains "/name/-/", and must not pass for that of the unscoped package.
    const bool in_scope = registry.size() > 1 && registry[registry.rfind('/', registry.size() - 2) + 1] == '@';
    return !registry.empty() && !in_scope &&
           (package_.version.empty() || filename.ends_with("-" + package_.version + ".tgz") ||
            filename.ends_with("-" + package_.version.substr(0, package_.version.find('+')) + ".tgz"));
  }

  const CheckedEntry& entry_;
  const LockedPackage& package_;
};

}  // namespace

std::vector<LockedPackage> foreign_runtimes(const Lockfile& lock) {
  const auto makers = {"https://nodejs.org/", "https://unofficial-builds.nodejs.org/",
                       "https://github.com/denoland/deno/releases/", "https://github.com/oven-sh/bun/releases/"};
  std::vector<LockedPackage> foreign;
  for (const LockedPackage& runtime : lock.runtimes) {
    const std::string url = percent_decoded(runtime.location);
    const bool is_makers = std::ranges::any_of(makers, [&](const char* start) { return url.starts_with(start); });
    if (!is_makers || contains(url, "..")) foreign.push_back(runtime);
  }
  return foreign;
}

std::vector<Observation> observe_entry(const CheckedEntry& entry) {
  EntryChecker checker(entry);
  if (entry.package.source == SourceKind::kGit) {
    checker.check_repository();
  } else if (!entry.lock.format.empty()) {
    // These check the lock file, which a package that is named on the command line does not have.
    checker.check_pins();
    checker.check_urls();
  }
  if (!entry.report.error.empty()) return std::move(checker.seen);
  if (!entry.candidate.metadata_fault.empty())
    checker.observe("coverage.no-registry-metadata", entry.candidate.metadata_fault);
  return std::move(checker.seen);
}

}  // namespace pkgward
