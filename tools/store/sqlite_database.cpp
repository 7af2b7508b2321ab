#include <sqlite3.h>

#include <filesystem>
#include <map>
#include <mutex>
#include <thread>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/store/database.h"

namespace pkgward {
namespace {

constexpr int kSqliteBusyMilliseconds = 30'000;

class SqliteDatabase : public Database {
 public:
  explicit SqliteDatabase(std::string path) : path_(std::move(path)) {
    std::error_code shows_below;
    std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), shows_below);
    sqlite3* opened = nullptr;
    const int result = sqlite3_open_v2(path_.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
    database_.reset(opened);
    check(result);
    sqlite3_busy_timeout(opened, kSqliteBusyMilliseconds);
    use_write_ahead_log();
    if (schema_version() != newest_schema_version()) migrate();
  }

  std::vector<SqlRow> query(const char* sql, SqlValues values) override {
    const std::lock_guard lock(mutex_);
    return run(sql, values);
  }

  std::vector<SqlRow> query_durably(const char* sql, SqlValues values) override {
    const std::lock_guard lock(mutex_);
    execute("PRAGMA synchronous = FULL");
    std::vector<SqlRow> rows = run(sql, values);
    execute("PRAGMA synchronous = NORMAL");
    return rows;
  }

 private:
  void check(int result) const {
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return;
    if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB) {
      throw DamagedStore("the store {}: {}", path_, sqlite3_errmsg(database_.get()));
    }
    throw Error("the store {}: {}", path_, sqlite3_errmsg(database_.get()));
  }

  void execute(const std::string& sql) { check(sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr)); }

  std::vector<SqlRow> run(const char* sql, SqlValues values) {
    Statement& kept = statements_[sql];
    if (!kept) {
      sqlite3_stmt* prepared = nullptr;
      check(sqlite3_prepare_v2(database_.get(), replace_all(sql, "$", "?").c_str(), -1, &prepared, nullptr));
      kept.reset(prepared);
    }
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> statement(kept.get(), sqlite3_reset);
    int position = 0;
    for (const std::string_view value : values) {
      const char* text = value.empty() ? "" : value.data();  // a null pointer would bind NULL
      check(sqlite3_bind_text64(statement.get(), ++position, text, value.size(), SQLITE_STATIC, SQLITE_UTF8));
    }
    std::vector<SqlRow> rows;
    int result = SQLITE_OK;
    while ((result = sqlite3_step(statement.get())) == SQLITE_ROW) {
      SqlRow& row = rows.emplace_back();
      for (int column = 0; column < sqlite3_column_count(statement.get()); ++column) {
        const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement.get(), column));
        row.emplace_back(text != nullptr ? text : "", sqlite3_column_bytes(statement.get(), column));
      }
    }
    check(result);
    return rows;
  }

  // In WAL mode readers never wait, and a kill loses at most the write in progress.
  void use_write_ahead_log() {
    // Changing the journal mode ignores the busy timeout, so it is retried here.
    constexpr int kPauseMilliseconds = 10;
    int result = SQLITE_BUSY;
    for (int waited = 0; result == SQLITE_BUSY && waited < kSqliteBusyMilliseconds; waited += kPauseMilliseconds) {
      if (waited > 0) std::this_thread::sleep_for(std::chrono::milliseconds(kPauseMilliseconds));
      result = sqlite3_exec(database_.get(), "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL", nullptr, nullptr,
                            nullptr);
    }
    check(result);
  }

  size_t schema_version() { return std::stoul(run("PRAGMA user_version", {}).at(0).at(0)); }

  void migrate() {
    execute("BEGIN IMMEDIATE");
    execute(migration_from(schema_version(), "strftime('%s')", path_));
    execute(fmt::format("PRAGMA user_version = {}; COMMIT", newest_schema_version()));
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

std::unique_ptr<Database> open_sqlite_database(const std::string& path) {
  return std::make_unique<SqliteDatabase>(path);
}

}  // namespace pkgward
