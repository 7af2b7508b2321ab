#include "tools/store/ledger.h"

namespace pkgward {
namespace {

#define PKGWARD_DECISION_COLUMNS \
  "action, reason, author, decided, expires, package, decisions.version, behaviour, sha256"
#define PKGWARD_SELECT_DECISIONS "SELECT " PKGWARD_DECISION_COLUMNS " FROM decisions "
#define PKGWARD_SELECT_SIGHTINGS                                                                                     \
  "SELECT place, ecosystem, name, sightings.version, filename, published, claim, sha256, engine, context, outcome, " \
  "risk, held_package, held_behaviour, asked, refusal, error, " PKGWARD_DECISION_COLUMNS                             \
  " FROM sightings LEFT JOIN decisions USING (sha256) "

Decision decision_in(std::span<const std::string> row) {
  return {row[0] == "approve", row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8]};
}

std::optional<Decision> first_decision_in(const std::vector<SqlRow>& rows) {
  return rows.empty() ? std::nullopt : std::optional(decision_in(rows[0]));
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
                         .hold = {std::stoi(row[11]), row[12], row[13]},
                         .asked = row[14] == "1",
                         .refusal = row[15],
                         .error = row[16]});
    if (!row[17].empty()) sightings.back().decision = decision_in(std::span(row).subspan(17));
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
      "outcome, risk, held_package, held_behaviour, asked, refusal, error) "
      "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17) ON CONFLICT (place) DO "
      "UPDATE SET filename = $5, published = $6, claim = $7, sha256 = $8, engine = $9, context = $10, outcome = $11, "
      "risk = $12, held_package = $13, held_behaviour = $14, refusal = $16, error = $17, "
      "asked = CASE WHEN sightings.asked = 1 THEN 1 ELSE excluded.asked END",
      {sighting.place, sighting.ecosystem ? name_of(*sighting.ecosystem) : "", sighting.name, sighting.version,
       sighting.filename, sighting.published, sighting.claim, sighting.key.sha256, sighting.key.engine,
       sighting.key.context, sighting.admitted ? "admitted" : "refused", std::to_string(sighting.hold.risk),
       sighting.hold.package, sighting.hold.behaviour, sighting.asked ? "1" : "0", sighting.refusal, sighting.error});
}

void Ledger::forget(const std::string& place) { database_.query("DELETE FROM sightings WHERE place = $1", {place}); }

std::optional<Sighting> Ledger::at(const std::string& place) {
  return first_sighting_in(database_.query(PKGWARD_SELECT_SIGHTINGS "WHERE place = $1", {place}));
}

std::optional<Sighting> Ledger::first_with(const std::string& sha256) {
  return first_sighting_in(
      database_.query(PKGWARD_SELECT_SIGHTINGS "WHERE sha256 = $1 ORDER BY seen, place LIMIT 1", {sha256}));
}

std::vector<Sighting> Ledger::all_with(const std::string& sha256) {
  return sightings_in(database_.query(PKGWARD_SELECT_SIGHTINGS "WHERE sha256 = $1 ORDER BY seen, place", {sha256}));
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

void Ledger::decide(const Decision& decision) {
  database_.query_durably(
      "INSERT INTO decisions (sha256, action, reason, author, decided, expires, package, version, behaviour) "
      "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (sha256) DO UPDATE SET action = $2, reason = $3, "
      "author = $4, decided = $5, expires = $6, package = $7, version = $8, behaviour = $9",
      {decision.sha256, decision.action(), decision.reason, decision.author, decision.time, decision.expires,
       decision.package, decision.version, decision.behaviour});
}

void Ledger::withdraw(const std::string& sha256) {
  database_.query_durably("DELETE FROM decisions WHERE sha256 = $1", {sha256});
}

void Ledger::name_decision(const std::string& sha256, const std::string& package, const std::string& version) {
  database_.query("UPDATE decisions SET package = $2, version = $3 WHERE sha256 = $1 AND package = ''",
                  {sha256, package, version});
}

std::vector<std::string> Ledger::digests_of_nameless_decisions() {
  std::vector<std::string> digests;
  for (SqlRow& row : database_.query("SELECT sha256 FROM decisions WHERE package = '' AND EXISTS "
                                     "(SELECT 1 FROM verdicts WHERE verdicts.sha256 = decisions.sha256)")) {
    digests.push_back(std::move(row[0]));
  }
  return digests;
}

std::optional<Decision> Ledger::decision_on(const std::string& sha256) {
  return first_decision_in(database_.query(PKGWARD_SELECT_DECISIONS "WHERE sha256 = $1", {sha256}));
}

std::vector<Decision> Ledger::decisions(const std::string& package, const std::string& other_package,
                                        const Decision& after, size_t most) {
  std::vector<Decision> found;
  for (const SqlRow& row :
       database_.query(PKGWARD_SELECT_DECISIONS
                       "WHERE ($1 = '' OR package = $1 OR package = $2) AND ($3 = '' OR (decided, sha256) < ($3, $4)) "
                       "ORDER BY decided DESC, sha256 DESC LIMIT $5",
                       {package, other_package, after.time, after.sha256, std::to_string(most)})) {
    found.push_back(decision_in(row));
  }
  return found;
}

std::optional<Decision> Ledger::approval_like(const Hold& hold, const std::string& day) {
  if (hold.behaviour.empty()) return std::nullopt;
  return first_decision_in(database_.query(
      PKGWARD_SELECT_DECISIONS
      "WHERE package = $1 AND behaviour = $2 AND action = 'approve' AND (expires = '' OR expires >= $3) "
      "ORDER BY decided DESC, sha256 LIMIT 1",
      {hold.package, hold.behaviour, day}));
}

}  // namespace pkgward
