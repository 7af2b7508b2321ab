#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "analyzer/verdict/package_report.h"

namespace pkgward {

struct VerdictKey {
  std::string sha256;   // of the artifact
  std::string engine;   // Analyzer::cache_key()
  std::string context;  // stands for whatever else the analysis was told; empty for a bare archive
};

// Reports as the analyzer gave them, before any policy. Threads may share a store, and processes its database.
// Every method throws Error if the database fails.
class Store {
 public:
  virtual ~Store() = default;

  virtual std::optional<PackageReport> find(const VerdictKey& key) = 0;
  // Replaces what the key had.
  virtual void put(const VerdictKey& key, const PackageReport& report) = 0;

  // Small facts that save a request, such as which SHA-256 a lock file's SHA-512 stands for.
  virtual std::optional<std::string> recall(const std::string& key) = 0;
  virtual void remember(const std::string& key, const std::string& value) = 0;
};

// Takes the path of an SQLite file, which is made if it is missing. ":memory:" keeps nothing.
std::unique_ptr<Store> open_store(const std::string& location);

// $XDG_CACHE_HOME/pkgward, or ~/.cache/pkgward. Throws Error if neither variable is set.
std::filesystem::path cache_folder();
std::string default_store_location();

}  // namespace pkgward
