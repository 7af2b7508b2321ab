#pragma once

#include <filesystem>
#include <mutex>
#include <optional>

#include "tools/registry/http.h"

namespace pkgward {

// The last answer to each URL, on disk, for when its upstream is down. A copy that cannot be written or read is merely
// missing. Threads may share it.
class PageCopies {
 public:
  // An empty folder keeps nothing.
  PageCopies(std::filesystem::path folder, uint64_t most_bytes);

  bool has(const std::string& url) const;
  std::optional<HttpResponse> find(const std::string& url) const;
  void keep(const std::string& url, const HttpResponse& page);
  void drop(const std::string& url) const;

 private:
  std::filesystem::path path_of(const std::string& url) const;
  // Drops the oldest until half of the room is free.
  void make_room();

  const std::filesystem::path folder_;
  const uint64_t most_bytes_;
  std::mutex mutex_;
  uint64_t bytes_;  // an upper bound: a replaced copy counts until make_room() measures the folder
};

}  // namespace pkgward
