#include "tools/store/ledger.h"

namespace pkgward {
namespace {

#define PKGWARD_SELECT_SIGHTINGS                                                                           \
  "SELECT place, ecosystem, name, version, filename, published, claim, sha256, engine, context, outcome, " \
  "action, reason, author, decided FROM sightings LEFT JOIN decisions USING (sha256) "

std::optional<Decision> decision_in(std::span<const std::string> columns) {
  if (columns[0].empty()) return std::nullopt;
  return Decision{columns[0] == "approve", columns[1], columns[2], columns[3]};
}

std::vector<Sighting> sightings_in(const std::vector<SqlRow>& rows) {
  std::vector<Sighting> sightings;
  sightings.reserve(rows.size());
  for (const SqlRow& row : rows) {
    sightings.push_back({.place = row[0],
                         .ecosystem = parse_term<Ecosystem>(row[1]),
                         .name = row[2],
                         .version = row[3],
                         .filename = row[4],
                         .published = row[5],
                         .claim = row[6],
                         .key = {row[7], row[8], row[9]},
                         .admitted = row[10] == "admitted",
                         .decision = decision_in(std::span(row).subspan(11))});
  }
  return sightings;
}

std::optional<Sighting> first_sighting_in(const std::vector<SqlRow>& rows) {
  return rows.empty() ? std::nullopt : std::optional(std::move(sightings_in(rows)[0]));
}

}  // namespace

void Ledger::record(const Sighting& sighting) {
  database_.query(
      "INSERT INTO sightings (place, ecosystem, name, version, filename, published, claim, sha256, engine, context, "
      "outcome) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT (place) DO UPDATE SET "
      "filename = $5, published = $6, claim = $7, sha256 = $8, engine = $9, context = $10, outcome = $11",
      {sighting.place, sighting.ecosystem ? name_of(*sighting.ecosystem) : "", sighting.name, sighting.version,
       sighting.filename, sighting.published, sighting.claim, sighting.key.sha256, sighting.key.engine,
       sighting.key.context, sighting.admitted ? "admitted" : "refused"});
}

void Ledger::forget(const std::string& place) { database_.query("DELETE FROM sightings WHERE place = $1", {place}); }

std::optional<Sighting> Ledger::at(const std::string& place) {
  return first_sighting_in(database_.query(PKGWARD_SELECT_SIGHTINGS "WHERE place = $1", {place}));
}

std::optional<Sighting> Ledger::first_with(const std::string& sha256) {
  return first_sighting_in(
      database_.query(PKGWARD_SELECT_SIGHTINGS "WHERE sha256 = $1 ORDER BY seen, place LIMIT 1", {sha256}));
}

std::vector<Sighting> Ledger::of_package(Ecosystem ecosystem, const std::string& name) {
  return sightings_in(
      database_.query(PKGWARD_SELECT_SIGHTINGS "WHERE ecosystem = $1 AND name = $2", {name_of(ecosystem), name}));
}

std::vector<Sighting> Ledger::admitted(const std::string& after, size_t most) {
  return sightings_in(database_.query(PKGWARD_SELECT_SIGHTINGS
                                      "WHERE outcome = 'admitted' AND place > $1 ORDER BY place LIMIT $2",
                                      {after, std::to_string(most)}));
}

std::vector<Sighting> Ledger::refused_and_undecided(const std::string& after, size_t most) {
  return sightings_in(database_.query(
      PKGWARD_SELECT_SIGHTINGS "WHERE outcome = 'refused' AND action IS NULL AND place > $1 ORDER BY place LIMIT $2",
      {after, std::to_string(most)}));
}

void Ledger::decide(const std::string& sha256, const Decision& decision) {
  database_.query_durably(
      "INSERT INTO decisions VALUES ($1, $2, $3, $4, $5) "
      "ON CONFLICT (sha256) DO UPDATE SET action = $2, reason = $3, author = $4, decided = $5",
      {sha256, decision.action(), decision.reason, decision.author, decision.time});
}

std::optional<Decision> Ledger::decision_on(const std::string& sha256) {
  const auto rows =
      database_.query("SELECT action, reason, author, decided FROM decisions WHERE sha256 = $1", {sha256});
  return rows.empty() ? std::nullopt : decision_in(rows[0]);
}

}  // namespace pkgward
