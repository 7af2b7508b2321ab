#include "tools/store/holds.h"

#include <algorithm>
#include <climits>

namespace pkgward {

// $1 is the day, and $2 is not empty if approvals carry over.
#define PKGWARD_FROM_HELD                                                                                         \
  " FROM sightings WHERE risk >= 0 AND asked = 1 AND NOT EXISTS (SELECT 1 FROM decisions WHERE "                  \
  "decisions.sha256 = sightings.sha256 AND (expires = '' OR expires >= $1)) AND ($2 = '' OR held_behaviour = '' " \
  "OR NOT EXISTS (SELECT 1 FROM decisions WHERE package = held_package AND behaviour = held_behaviour AND "       \
  "action = 'approve' AND (expires = '' OR expires >= $1))) "

std::vector<QueuePlace> Holds::page(const Terms& terms, const std::optional<QueuePlace>& after, size_t most) {
  const QueuePlace start = after.value_or(QueuePlace{INT_MAX});
  std::vector<QueuePlace> places;
  for (const SqlRow& row : database_.query(
           "SELECT MAX(risk), sha256" PKGWARD_FROM_HELD "GROUP BY sha256 HAVING MAX(risk) < CAST($3 AS INTEGER) OR "
           "(MAX(risk) = CAST($3 AS INTEGER) AND sha256 > $4) ORDER BY 1 DESC, 2 LIMIT $5",
           {terms.day, terms.approvals_carry ? "carry" : "", std::to_string(start.risk), start.sha256,
            std::to_string(most)})) {
    places.push_back({std::stoi(row[0]), row[1]});
  }
  return places;
}

size_t Holds::count(const Terms& terms) {
  return std::stoul(database_.query("SELECT COUNT(DISTINCT sha256)" PKGWARD_FROM_HELD,
                                    {terms.day, terms.approvals_carry ? "carry" : ""})[0][0]);
}

void Holds::note_request(const std::string& sha256, const std::string& client, const std::string& time) {
  database_.query(
      "INSERT INTO requests VALUES ($1, $2, 1, $3, $3) "
      "ON CONFLICT (sha256, client) DO UPDATE SET times = requests.times + 1, latest = $3",
      {sha256, client, time});
}

std::vector<Requester> Holds::requesters(const std::string& sha256) {
  std::vector<Requester> found;
  for (const SqlRow& row : database_.query(
           "SELECT client, times, earliest, latest FROM requests WHERE sha256 = $1 ORDER BY times DESC, client",
           {sha256})) {
    found.push_back({row[0], std::stoull(row[1]), row[2], row[3]});
  }
  return found;
}

void Holds::announce(const std::string& sha256) {
  database_.query("INSERT INTO announcements VALUES ($1, 1, 0) ON CONFLICT (sha256) DO NOTHING", {sha256});
}

void Holds::forget_announcement(const std::string& sha256) {
  database_.query("DELETE FROM announcements WHERE sha256 = $1", {sha256});
}

std::optional<std::string> Holds::claim_announcement(int64_t now) {
  // Longer than the webhook's timeout, so that no replica claims a digest while it is being sent.
  constexpr int64_t kFirstPauseSeconds = 8;
  constexpr int kMostDoublings = 7;
  for (const SqlRow& row :
       database_.query("SELECT sha256, attempts FROM announcements WHERE due > 0 AND due <= $1 ORDER BY due LIMIT 16",
                       {std::to_string(now)})) {
    const int64_t due = now + (kFirstPauseSeconds << std::min(std::stoi(row[1]), kMostDoublings));
    const auto claimed = database_.query(
        "UPDATE announcements SET due = $3, attempts = attempts + 1 WHERE sha256 = $1 AND attempts = $2 AND due > 0 "
        "RETURNING sha256",
        {row[0], row[1], std::to_string(due)});
    if (!claimed.empty()) return row[0];
  }
  return std::nullopt;
}

void Holds::finish_announcement(const std::string& sha256) {
  database_.query("UPDATE announcements SET due = 0 WHERE sha256 = $1", {sha256});
}

}  // namespace pkgward
