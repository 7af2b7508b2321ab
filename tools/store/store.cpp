#include "tools/store/store.h"

#include <cstdlib>

#include "analyzer/support/error.h"
#include "tools/store/sqlite_store.h"

namespace pkgward {

std::unique_ptr<Store> open_store(const std::string& location) { return open_sqlite_store(location); }

std::filesystem::path cache_folder() {
  // The XDG specification says to ignore a relative path.
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') return std::filesystem::path(cache) / "pkgward";
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == '\0') throw Error("neither XDG_CACHE_HOME nor HOME is set");
  return std::filesystem::path(home) / ".cache/pkgward";
}

std::string default_store_location() { return cache_folder() / "verdicts.sqlite"; }

}  // namespace pkgward
