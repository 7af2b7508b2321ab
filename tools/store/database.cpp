#include "tools/store/database.h"

#include <array>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/base/url.h"

namespace pkgward {
namespace {

// Step N takes the schema from version N to N + 1. Add steps; never change one.
constexpr auto kMigrations = std::to_array<std::string_view>({
    R"(CREATE TABLE verdicts (
         sha256 TEXT NOT NULL, engine TEXT NOT NULL, context TEXT NOT NULL, report TEXT NOT NULL,
         stored BIGINT NOT NULL DEFAULT ({now}),
         PRIMARY KEY (sha256, engine, context));
       CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);)",
    R"(CREATE TABLE sightings (
         place TEXT PRIMARY KEY, ecosystem TEXT NOT NULL, name TEXT NOT NULL, version TEXT NOT NULL,
         filename TEXT NOT NULL, published TEXT NOT NULL, claim TEXT NOT NULL, sha256 TEXT NOT NULL,
         engine TEXT NOT NULL, context TEXT NOT NULL, outcome TEXT NOT NULL,
         seen BIGINT NOT NULL DEFAULT ({now}));
       CREATE INDEX sightings_by_package ON sightings (ecosystem, name);
       CREATE INDEX sightings_by_digest ON sightings (sha256, seen, place);
       CREATE INDEX sightings_by_outcome ON sightings (outcome, place);
       CREATE TABLE decisions (
         sha256 TEXT PRIMARY KEY, action TEXT NOT NULL, reason TEXT NOT NULL, author TEXT NOT NULL,
         decided TEXT NOT NULL);)",
    // Existing rows get a risk of 1000, above any real one, so the queue reads them first and computes their real risk.
    R"(ALTER TABLE decisions ADD COLUMN expires TEXT NOT NULL DEFAULT '';
       ALTER TABLE decisions ADD COLUMN package TEXT NOT NULL DEFAULT '';
       ALTER TABLE decisions ADD COLUMN version TEXT NOT NULL DEFAULT '';
       ALTER TABLE decisions ADD COLUMN behaviour TEXT NOT NULL DEFAULT '';
       CREATE INDEX decisions_by_package ON decisions (package, behaviour);
       CREATE INDEX decisions_by_time ON decisions (decided, sha256);
       ALTER TABLE sightings ADD COLUMN risk INTEGER NOT NULL DEFAULT 1000;
       ALTER TABLE sightings ADD COLUMN asked INTEGER NOT NULL DEFAULT 1;
       ALTER TABLE sightings ADD COLUMN held_package TEXT NOT NULL DEFAULT '';
       ALTER TABLE sightings ADD COLUMN held_behaviour TEXT NOT NULL DEFAULT '';
       ALTER TABLE sightings ADD COLUMN refusal TEXT NOT NULL DEFAULT '';
       ALTER TABLE sightings ADD COLUMN error TEXT NOT NULL DEFAULT '';
       UPDATE sightings SET risk = -1 WHERE outcome = 'admitted' AND sha256 NOT IN (SELECT sha256 FROM decisions);
       CREATE INDEX sightings_held ON sightings (sha256) WHERE risk >= 0;
       CREATE TABLE requests (
         sha256 TEXT NOT NULL, client TEXT NOT NULL, times BIGINT NOT NULL, earliest TEXT NOT NULL,
         latest TEXT NOT NULL, PRIMARY KEY (sha256, client));
       CREATE TABLE announcements (sha256 TEXT PRIMARY KEY, due BIGINT NOT NULL, attempts INTEGER NOT NULL);
       CREATE INDEX announcements_due ON announcements (due) WHERE due > 0;)",
});

}  // namespace

size_t newest_schema_version() { return kMigrations.size(); }

std::string migration_from(size_t found, std::string_view now, std::string_view store_name) {
  if (found > kMigrations.size()) {
    throw Error("the store {} has schema version {}, from a newer pkgward", store_name, found);
  }
  return replace_all(join(std::span(kMigrations).subspan(found), ""), "{now}", now);
}

std::unique_ptr<Database> open_database(const std::string& location) {
  const size_t mark = location.find("://");
  if (mark == std::string::npos) return open_sqlite_database(location);
  const std::string scheme = lowercase(location.substr(0, mark));
  if (scheme != "postgresql" && scheme != "postgres") {
    throw Error("the store {} is neither a path nor a postgresql:// URL", redacted(location));
  }
  return open_postgres_database(scheme + location.substr(mark));
}

}  // namespace pkgward
