#include "tools/mirror/admission.h"

#include <nlohmann/json.hpp>

#include "analyzer/support/text.h"
#include "tools/base/timestamp.h"
#include "tools/mirror/past_store.h"
#include "tools/mirror/problem.h"

namespace pkgward {
namespace {

// Downloads wait on the network, so more of them run at once than scans.
constexpr unsigned kFetchesBesideScans = 14;
constexpr size_t kLongestVersion = 128;

Sighting api_sighting(const std::string& sha256, const std::string& context = "") {
  return {.place = "sha256/" + sha256, .key = {.sha256 = sha256, .context = context}};
}

// Fills in a decision's package and version, which a migrated store or a denial of unseen bytes lacks.
void name_decision(Store& store, const std::string& sha256) {
  Ledger ledger(store);
  const std::optional<Sighting> seen = ledger.first_with(sha256);
  std::optional<PackageReport> report;
  if (seen && seen->ecosystem) {
    report = PackageReport{.ecosystem = *seen->ecosystem, .name = seen->name, .version = seen->version};
  } else if (const std::optional<VerdictKey> key = store.newest_key(sha256)) {
    report = store.find(*key);
  }
  if (!report) return;
  ledger.name_decision(sha256, versionless_id(report->ecosystem, report->name),
                       shortened(printable(report->version), kLongestVersion));
}

}  // namespace

Admission::Admission(const MirrorOptions& given, ScanHosts& hosts, std::shared_ptr<const Judge> judge)
    : options(given),
      health([this](ServicePart part) { probe(part); }),
      events(options.audit_log),
      store(open_database(options.store)),
      shelf(options.cache, options.cache_bytes),
      upstreams(options.upstreams, options.cache / "pages", options.cache_bytes / 10),
      judge_(std::move(judge)),
      examiner_{hosts, store, shelf, upstreams, metrics},
      queue_(hosts.jobs() + kFetchesBesideScans, options.most_queued) {
  for (const std::string& sha256 : ledger.digests_of_nameless_decisions()) name_decision(store, sha256);
}

std::shared_ptr<const Judge> Admission::judge() const {
  const std::lock_guard lock(mutex_);
  return judge_;
}

void Admission::replace_judge(std::shared_ptr<const Judge> judge) {
  const std::lock_guard lock(mutex_);
  judge_.swap(judge);
}

bool Admission::log(std::string_view event, const nlohmann::ordered_json& details) {
  if (events.add(event, details)) return true;
  metrics.record(Metric::kLostEvents);
  health.note_failure(ServicePart::kLog);
  return false;
}

void Admission::must_log(std::string_view event, const nlohmann::ordered_json& details) {
  if (!log(event, details)) throw Problem(503, "the audit log takes no events; try again");
}

ServicePart Admission::blame(const std::exception& failure) {
  const ServicePart part = dynamic_cast<const WorkerLost*>(&failure) != nullptr     ? ServicePart::kWorkers
                           : dynamic_cast<const WriteFailure*>(&failure) != nullptr ? ServicePart::kCache
                                                                                    : ServicePart::kStore;
  health.note_failure(part);
  return part;
}

void Admission::probe(ServicePart part) {
  switch (part) {
    case ServicePart::kWorkers:
      return ScanHosts::probe(judge()->analyzer());
    case ServicePart::kCache:
      return shelf.probe();
    case ServicePart::kStore:
      return store.remember("probed", utc_timestamp());
    case ServicePart::kLog:
      if (!events.add("log-resumed", nlohmann::ordered_json::object())) throw Error("the audit log takes no events");
  }
}

void Admission::record(Sighting& sighting, const Ruling& ruling, bool is_recorded) {
  const std::string refusal = printable(ruling.reason);
  const bool is_news = !is_recorded || sighting.admitted != ruling.admitted;
  if (!is_news && sighting.hold == ruling.hold && sighting.refusal == refusal) return;
  sighting.admitted = ruling.admitted;
  sighting.hold = ruling.hold;
  sighting.refusal = refusal;
  ledger.record(sighting);
  if (sighting.decision && sighting.decision->package.empty()) name_decision(store, sighting.key.sha256);
  if (is_news && sighting.asked && !ruling.admitted && !ruling.is_decided && !options.webhook.empty()) {
    holds.announce(sighting.key.sha256);
  }
}

void Admission::note_request(Sighting sighting, const Ruling& ruling, const std::string& client) {
  holds.note_request(sighting.key.sha256, client, utc_timestamp());
  sighting.asked = true;
  record(sighting, ruling, false);
}

std::shared_ptr<const Ruling> Admission::settle(const Judge& judge, Sighting& sighting, bool is_recorded) {
  std::shared_ptr<const Ruling> ruling = judge.rule(store, sighting);
  if (!ruling) return nullptr;
  const bool is_current = is_recorded && sighting.key.engine == judge.engine() && sighting.error.empty();
  sighting.key.engine = judge.engine();
  sighting.error.clear();
  record(sighting, *ruling, is_current);
  return ruling;
}

std::shared_ptr<const Ruling> Admission::settle_once(const Judge& judge, Sighting& sighting) {
  sighting.key.engine = judge.engine();
  std::optional<PackageReport> report = store.find(sighting.key);
  if (!report || !add_stored_past(store, judge, judge.engine(), sighting, *report)) return nullptr;
  auto ruling = std::make_shared<const Ruling>(judge.assess(store, std::move(*report), sighting).ruling);
  record(sighting, *ruling, false);
  return ruling;
}

std::shared_ptr<const Ruling> Admission::rule_on_error(const Judge& judge, const Sighting& sighting) {
  return std::make_shared<const Ruling>(judge.assess(store, error_report("", sighting.error), sighting).ruling);
}

Admission::Answer Admission::await(const std::string& place, std::chrono::milliseconds patience,
                                   std::function<Examined(const Judge&)> examine) {
  // Recorded on the queue's thread, so that a refusal reaches the review queue even if the client has left.
  const auto work = [this, examine = std::move(examine)] {
    const std::shared_ptr<const Judge> present = judge();
    try {
      Examined done = examine(*present);
      settle_once(*present, done.sighting);
      return done;
    } catch (ScanFailure& failure) {
      record(failure.sighting, *rule_on_error(*present, failure.sighting), false);
      throw;
    } catch (const Problem&) {
      throw;
    } catch (const std::exception& failure) {
      blame(failure);
      throw;
    }
  };
  try {
    Examined examined = queue_.run(place, patience, work);
    const std::shared_ptr<const Judge> present = judge();
    auto ruling = examined.sighting.ecosystem ? settle(*present, examined.sighting, true)
                                              : settle_once(*present, examined.sighting);
    if (!ruling) throw Problem(503, "the rules changed during the scan; try again");
    return {std::move(examined), std::move(ruling)};
  } catch (const ScanFailure& failure) {
    return {{failure.sighting}, rule_on_error(*judge(), failure.sighting)};
  }
}

Admission::Answer Admission::pull(const Sighting& wanted, std::chrono::milliseconds patience) {
  upstreams.url_of(*wanted.ecosystem, wanted.name);
  std::optional<Sighting> known = ledger.at(wanted.place);
  const auto ruling = known ? settle(*judge(), *known, true) : nullptr;
  if (ruling && !ruling->admitted && !options.audit_only) return {{*known}, ruling};
  HeldArtifact artifact = known ? shelf.find(known->key.sha256) : nullptr;
  if (ruling && artifact) return {{*known, std::move(artifact)}, ruling};
  if (known) known->asked = known->asked || wanted.asked;
  return await(wanted.place, patience, [=, this](const Judge& present) {
    // An unreadable archive is fetched again, since the upstream may have fixed it.
    const bool is_at_hand = artifact && known->error.empty() && examiner_.knows_context(*known);
    return is_at_hand ? examiner_.examine(present, *known, artifact) : examiner_.fetch(present, wanted);
  });
}

Admission::Answer Admission::submit(HeldArtifact artifact, std::chrono::milliseconds patience) {
  Sighting sighting = api_sighting(artifact->sha256);
  sighting.decision = ledger.decision_on(artifact->sha256);
  if (auto ruling = settle_once(*judge(), sighting)) return {{sighting, std::move(artifact)}, std::move(ruling)};
  return await(sighting.place, patience,
               [=, this](const Judge& present) { return examiner_.examine(present, sighting, artifact); });
}

std::shared_ptr<const Ruling> Admission::look_up(const std::string& sha256) {
  const std::shared_ptr<const Judge> present = judge();
  std::optional<Sighting> sighting = ledger.first_with(sha256);
  if (auto ruling = sighting ? settle(*present, *sighting, true) : nullptr) return ruling;
  // A backfill or a gate may have stored a report.
  const std::optional<VerdictKey> key = store.any_key(sha256, present->engine());
  if (!key) return nullptr;
  if (!sighting || !sighting->ecosystem) {
    sighting = api_sighting(sha256, key->context);
    sighting->decision = ledger.decision_on(sha256);
    return settle(*present, *sighting, false);
  }
  // The ruling is not recorded, since downloads must not rely on a report with another VerdictKey::context.
  sighting->key = *key;
  return present->rule(store, *sighting);
}

}  // namespace pkgward
