#include "tools/store/store.h"

#include <cstdlib>

#include "analyzer/report/json.h"
#include "analyzer/support/error.h"
#include "tools/base/folders.h"

namespace pkgward {

std::optional<PackageReport> Store::find(const VerdictKey& key) {
  const auto rows = database_->query("SELECT report FROM verdicts WHERE sha256 = $1 AND engine = $2 AND context = $3",
                                     {key.sha256, key.engine, key.context});
  return rows.empty() ? std::nullopt : std::optional(report_from_line(rows[0][0]));
}

std::optional<VerdictKey> Store::any_key(const std::string& sha256, const std::string& engine) {
  const auto rows = database_->query(
      "SELECT context FROM verdicts WHERE sha256 = $1 AND engine = $2 ORDER BY context LIMIT 1", {sha256, engine});
  return rows.empty() ? std::nullopt : std::optional(VerdictKey{sha256, engine, rows[0][0]});
}

std::optional<VerdictKey> Store::newest_key(const std::string& sha256) {
  const auto rows = database_->query(
      "SELECT engine, context FROM verdicts WHERE sha256 = $1 ORDER BY stored DESC, context DESC LIMIT 1", {sha256});
  return rows.empty() ? std::nullopt : std::optional(VerdictKey{sha256, rows[0][0], rows[0][1]});
}

Store::Batch Store::reports_mentioning(const std::string& word, const std::string& after) {
  // In small batches, since each query blocks the others.
  const SqlRow range = database_->query(
      "SELECT COUNT(*), MAX(sha256) FROM (SELECT DISTINCT sha256 FROM verdicts WHERE sha256 > $1 ORDER BY sha256 "
      "LIMIT 500) AS step",
      {after})[0];
  Batch batch{.digests = std::stoul(range[0]), .last = range[1]};
  for (const SqlRow& row : database_->query("SELECT sha256, report FROM verdicts WHERE sha256 > $1 AND sha256 <= $2 "
                                            "AND lower(report) LIKE lower($3) ORDER BY sha256, stored DESC",
                                            {after, batch.last, "%" + word + "%"})) {
    batch.reports.emplace_back(report_from_line(row[1])).sha256 = row[0];
  }
  return batch;
}

void Store::put(const VerdictKey& key, const PackageReport& report) {
  database_->query(
      "INSERT INTO verdicts (sha256, engine, context, report) VALUES ($1, $2, $3, $4) "
      "ON CONFLICT (sha256, engine, context) DO UPDATE SET report = excluded.report, stored = excluded.stored",
      {key.sha256, key.engine, key.context, report_to_line(report)});
}

std::optional<std::string> Store::recall(const std::string& key) {
  const auto rows = database_->query("SELECT value FROM facts WHERE key = $1", {key});
  return rows.empty() ? std::nullopt : std::optional(rows[0][0]);
}

void Store::remember(const std::string& key, const std::string& value) {
  database_->query("INSERT INTO facts VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = excluded.value",
                   {key, value});
}

std::unique_ptr<Store> open_store(const std::string& location) {
  return std::make_unique<Store>(open_database(location));
}

std::filesystem::path cache_folder() {
  std::filesystem::path folder = xdg_folder("XDG_CACHE_HOME", ".cache");
  if (folder.empty()) throw Error("neither XDG_CACHE_HOME nor HOME is set");
  return folder;
}

std::string default_store_location() { return cache_folder() / "verdicts.sqlite"; }

}  // namespace pkgward
