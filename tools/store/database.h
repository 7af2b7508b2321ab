#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/support/error.h"

namespace pkgward {

// The file is no database, or its content is corrupt.
class DamagedStore : public Error {
 public:
  using Error::Error;
};

// NULL reads as empty text.
using SqlRow = std::vector<std::string>;
using SqlValues = std::initializer_list<std::string_view>;

// SQLite or PostgreSQL. Threads may share one. Every method throws Error if the database fails.
class Database {
 public:
  virtual ~Database() = default;

  // `sql` takes its values as $1, $2, ... Its prepared statement is cached by pointer, so it must be a string constant.
  // It may run twice if a connection breaks.
  virtual std::vector<SqlRow> query(const char* sql, SqlValues values = {}) = 0;
  // For a write that must outlast a power cut.
  virtual std::vector<SqlRow> query_durably(const char* sql, SqlValues values) { return query(sql, values); }
};

// Takes a postgresql:// URL, or the path of an SQLite file, which is made if it is missing. ":memory:" keeps nothing.
std::unique_ptr<Database> open_database(const std::string& location);

std::unique_ptr<Database> open_sqlite_database(const std::string& path);
std::unique_ptr<Database> open_postgres_database(const std::string& url);

// The statements that bring a schema of version `found` up to date. `now` is the dialect's time in seconds.
// Throws Error if the schema is from a newer pkgward.
std::string migration_from(size_t found, std::string_view now, std::string_view store_name);
size_t newest_schema_version();

}  // namespace pkgward
