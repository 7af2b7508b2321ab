#include "tools/mirror/hold_queue.h"

#include <nlohmann/json.hpp>

#include "tools/mirror/past_store.h"
#include "tools/mirror/problem.h"

namespace pkgward {
namespace {

Holds::Terms terms_of(const Admission& admission) { return {today(), admission.judge()->carries_approvals()}; }

// After a change of rules, the old report stands until the artifact is asked for again.
PackageReport latest_report(Store& store, const Judge& judge, const Sighting& sighting) {
  std::optional<PackageReport> report = store.find({sighting.key.sha256, judge.engine(), sighting.key.context});
  if (report && add_stored_past(store, judge, judge.engine(), sighting, *report)) return *report;
  if (!sighting.error.empty()) return error_report("", sighting.error);
  report = store.find(sighting.key);
  if (report) {
    add_stored_past(store, judge, sighting.key.engine, sighting, *report);
    return *report;
  }
  return error_report("", "its report is no longer in the store; it is scanned again when it is next asked for");
}

}  // namespace

std::optional<QueueEntry> queue_entry(Admission& admission, const std::string& sha256) {
  const auto gravity = [](const QueueEntry& entry) {
    return std::tuple(entry.is_held, !entry.ruling.admitted, entry.ruling.hold.risk,
                      entry.sighting.ecosystem.has_value());
  };
  const std::shared_ptr<const Judge> judge = admission.judge();
  std::optional<QueueEntry> gravest;
  std::vector<std::string> places;
  for (Sighting& sighting : admission.ledger.all_with(sha256)) {
    Assessment assessed = judge->assess(admission.store, latest_report(admission.store, *judge, sighting), sighting);
    // An admitted artifact is not held just because its report is missing from the store.
    const bool is_lost = !assessed.report.error.empty() && sighting.hold.risk < 0;
    if (!is_lost) admission.record(sighting, assessed.ruling, true);
    places.push_back(sighting.place);
    const bool is_held = sighting.asked && sighting.hold.risk >= 0 && !assessed.ruling.is_decided;
    QueueEntry entry{std::move(assessed), std::move(sighting), is_held};
    if (!gravest || gravity(entry) > gravity(*gravest)) gravest = std::move(entry);
  }
  if (gravest) gravest->places = std::move(places);
  return gravest;
}

size_t count_held(Admission& admission) { return admission.holds.count(terms_of(admission)); }

QueuePage read_queue(Admission& admission, const std::optional<QueuePlace>& after, size_t most) {
  constexpr size_t kRankedAtOnce = 500;
  // A stored risk goes stale when the policy changes or a release ages. Reading an entry updates it and may reorder the
  // queue, so the page is reread until it is stable.
  const size_t most_rounds = 2 * (count_held(admission) / kRankedAtOnce) + 4;
  for (size_t round = 0; round < most_rounds; ++round) {
    const size_t wanted = round == 0 ? most + 1 : std::max(most + 1, kRankedAtOnce);
    const std::vector<QueuePlace> places = admission.holds.page(terms_of(admission), after, wanted);
    QueuePage page;
    bool is_settled = true;
    for (const QueuePlace& place : places) {
      std::optional<QueueEntry> entry = queue_entry(admission, place.sha256);
      is_settled = is_settled && entry && entry->is_held && entry->ruling.hold.risk == place.risk;
      if (is_settled && page.entries.size() < most) page.entries.push_back(std::move(*entry));
    }
    if (!is_settled) continue;
    if (places.size() > most) page.next = places[most - 1];
    page.total = std::max(count_held(admission), page.entries.size());
    return page;
  }
  throw Problem(503, "the queue changed while it was read; try again");
}

nlohmann::ordered_json admission_json(Admission& admission, const QueueEntry& entry) {
  constexpr size_t kMostClientsShown = 20;
  nlohmann::ordered_json json = std::move(nlohmann::ordered_json::parse(entry.ruling.json)["admission"]);
  const std::vector<Requester> requesters = admission.holds.requesters(entry.sighting.key.sha256);
  nlohmann::ordered_json clients = nlohmann::ordered_json::array();
  uint64_t total = 0;
  for (const auto& [client, times, earliest, latest] : requesters) {
    total += times;
    if (clients.size() == kMostClientsShown) continue;
    clients.push_back({{"client", client}, {"count", times}, {"first", earliest}, {"last", latest}});
  }
  json["held"] = entry.is_held;
  json["places"] = entry.places;
  json["requests"] = {{"count", total}, {"clients", requesters.size()}, {"by", std::move(clients)}};
  return json;
}

}  // namespace pkgward
