#include "tools/mirror/admission.h"

#include <nlohmann/json.hpp>

#include "tools/mirror/problem.h"

namespace pkgward {
namespace {

// Downloads wait on the network, so more of them run at once than scans.
constexpr unsigned kFetchesBesideScans = 14;

Sighting api_sighting(const std::string& sha256, const std::string& context = "") {
  return {.place = "sha256/" + sha256, .key = {.sha256 = sha256, .context = context}};
}

}  // namespace

Admission::Admission(const MirrorOptions& given, ScanHosts& hosts, std::shared_ptr<const Judge> judge)
    : options(given),
      events(options.audit_log),
      store(open_database(options.store)),
      shelf(options.cache, options.cache_bytes),
      upstreams(options.upstreams),
      judge_(std::move(judge)),
      examiner_{hosts, store, shelf, upstreams, metrics},
      queue_(hosts.jobs() + kFetchesBesideScans, options.most_queued) {}

std::shared_ptr<const Judge> Admission::judge() const {
  const std::lock_guard lock(mutex_);
  return judge_;
}

void Admission::replace_judge(std::shared_ptr<const Judge> judge) {
  const std::lock_guard lock(mutex_);
  judge_.swap(judge);
}

void Admission::log(std::string_view event, const nlohmann::ordered_json& details) {
  if (!events.add(event, details)) metrics.record(Metric::kLostEvents);
}

std::shared_ptr<const Ruling> Admission::settle(const Judge& judge, Sighting sighting, bool is_recorded) {
  std::shared_ptr<const Ruling> ruling = judge.rule(store, sighting);
  if (ruling && (!is_recorded || sighting.admitted != ruling->admitted || sighting.key.engine != judge.engine())) {
    sighting.admitted = ruling->admitted;
    sighting.key.engine = judge.engine();
    ledger.record(sighting);
  }
  return ruling;
}

Admission::Answer Admission::await(const std::string& place, std::chrono::seconds patience,
                                   std::function<Examined(const Judge&)> examine) {
  Examined examined = queue_.run(place, patience, [this, examine = std::move(examine)] {
    const std::shared_ptr<const Judge> present = judge();
    Examined done = examine(*present);
    // Here, so that it reaches the quarantine queue even if no client waits.
    settle(*present, done.sighting, false);
    return done;
  });
  std::shared_ptr<const Ruling> ruling = judge()->rule(store, examined.sighting);
  if (!ruling) throw Problem(503, "the rules changed during the scan; try again");
  return {std::move(examined), std::move(ruling)};
}

Admission::Answer Admission::pull(const Sighting& wanted) {
  upstreams.url_of(*wanted.ecosystem);
  const std::optional<Sighting> known = ledger.at(wanted.place);
  const auto ruling = known ? settle(*judge(), *known, true) : nullptr;
  if (ruling && !ruling->admitted && !options.audit_only) return {{*known}, ruling};
  HeldArtifact artifact = known ? shelf.find(known->key.sha256) : nullptr;
  if (ruling && artifact) return {{*known, std::move(artifact)}, ruling};
  return await(wanted.place, std::chrono::seconds(options.wait_seconds), [=, this](const Judge& present) {
    return artifact ? examiner_.examine(present, *known, artifact) : examiner_.fetch(present, wanted);
  });
}

Admission::Answer Admission::submit(HeldArtifact artifact, std::chrono::seconds patience) {
  Sighting sighting = api_sighting(artifact->sha256);
  sighting.decision = ledger.decision_on(artifact->sha256);
  if (auto ruling = settle(*judge(), sighting, false)) return {{sighting, std::move(artifact)}, std::move(ruling)};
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
  // The front's own record stays, since the front must not go by a report from another context.
  sighting->key = *key;
  return present->rule(store, *sighting);
}

std::vector<std::string> Admission::objections_to(const std::vector<Sighting>& releases) {
  std::vector<std::string> objections(releases.size());
  if (releases.empty()) return objections;
  const std::shared_ptr<const Judge> present = judge();
  std::map<std::string, Sighting> known;
  for (Sighting& sighting : ledger.of_package(*releases[0].ecosystem, releases[0].name)) {
    known[sighting.place] = std::move(sighting);
  }
  for (size_t i = 0; i < releases.size(); ++i) {
    const auto found = known.find(releases[i].place);
    const bool is_known = found != known.end() && found->second.claim == releases[i].claim;
    // The upstream has replaced the bytes or their manifest, and clients are about to be told of the new ones.
    if (found != known.end() && !is_known) ledger.forget(releases[i].place);
    if (options.audit_only) continue;
    const auto ruling = is_known ? present->rule(store, found->second) : nullptr;
    objections[i] = ruling ? ruling->reason : present->objection_to(is_known ? found->second : releases[i]);
  }
  // With nothing left to choose, a client would say that the package does not exist. Its download will say why.
  if (std::ranges::count(objections, "") == 0) objections.assign(releases.size(), "");
  return objections;
}

}  // namespace pkgward
