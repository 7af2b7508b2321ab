#include "tools/gate/cache.h"

#include <unistd.h>

#include <cstring>

#include "analyzer/support/digest.h"

namespace pkgward {
namespace {

// Empty if there is none that can be written.
std::filesystem::path lasting_artifact_folder() {
  try {
    std::filesystem::path folder = cache_folder() / "artifacts";
    std::filesystem::create_directories(folder);
    return access(folder.c_str(), W_OK) == 0 ? folder : "";
  } catch (const std::runtime_error&) {
    return {};
  }
}

}  // namespace

GateCache::~GateCache() {
  std::error_code ignored;
  if (!scratch_.empty()) std::filesystem::remove_all(scratch_, ignored);
}

void GateCache::with_store(const std::function<void(Store&)>& use) {
  if (options_.no_cache || broken_) return;
  try {
    {
      const std::lock_guard lock(mutex_);
      if (!store_) store_ = open_store(options_.store.empty() ? default_store_location() : options_.store);
    }
    use(*store_);
  } catch (const Error& error) {
    if (!options_.store.empty()) throw;
    if (!broken_.exchange(true) && options_.warn) options_.warn(fmt::format("{}; going on without it", error.what()));
  }
}

std::optional<PackageReport> GateCache::find(const VerdictKey& key) {
  std::optional<PackageReport> report;
  with_store([&](Store& store) { report = store.find(key); });
  return report;
}

void GateCache::put(const VerdictKey& key, const PackageReport& report) {
  with_store([&](Store& store) { store.put(key, report); });
}

std::optional<std::string> GateCache::recall(const std::string& key) {
  std::optional<std::string> value;
  with_store([&](Store& store) { value = store.recall(sha256_hex(key)); });
  return value;
}

void GateCache::remember(const std::string& key, const std::string& value) {
  with_store([&](Store& store) { store.remember(sha256_hex(key), value); });
}

const ArtifactCache& GateCache::artifacts() {
  const std::lock_guard lock(mutex_);
  if (artifacts_) return *artifacts_;
  std::filesystem::path folder = options_.no_cache ? "" : lasting_artifact_folder();
  if (folder.empty()) {
    std::string made = std::filesystem::temp_directory_path() / "pkgward-XXXXXX";
    if (mkdtemp(made.data()) == nullptr) throw Error("cannot make {}: {}", made, std::strerror(errno));
    folder = scratch_ = made;
  }
  return artifacts_.emplace(folder);
}

}  // namespace pkgward
