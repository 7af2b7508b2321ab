#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "analyzer/verdict/package_report.h"
#include "tools/store/database.h"

namespace pkgward {

struct VerdictKey {
  std::string sha256;   // of the artifact
  std::string engine;   // Analyzer::cache_key()
  std::string context;  // a digest of the analysis's other inputs; empty for a bare archive
};

// Reports as the analyzer gave them, before any policy. Threads may share a store, and processes its database.
// Every method throws Error if the database fails.
class Store {
 public:
  explicit Store(std::unique_ptr<Database> database) : database_(std::move(database)) {}

  std::optional<PackageReport> find(const VerdictKey& key);
  // Of the reports on these bytes, the one on the bare archive if there is one.
  std::optional<VerdictKey> any_key(const std::string& sha256, const std::string& engine);
  // Of the reports on these bytes by any rules, the one that was stored last.
  std::optional<VerdictKey> newest_key(const std::string& sha256);
  struct Batch {
    std::vector<PackageReport> reports;  // in the order of their digests, and the newest of one digest first
    size_t digests = 0;                  // that were looked at
    std::string last;                    // of those; empty at the end
  };
  // Takes the next batch of digests greater than `after`, and returns their reports whose JSON has `word` in any case.
  Batch reports_mentioning(const std::string& word, const std::string& after);
  // Replaces what the key had.
  void put(const VerdictKey& key, const PackageReport& report);

  // Small facts that save a request, such as which SHA-256 a lock file's SHA-512 stands for.
  std::optional<std::string> recall(const std::string& key);
  void remember(const std::string& key, const std::string& value);

  Database& database() { return *database_; }

 private:
  std::unique_ptr<Database> database_;
};

// Takes what open_database does.
std::unique_ptr<Store> open_store(const std::string& location);

// $XDG_CACHE_HOME/pkgward, or ~/.cache/pkgward. Throws Error if neither variable is set.
std::filesystem::path cache_folder();
std::string default_store_location();

}  // namespace pkgward
