#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "tools/base/descriptor.h"
#include "tools/registry/artifact_cache.h"

namespace pkgward {

// An open archive whose SHA-256 was verified. It is not evicted while this lives.
struct ShelvedArtifact : Artifact {
  Descriptor file;
  uint64_t bytes = 0;
};
using HeldArtifact = std::shared_ptr<const ShelvedArtifact>;

// An LRU cache of artifacts, of bounded size. Threads may share it.
class Shelf {
 public:
  // Takes over what the folder holds. Throws Error if it cannot be written.
  Shelf(const std::filesystem::path& folder, uint64_t most_bytes);

  // Null for a file that is missing or damaged.
  HeldArtifact find(const std::string& sha256);
  // As ArtifactCache::receive. After a WriteFailure it drops some archives, in case they are what fills the disk.
  HeldArtifact receive(std::string_view source, const std::vector<Hash>& expected,
                       const std::function<void(const BodySink&)>& fill);
  bool has(const std::string& sha256) const;
  uint64_t bytes() const;
  // Throws WriteFailure if the disk takes no more.
  void probe();

 private:
  struct Slot {
    std::string sha256;
    uint64_t bytes = 0;
    unsigned holders = 0;
    int64_t verified = 0;  // the file's ctime when its digest was last verified
  };
  using Slots = std::list<Slot>;

  // Null unless the file can be opened and matches its digest.
  HeldArtifact hold(const std::string& sha256, bool just_hashed);
  void make_room();
  // These two need the lock.
  Slots::iterator touch(const std::string& sha256, uint64_t bytes);
  void evict(uint64_t most_bytes);

  ArtifactCache cache_;
  const uint64_t most_bytes_;
  mutable std::mutex mutex_;
  Slots slots_;  // least recently used first
  std::unordered_map<std::string_view, Slots::iterator> by_digest_;
  uint64_t bytes_ = 0;
};

bool is_sha256(std::string_view text);

}  // namespace pkgward
