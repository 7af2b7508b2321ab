#include "tools/mirror/shelf.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "analyzer/archive/byte_source.h"
#include "analyzer/support/digest.h"

namespace pkgward {

Shelf::Shelf(const std::filesystem::path& folder, uint64_t most_bytes) : cache_(folder), most_bytes_(most_bytes) {
  constexpr time_t kAbandonedAfterSeconds = 3600;
  std::error_code cause;
  std::filesystem::create_directories(folder, cause);
  if (cause || access(folder.c_str(), W_OK) != 0) {
    throw Error("cannot write in {}: {}", folder.string(), cause ? cause.message() : std::strerror(errno));
  }
  std::vector<std::tuple<time_t, std::string, uint64_t>> found;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    struct stat status {};
    if (stat(entry.path().c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    if (is_sha256(name)) found.emplace_back(status.st_atime, name, status.st_size);
    if (name.starts_with("incoming-") && std::time(nullptr) - status.st_mtime > kAbandonedAfterSeconds) {
      unlink(entry.path().c_str());
    }
  }
  std::ranges::sort(found);
  for (const auto& [used, sha256, bytes] : found) touch(sha256, bytes);
  evict(most_bytes_);
}

HeldArtifact Shelf::find(const std::string& sha256) { return hold(sha256, false); }

HeldArtifact Shelf::receive(std::string_view source, const std::vector<Hash>& expected,
                            const std::function<void(const BodySink&)>& fill) {
  try {
    HeldArtifact held = hold(cache_.receive(source, expected, fill).sha256, true);
    if (!held) throw WriteFailure("{} left the cache as soon as it arrived", source);
    return held;
  } catch (const WriteFailure&) {
    make_room();
    throw;
  }
}

bool Shelf::has(const std::string& sha256) const {
  const std::lock_guard lock(mutex_);
  return by_digest_.contains(sha256);
}

void Shelf::probe() {
  static const std::string filler(size_t{256} * 1024, 'x');
  std::error_code shows_below;
  std::filesystem::create_directories(cache_.folder(), shows_below);
  std::string path = cache_.folder() / "incoming-XXXXXX";
  const Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (file) unlink(path.c_str());
  if (file && write(file.get(), filler.data(), filler.size()) == std::ssize(filler)) return;
  make_room();
  throw WriteFailure("cannot write in {}", cache_.folder().string());
}

void Shelf::make_room() {
  const std::lock_guard lock(mutex_);
  evict(bytes_ - bytes_ / 10);
}

uint64_t Shelf::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

HeldArtifact Shelf::hold(const std::string& sha256, bool just_hashed) {
  auto artifact = std::make_unique<ShelvedArtifact>(ShelvedArtifact{{cache_.path_of(sha256), sha256}, Descriptor()});
  std::unique_lock lock(mutex_);
  artifact->file = Descriptor(open(artifact->path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!artifact->file || fstat(artifact->file.get(), &status) != 0) return nullptr;
  artifact->bytes = status.st_size;
  const int64_t changed = status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec;
  const auto slot = touch(sha256, artifact->bytes);
  const bool trusted = just_hashed || slot->verified == changed;
  ++slot->holders;
  evict(most_bytes_);
  lock.unlock();

  HeldArtifact held(artifact.release(), [this, slot](const ShelvedArtifact* released) {
    delete released;
    const std::lock_guard releasing(mutex_);
    --slot->holders;
    evict(most_bytes_);
  });
  if (!trusted && to_hex(ByteSource(held->file.get()).sha256()) != sha256) return nullptr;
  const std::lock_guard noting(mutex_);
  slot->verified = changed;
  return held;
}

Shelf::Slots::iterator Shelf::touch(const std::string& sha256, uint64_t bytes) {
  if (const auto known = by_digest_.find(sha256); known != by_digest_.end()) {
    slots_.splice(slots_.end(), slots_, known->second);
  } else {
    const auto added = slots_.insert(slots_.end(), {sha256});
    by_digest_[added->sha256] = added;
  }
  bytes_ += bytes - std::exchange(slots_.back().bytes, bytes);
  return std::prev(slots_.end());
}

void Shelf::evict(uint64_t most_bytes) {
  // Bounds the index in memory, which grows with the number of archives and not their size.
  constexpr size_t kMostArchives = 200'000;
  for (auto slot = slots_.begin(); (bytes_ > most_bytes || slots_.size() > kMostArchives) && slot != slots_.end();) {
    if (slot->holders > 0) {
      ++slot;
      continue;
    }
    unlink(cache_.path_of(slot->sha256).c_str());
    bytes_ -= slot->bytes;
    by_digest_.erase(slot->sha256);
    slot = slots_.erase(slot);
  }
}

bool is_sha256(std::string_view text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace pkgward
