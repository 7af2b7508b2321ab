#pragma once

#include <atomic>
#include <mutex>

#include "tools/gate/gate.h"
#include "tools/registry/artifact_cache.h"
#include "tools/store/store.h"

namespace pkgward {

// What the gate keeps between runs. Nothing is opened before it is needed. The user's own cache only saves time, so
// its faults are warnings; those of a store named in the options are errors.
class GateCache {
 public:
  explicit GateCache(const GateOptions& options) : options_(options) {}
  ~GateCache();

  std::optional<PackageReport> find(const VerdictKey& key);
  void put(const VerdictKey& key, const PackageReport& report);
  // A key may hold a URL with a password, so only its digest is stored.
  std::optional<std::string> recall(const std::string& key);
  void remember(const std::string& key, const std::string& value);
  const ArtifactCache& artifacts();

 private:
  void with_store(const std::function<void(Store&)>& use);

  const GateOptions& options_;
  std::mutex mutex_;
  std::unique_ptr<Store> store_;
  std::atomic<bool> broken_ = false;
  std::optional<ArtifactCache> artifacts_;
  std::string scratch_;
};

}  // namespace pkgward
