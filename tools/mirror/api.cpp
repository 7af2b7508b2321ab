#include <charconv>
#include <nlohmann/json.hpp>
#include <sstream>

#include "analyzer/report/json.h"
#include "analyzer/support/text.h"
#include "tools/mirror/past_store.h"
#include "tools/mirror/problem.h"
#include "tools/mirror/routes.h"

namespace pkgward {
namespace {

constexpr uint64_t kLongestScanWait = 600;
constexpr uint64_t kUsualQueuePage = 200;
constexpr uint64_t kLargestQueuePage = 2000;
constexpr uint64_t kLargestDecision = 8192;

uint64_t number_parameter(const IncomingCall& call, const char* name, uint64_t usual, uint64_t least, uint64_t most) {
  const std::string text = call.request.parameter(name);
  if (text.empty()) return usual;
  uint64_t number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (failure != std::errc() || end != text.data() + text.size() || number < least || number > most) {
    throw Problem(400, fmt::format("{} must be a whole number from {} to {}", name, least, most));
  }
  return number;
}

std::string digest_in_path(const IncomingCall& call) {
  std::string digest = lowercase(call.rest);
  if (!is_sha256(digest)) throw Problem(400, "a SHA-256 is 64 hexadecimal digits");
  return digest;
}

Decision decision_in_body(IncomingCall& call) {
  std::string body;
  call.request.read_body(kLargestDecision, [&](std::string_view piece) { body += piece; });
  nlohmann::json json = parse_json_object(body, 400, "the body");
  const nlohmann::json action = json["action"];
  const nlohmann::json reason = json["reason"];
  if (action != "approve" && action != "deny") throw Problem(400, R"("action" must be "approve" or "deny")");
  const std::string text = reason.is_string() ? printable(trim(reason.get<std::string>())) : "";
  if (text.empty()) throw Problem(400, R"(a decision needs a "reason")");
  return {action == "approve", text, call.holder, utc_timestamp()};
}

struct QueuedPackage {
  PackageReport report;
  Sighting sighting;
};

Reply queue_page(const Judge& judge, const std::vector<QueuedPackage>& packages) {
  std::ostringstream page;
  const auto writer = make_writer("html", page, judge.report_context());
  for (const QueuedPackage& package : packages) writer->add(package.report);
  writer->finish();
  return {.content_type = "text/html; charset=utf-8", .body = page.str()};
}

}  // namespace

Reply post_scan(IncomingCall& call) {
  const std::chrono::seconds patience(number_parameter(call, "wait", kLongestScanWait, 0, kLongestScanWait));
  const HeldArtifact artifact = call.admission.shelf.receive("the body", {}, [&](const BodySink& sink) {
    call.request.read_body(call.admission.options.upstreams.most_artifact_bytes, sink.write);
  });
  Admission::Answer answer;
  Reply reply{.headers = {{"Content-Location", "/v1/verdicts/" + artifact->sha256}}};
  try {
    answer = call.admission.submit(artifact, patience);
  } catch (const ScanFailure& failure) {
    answer.sighting.key.sha256 = artifact->sha256;
    PackageReport report = error_report("the body", failure.what());
    report.sha256 = artifact->sha256;
    answer.ruling = std::make_shared<const Ruling>(call.admission.judge()->ruling_on(report, answer.sighting));
    reply = {.status = 422};
  }
  log_ruling(call, "scanned", answer);
  reply.body = answer.ruling->json;
  return reply;
}

Reply get_verdict(IncomingCall& call) {
  const auto ruling = call.admission.look_up(digest_in_path(call));
  if (!ruling) return problem_reply(404, "the present rules have not judged these bytes");
  return {.body = ruling->json};
}

Reply get_queue(IncomingCall& call) {
  Admission& admission = call.admission;
  const std::shared_ptr<const Judge> judge = admission.judge();
  const uint64_t limit = number_parameter(call, "limit", kUsualQueuePage, 1, kLargestQueuePage);
  const std::string format = call.request.parameter("format");
  if (!format.empty() && format != "json" && format != "html") throw Problem(400, "format must be json or html");
  const auto sightings = admission.ledger.refused_and_undecided(printable(call.request.parameter("after")), limit);
  std::vector<QueuedPackage> packages;
  for (const Sighting& sighting : sightings) {
    // After a change of rules, the old report stands until the artifact is asked for again.
    auto report = admission.store.find({sighting.key.sha256, judge->engine(), sighting.key.context});
    if (!report) report = admission.store.find(sighting.key);
    if (!report) continue;
    add_stored_past(admission.store, *judge, sighting, *report);
    PackageReport judged = judge->judged(std::move(*report), sighting);
    if (!judge->admits(judged, sighting)) packages.push_back({std::move(judged), sighting});
  }
  std::ranges::stable_sort(packages, std::greater(), [](const QueuedPackage& package) { return package.report.score; });
  if (format == "html" || (format.empty() && contains(call.request.header("Accept"), "text/html"))) {
    return queue_page(*judge, packages);
  }
  std::vector<std::string> objects;
  objects.reserve(packages.size());
  for (const auto& [report, sighting] : packages) objects.push_back(judge->ruling_on(report, sighting).json);
  return {.body = fmt::format(R"({{"packages":[{}],"next":{}}})", join(objects, ","),
                              sightings.size() == limit ? json_text(sightings.back().place) : "null")};
}

Reply get_decision(IncomingCall& call) {
  const std::string sha256 = digest_in_path(call);
  const std::optional<Decision> decision = call.admission.ledger.decision_on(sha256);
  if (!decision) return problem_reply(404, "nobody has decided on these bytes");
  return {.body = json_text(decision_json(sha256, *decision))};
}

Reply put_decision(IncomingCall& call) {
  Admission& admission = call.admission;
  const std::string sha256 = digest_in_path(call);
  const Decision decision = decision_in_body(call);
  if (decision.approves && !admission.ledger.first_with(sha256) && !admission.look_up(sha256)) {
    throw Problem(404, "only bytes that were scanned can be approved");
  }
  admission.ledger.decide(sha256, decision);
  admission.metrics.record(Metric::kDecisions, {{"action", std::string(decision.action())}});
  nlohmann::ordered_json json = decision_json(sha256, decision);
  Reply reply{.body = json_text(json)};
  json["client"] = call.request.client;
  admission.log("decided", json);
  return reply;
}

}  // namespace pkgward
