#pragma once

#include <atomic>
#include <mutex>

#include "tools/base/work_folder.h"
#include "tools/gate/gate.h"
#include "tools/registry/artifact_cache.h"
#include "tools/store/store.h"

namespace pkgward {

// What the gate keeps between runs. Nothing is opened before it is needed. The user's own cache only saves time, so
// its faults are warnings; those of a store named in the options are errors.
class GateCache {
 public:
  explicit GateCache(const GateOptions& options) : options_(options) {}

  std::optional<PackageReport> find(const VerdictKey& key);
  void put(const VerdictKey& key, const PackageReport& report);
  // A key may hold a URL with a password, so only its digest is stored.
  std::optional<std::string> recall(const std::string& key);
  void remember(const std::string& key, const std::string& value);
  // Also removes the temporary files that killed runs left.
  void open_folders();
  // If the cache's disk is full, `obtain` is called again, with a temporary folder.
  Artifact with_artifacts(const std::function<Artifact(const ArtifactCache&)>& obtain);

 private:
  void with_store(const std::function<void(Store&)>& use);
  void discard_store(const std::shared_ptr<Store>& damaged, std::string_view cause);
  std::filesystem::path scratch_folder();
  void warn(const std::string& text) const;

  const GateOptions& options_;
  std::mutex mutex_;
  std::shared_ptr<Store> store_;
  std::atomic<bool> broken_ = false;
  bool rebuilt_ = false;
  std::once_flag opened_;
  std::filesystem::path lasting_;  // for artifacts; empty if there is none that can be written
  std::atomic<bool> was_full_ = false;
  std::optional<WorkFolder> scratch_;
};

}  // namespace pkgward
