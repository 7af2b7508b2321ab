#include <dlfcn.h>
#include <libpq-fe.h>

#include <array>
#include <condition_variable>
#include <map>
#include <mutex>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/base/url.h"
#include "tools/store/database.h"

namespace pkgward {
namespace {

constexpr size_t kMostPostgresConnections = 8;

void* libpq_symbol(const char* name) {
  static void* const library = dlopen("libpq.so.5", RTLD_NOW | RTLD_LOCAL);
  void* const symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol == nullptr) throw Error("a PostgreSQL store needs libpq.so.5, which cannot be loaded");
  return symbol;
}

struct PostgresApi {
#define PKGWARD_LIBPQ(name) decltype(&PQ##name) name = reinterpret_cast<decltype(&PQ##name)>(libpq_symbol("PQ" #name))
  PKGWARD_LIBPQ(conninfoParse);
  PKGWARD_LIBPQ(conninfoFree);
  PKGWARD_LIBPQ(connectdbParams);
  PKGWARD_LIBPQ(status);
  PKGWARD_LIBPQ(errorMessage);
  PKGWARD_LIBPQ(finish);
  PKGWARD_LIBPQ(exec);
  PKGWARD_LIBPQ(prepare);
  PKGWARD_LIBPQ(execPrepared);
  PKGWARD_LIBPQ(resultStatus);
  PKGWARD_LIBPQ(ntuples);
  PKGWARD_LIBPQ(nfields);
  PKGWARD_LIBPQ(getvalue);
  PKGWARD_LIBPQ(clear);
#undef PKGWARD_LIBPQ
};

const PostgresApi& libpq() {
  static const PostgresApi api;
  return api;
}

class PostgresConnection {
 public:
  PostgresConnection(const std::string& url, std::string shown) : shown_(std::move(shown)) {
    // The URL comes last, so that its own settings win.
    const std::array<const char*, 7> keys = {"connect_timeout", "tcp_user_timeout",          "keepalives_idle",
                                             "client_encoding", "fallback_application_name", "dbname"};
    const std::array<const char*, 7> values = {"10", "30000", "30", "UTF8", "pkgward", url.c_str()};
    handle_.reset(libpq().connectdbParams(keys.data(), values.data(), 1));
    if (is_broken()) refuse();
  }

  bool is_broken() const { return libpq().status(handle_.get()) != CONNECTION_OK; }

  std::vector<SqlRow> execute(const std::string& sql) { return rows_of(libpq().exec(handle_.get(), sql.c_str())); }

  std::vector<SqlRow> run(const char* sql, SqlValues values) {
    if (!prepared_.contains(sql)) {
      const std::string name = fmt::format("q{}", prepared_.size());
      rows_of(libpq().prepare(handle_.get(), name.c_str(), sql, 0, nullptr));
      prepared_[sql] = name;
    }
    const std::vector<std::string> texts(values.begin(), values.end());
    std::vector<const char*> pointers;
    for (const std::string& text : texts) {
      if (text.find('\0') != std::string::npos) throw Error("the store {} cannot hold a null character", shown_);
      pointers.push_back(text.c_str());
    }
    return rows_of(libpq().execPrepared(handle_.get(), prepared_[sql].c_str(), static_cast<int>(pointers.size()),
                                        pointers.data(), nullptr, nullptr, 0));
  }

 private:
  [[noreturn]] void refuse() const {
    const std::string_view message = libpq().errorMessage(handle_.get());
    throw Error("the store {}: {}", shown_, message.substr(0, message.find('\n')));
  }

  std::vector<SqlRow> rows_of(PGresult* given) const {
    const std::unique_ptr<PGresult, Closer> result(given);
    const ExecStatusType status = libpq().resultStatus(given);
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) refuse();
    std::vector<SqlRow> rows(libpq().ntuples(given));
    for (int row = 0; row < libpq().ntuples(given); ++row) {
      for (int column = 0; column < libpq().nfields(given); ++column) {
        rows[row].emplace_back(libpq().getvalue(given, row, column));
      }
    }
    return rows;
  }

  struct Closer {
    void operator()(PGconn* connection) const { libpq().finish(connection); }
    void operator()(PGresult* result) const { libpq().clear(result); }
  };

  std::string shown_;
  std::unique_ptr<PGconn, Closer> handle_;
  std::map<const char*, std::string> prepared_;
};

class PostgresDatabase : public Database {
 public:
  explicit PostgresDatabase(std::string url) : url_(std::move(url)), shown_(redacted(url_)) {
    // Parsed first, since libpq's connection error for a malformed URL would quote the password.
    PQconninfoOption* options = libpq().conninfoParse(url_.c_str(), nullptr);
    if (options == nullptr) throw Error("the store {} is not a valid PostgreSQL URL", shown_);
    libpq().conninfoFree(options);
    idle_.push_back(std::make_unique<PostgresConnection>(url_, shown_));
    migrate(*idle_.back());
  }

  std::vector<SqlRow> query(const char* sql, SqlValues values) override {
    Loan loan(*this);
    if (loan.connection) {
      try {
        return loan.connection->run(sql, values);
      } catch (const Error&) {
        // The server may have restarted while the connection lay idle.
        if (!loan.connection->is_broken()) throw;
      }
    }
    loan.connection = std::make_unique<PostgresConnection>(url_, shown_);
    return loan.connection->run(sql, values);
  }

 private:
  // A slot in the connection pool, with an idle connection if there is one.
  struct Loan {
    explicit Loan(PostgresDatabase& lender) : pool(lender) {
      std::unique_lock lock(pool.mutex_);
      pool.returned_.wait(lock, [&] { return pool.lent_ < kMostPostgresConnections; });
      ++pool.lent_;
      if (pool.idle_.empty()) return;
      connection = std::move(pool.idle_.back());
      pool.idle_.pop_back();
    }
    ~Loan() {
      const std::lock_guard lock(pool.mutex_);
      --pool.lent_;
      if (connection && !connection->is_broken()) pool.idle_.push_back(std::move(connection));
      pool.returned_.notify_one();
    }

    PostgresDatabase& pool;
    std::unique_ptr<PostgresConnection> connection;
  };

  void migrate(PostgresConnection& connection) const {
    // The lock makes replicas that start together take turns.
    connection.execute("BEGIN; SELECT pg_advisory_xact_lock(hashtext('pkgward'))");
    if (connection.execute("SELECT to_regclass('schema_version')").at(0).at(0).empty()) {
      connection.execute("CREATE TABLE schema_version AS SELECT 0 AS version");
    }
    const size_t found = std::stoul(connection.execute("SELECT version FROM schema_version").at(0).at(0));
    if (found != newest_schema_version()) {
      connection.execute(migration_from(found, "extract(epoch FROM now())", shown_) +
                         fmt::format("UPDATE schema_version SET version = {}", newest_schema_version()));
    }
    connection.execute("COMMIT");
  }

  std::string url_;
  std::string shown_;
  std::mutex mutex_;
  std::condition_variable returned_;
  size_t lent_ = 0;
  std::vector<std::unique_ptr<PostgresConnection>> idle_;
};

}  // namespace

std::unique_ptr<Database> open_postgres_database(const std::string& url) {
  return std::make_unique<PostgresDatabase>(url);
}

}  // namespace pkgward
