#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "analyzer/report/json.h"
#include "analyzer/support/text.h"
#include "tools/base/timestamp.h"
#include "tools/mirror/hold_queue.h"
#include "tools/mirror/problem.h"
#include "tools/mirror/routes.h"

namespace pkgward {
namespace {

constexpr uint64_t kLargestDecision = 8192;
constexpr size_t kLongestDecidedVersion = 128;

std::string expiry_in(const nlohmann::json& expires) {
  if (expires.is_null()) return "";
  // Dates are compared as text, so only zero-padded ones are accepted.
  static const RE2 spelling(R"(\d{4}-\d\d-\d\d)");
  std::string day = expires.is_string() ? expires.get<std::string>() : "";
  if (!RE2::FullMatch(day, spelling) || !is_date(day))
    throw Problem(400, R"("expires" must be a date such as 2030-01-31)");
  if (day < today()) throw Problem(400, fmt::format(R"("expires" is {}, which is past)", day));
  return day;
}

Decision decision_in_body(IncomingCall& call) {
  std::string body;
  call.request.read_body(kLargestDecision, [&](std::string_view piece) { body += piece; });
  nlohmann::json json = parse_json_object(body, 400, "the body");
  for (const auto& field : json.items()) {
    if (field.key() == "action" || field.key() == "reason" || field.key() == "expires") continue;
    throw Problem(400, fmt::format(R"(unknown field "{}"; a decision has "action", "reason" and "expires")",
                                   shortened(field.key(), 80)));
  }
  const nlohmann::json action = json["action"];
  const nlohmann::json reason = json["reason"];
  if (action != "approve" && action != "deny") throw Problem(400, R"("action" must be "approve" or "deny")");
  const std::string text = reason.is_string() ? printable(trim(reason.get<std::string>())) : "";
  if (text.empty()) throw Problem(400, R"(a decision needs a "reason")");
  return {action == "approve", text, call.holder, utc_timestamp(), expiry_in(json["expires"])};
}

// Call it before the store is changed, so that no decision takes effect unlogged.
void log_decision(IncomingCall& call, std::string_view event, const Decision& decision,
                  const std::optional<QueueEntry>& entry) {
  nlohmann::ordered_json json = decision_json(decision);
  json.erase("time");
  json.erase("version");
  json["by"] = call.holder;
  json["client"] = call.request.client;
  if (entry) json.update({{"package", entry->ruling.package}, {"rules", entry->ruling.rules}});
  call.admission.must_log(event, json);
}

}  // namespace

Reply get_decisions(IncomingCall& call) {
  static const RE2 cursor(R"(([\dTZ:-]+)_([0-9a-f]{64}))");
  const uint64_t limit = number_parameter(call, "limit", 200, 1, 2000);
  Decision after;
  const std::string given = call.request.parameter("after");
  if (!given.empty() && !RE2::FullMatch(given, cursor, &after.time, &after.sha256)) {
    throw Problem(400, "after must be the `next` of an earlier answer");
  }
  const std::string name(trim(call.request.parameter("name")));
  const PackagePattern pattern(name);
  const auto id_in = [&](Ecosystem ecosystem) {
    return name.empty() ? "" : versionless_id(pattern.ecosystem.value_or(ecosystem), pattern.name);
  };
  if (!name.empty() && (id_in(Ecosystem::kNpm).empty() || contains(pattern.name, "*"))) {
    throw Problem(400, "name must be a package's whole name, as in left-pad or npm:left-pad@1.3.0");
  }
  const auto decisions =
      call.admission.ledger.decisions(id_in(Ecosystem::kNpm), id_in(Ecosystem::kPypi), after, limit + 1);
  nlohmann::ordered_json json = {{"decisions", nlohmann::ordered_json::array()}, {"next", nullptr}};
  for (const Decision& decision : std::span(decisions).first(std::min(decisions.size(), limit))) {
    const Ecosystem ecosystem = decision.package.starts_with("npm:") ? Ecosystem::kNpm : Ecosystem::kPypi;
    if (name.empty() || pattern.matches(ecosystem, pattern.name, decision.version)) {
      json["decisions"].push_back(decision_json(decision));
    }
  }
  if (decisions.size() > limit) json["next"] = decisions[limit - 1].time + "_" + decisions[limit - 1].sha256;
  return {.body = json_text(json)};
}

Reply get_decision(IncomingCall& call) {
  const std::optional<Decision> decision = call.admission.ledger.decision_on(digest_in_path(call));
  if (!decision) return problem_reply(404, "nobody has decided on these bytes");
  return {.body = json_text(decision_json(*decision))};
}

Reply put_decision(IncomingCall& call) {
  Admission& admission = call.admission;
  const std::string sha256 = digest_in_path(call);
  Decision decision = decision_in_body(call);
  decision.sha256 = sha256;
  admission.look_up(sha256);  // records a sighting if only a backfill has seen these bytes
  std::optional<QueueEntry> entry = queue_entry(admission, sha256);
  if (decision.approves && !(entry && admission.store.newest_key(sha256))) {
    throw Problem(404, "only bytes that were scanned can be approved");
  }
  if (entry) {
    decision.package = versionless_id(entry->report.ecosystem, entry->report.name);
    decision.version = shortened(printable(entry->report.version), kLongestDecidedVersion);
    decision.behaviour = entry->ruling.hold.behaviour;
  }
  log_decision(call, "decided", decision, entry);
  admission.holds.forget_announcement(sha256);
  admission.ledger.decide(decision);
  admission.metrics.record(Metric::kDecisions, {{"action", std::string(decision.action())}});
  nlohmann::ordered_json json = decision_json(decision);
  // An approval lifts neither a denial in the policy nor an OSV record.
  if (entry) entry = queue_entry(admission, sha256);
  json["admitted"] = entry && entry->ruling.admitted;
  return {.body = json_text(json)};
}

Reply delete_decision(IncomingCall& call) {
  Admission& admission = call.admission;
  const std::string sha256 = digest_in_path(call);
  const std::optional<Decision> decision = admission.ledger.decision_on(sha256);
  if (!decision) return problem_reply(404, "nobody has decided on these bytes");
  log_decision(call, "withdrawn", *decision, queue_entry(admission, sha256));
  admission.ledger.withdraw(sha256);
  admission.metrics.record(Metric::kDecisions, {{"action", "withdraw"}});
  queue_entry(admission, sha256);  // judges it anew, which puts it back in the queue
  return {.body = json_text(decision_json(*decision))};
}

}  // namespace pkgward
