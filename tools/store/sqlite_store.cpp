#include "tools/store/sqlite_store.h"

#include <sqlite3.h>

#include <map>
#include <mutex>
#include <thread>

#include "analyzer/report/json.h"
#include "analyzer/support/error.h"

namespace pkgward {
namespace {

constexpr int kSqliteBusyMilliseconds = 30'000;

// Step N takes the schema from version N to N + 1. Add steps; never change one.
constexpr auto kSqliteMigrations = std::to_array<const char*>({
    R"(CREATE TABLE verdicts (
         sha256 TEXT NOT NULL, engine TEXT NOT NULL, context TEXT NOT NULL, report TEXT NOT NULL,
         stored INTEGER NOT NULL DEFAULT (strftime('%s')),
         PRIMARY KEY (sha256, engine, context));
       CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);)",
});

class SqliteStore : public Store {
 public:
  explicit SqliteStore(std::string path) : path_(std::move(path)) {
    std::error_code shows_below;
    std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), shows_below);
    sqlite3* opened = nullptr;
    const int result = sqlite3_open_v2(path_.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
    database_.reset(opened);
    check(result);
    sqlite3_busy_timeout(opened, kSqliteBusyMilliseconds);
    use_write_ahead_log();
    if (schema_version() != kSqliteMigrations.size()) migrate();
  }

  std::optional<PackageReport> find(const VerdictKey& key) override {
    const auto line = query("SELECT report FROM verdicts WHERE sha256 = ? AND engine = ? AND context = ?",
                            {key.sha256, key.engine, key.context});
    return line ? std::optional(report_from_line(*line)) : std::nullopt;
  }

  void put(const VerdictKey& key, const PackageReport& report) override {
    query("REPLACE INTO verdicts (sha256, engine, context, report) VALUES (?, ?, ?, ?)",
          {key.sha256, key.engine, key.context, report_to_line(report)});
  }

  std::optional<std::string> recall(const std::string& key) override {
    return query("SELECT value FROM facts WHERE key = ?", {key});
  }

  void remember(const std::string& key, const std::string& value) override {
    query("REPLACE INTO facts VALUES (?, ?)", {key, value});
  }

 private:
  void check(int result) const {
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return;
    throw Error("the store {}: {}", path_, sqlite3_errmsg(database_.get()));
  }

  void execute(const std::string& sql) { check(sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr)); }

  // Gives the first column of the first row.
  std::optional<std::string> query(const char* sql, std::initializer_list<std::string_view> values) {
    const std::lock_guard lock(mutex_);
    Statement& kept = statements_[sql];
    if (!kept) {
      sqlite3_stmt* prepared = nullptr;
      check(sqlite3_prepare_v2(database_.get(), sql, -1, &prepared, nullptr));
      kept.reset(prepared);
    }
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> statement(kept.get(), sqlite3_reset);
    int position = 0;
    for (const std::string_view value : values) {
      check(sqlite3_bind_text64(statement.get(), ++position, value.data(), value.size(), SQLITE_STATIC, SQLITE_UTF8));
    }
    const int result = sqlite3_step(statement.get());
    check(result);
    if (result != SQLITE_ROW) return std::nullopt;
    const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement.get(), 0));
    return std::string(text != nullptr ? text : "", sqlite3_column_bytes(statement.get(), 0));
  }

  // With this log readers never wait, and a kill loses at most the write in progress.
  void use_write_ahead_log() {
    // Changing the mode does not wait for other processes as every other statement does.
    constexpr int kPauseMilliseconds = 10;
    int result = SQLITE_BUSY;
    for (int waited = 0; result == SQLITE_BUSY && waited < kSqliteBusyMilliseconds; waited += kPauseMilliseconds) {
      if (waited > 0) std::this_thread::sleep_for(std::chrono::milliseconds(kPauseMilliseconds));
      result = sqlite3_exec(database_.get(), "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL", nullptr, nullptr,
                            nullptr);
    }
    check(result);
  }

  size_t schema_version() { return std::stoul(query("PRAGMA user_version", {}).value_or("0")); }

  void migrate() {
    execute("BEGIN IMMEDIATE");
    const size_t found = schema_version();
    if (found > kSqliteMigrations.size()) {
      throw Error("the store {} has schema version {}, from a newer pkgward", path_, found);
    }
    for (size_t step = found; step < kSqliteMigrations.size(); ++step) execute(kSqliteMigrations[step]);
    execute(fmt::format("PRAGMA user_version = {}; COMMIT", kSqliteMigrations.size()));
  }

  struct Closer {
    void operator()(sqlite3* database) const { sqlite3_close(database); }
    void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
  };
  using Statement = std::unique_ptr<sqlite3_stmt, Closer>;

  std::string path_;
  std::mutex mutex_;
  std::unique_ptr<sqlite3, Closer> database_;
  std::map<const char*, Statement> statements_;
};

}  // namespace

std::unique_ptr<Store> open_sqlite_store(const std::string& path) { return std::make_unique<SqliteStore>(path); }

}  // namespace pkgward
