#include "tools/mirror/routes.h"

#include <nlohmann/json.hpp>

#include "tools/mirror/problem.h"

namespace pkgward {
namespace {

Reply refusal_reply(const IncomingRequest& request, std::string_view reason) {
  Reply reply = problem_reply(403, reason);
  // Of a download that fails, Yarn 1 prints neither phrase nor body.
  if (request.header("User-Agent").starts_with("yarn/1.")) {
    reply.status = 302;
    reply.as_dead_end = true;
  }
  return reply;
}

}  // namespace

void log_ruling(IncomingCall& call, std::string_view event, const Admission::Answer& answer) {
  nlohmann::ordered_json details = {{"client", call.request.client},
                                    {"package", answer.ruling->package},
                                    {"sha256", answer.sighting.key.sha256},
                                    {"verdict", name_of(answer.ruling->verdict)},
                                    {"admitted", answer.ruling->admitted}};
  if (!answer.ruling->admitted) details["reason"] = answer.ruling->reason;
  if (!call.holder.empty()) details["by"] = call.holder;
  call.admission.log(event, details);
}

Reply artifact_reply(IncomingCall& call, const Sighting& wanted) {
  Admission::Answer answer;
  try {
    answer = call.admission.pull(wanted);
  } catch (const ScanFailure& failure) {
    const std::string reason = fmt::format("refused {} (error): {}", wanted.filename, failure.what());
    call.admission.log("unreadable",
                       {{"client", call.request.client}, {"path", call.request.path}, {"reason", reason}});
    return refusal_reply(call.request, reason);
  }
  const bool passes = answer.ruling->admitted || call.admission.options.audit_only;
  const std::string outcome = answer.ruling->admitted ? "served" : passes ? "would-refuse" : "refused";
  call.admission.metrics.record(Metric::kDownloads, {{"outcome", outcome}});
  log_ruling(call, outcome, answer);
  if (!passes) return refusal_reply(call.request, answer.ruling->reason);
  return {.content_type = "application/octet-stream",
          .headers = {{"Pkgward-Verdict", std::string(name_of(answer.ruling->verdict))}},
          .file = answer.artifact->file.get(),
          .file_bytes = answer.artifact->bytes,
          .holder = answer.artifact};
}

nlohmann::json parse_json_object(std::string_view text, int status, std::string_view what) {
  const auto bound_depth = [&](int depth, nlohmann::json::parse_event_t /*event*/, const nlohmann::json& /*parsed*/) {
    constexpr int kDeepest = 100;
    if (depth > kDeepest) throw Problem(status, fmt::format("{} is nested too deeply", what));
    return true;
  };
  nlohmann::json json = nlohmann::json::parse(text, bound_depth, false);
  if (!json.is_object()) throw Problem(status, fmt::format("{} is not a JSON object", what));
  return json;
}

}  // namespace pkgward
