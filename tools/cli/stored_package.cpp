#include "tools/cli/stored_package.h"

#include "analyzer/support/text.h"
#include "tools/base/url.h"
#include "tools/mirror/shelf.h"
#include "tools/sandbox/audit_log.h"

namespace pkgward {

std::string default_mirror_store() { return user_folder("XDG_STATE_HOME", ".local/state") / "mirror.sqlite"; }

std::vector<std::string> stores_to_read(const std::string& named) {
  // Opening a mistyped path would create an empty store, and every search would find nothing.
  const auto is_missing = [](const std::string& store) {
    return !contains(store, "://") && !std::filesystem::exists(store);
  };
  if (!named.empty() && is_missing(named)) throw Error("the store {} does not exist", named);
  if (!named.empty()) return {named};
  std::vector<std::string> stores = {default_mirror_store(), default_store_location()};
  std::erase_if(stores, is_missing);
  if (stores.empty()) throw Error("no scan has been stored yet; --store names another store");
  return stores;
}

std::optional<std::string> digest_named_by(const std::string& target) {
  std::string digest = lowercase(trim(target));
  if (digest.starts_with("sha256:")) digest.erase(0, digest.find(':') + 1);
  std::error_code missing;
  return is_sha256(digest) && !std::filesystem::exists(target, missing) ? std::optional(digest) : std::nullopt;
}

PackageReport stored_report(const std::string& named_store, const std::string& sha256) {
  std::vector<std::string> shown;
  for (const std::string& location : stores_to_read(named_store)) {
    const std::unique_ptr<Store> store = open_store(location);
    const std::optional<VerdictKey> key = store->newest_key(sha256);
    std::optional<PackageReport> report = key ? store->find(*key) : std::nullopt;
    const std::optional<Sighting> seen = Ledger(*store).first_with(sha256);
    if (!report && seen && !seen->error.empty()) report = error_report("", seen->error);
    shown.push_back(redacted(location));
    if (!report) continue;
    report->input = seen && !seen->filename.empty() ? seen->filename : sha256;
    report->sha256 = sha256;
    return *report;
  }
  throw Error("there is no report on {} in {}", sha256, join(shown, " or "));
}

std::vector<Sighting> stored_sightings(const std::string& named_store, const std::string& sha256) {
  for (const std::string& location : stores_to_read(named_store)) {
    std::vector<Sighting> sightings = Ledger(*open_store(location)).all_with(sha256);
    if (!sightings.empty()) return sightings;
  }
  return {};
}

std::filesystem::path cached_archive(const std::string& named_cache, const std::string& sha256) {
  using Paths = std::vector<std::filesystem::path>;
  for (const auto& folder :
       named_cache.empty() ? Paths{cache_folder() / "mirror", cache_folder() / "artifacts"} : Paths{named_cache}) {
    if (const std::optional<Artifact> artifact = ArtifactCache(folder).find(sha256)) return artifact->path;
  }
  return {};
}

}  // namespace pkgward
