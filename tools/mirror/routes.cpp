#include "tools/mirror/routes.h"

#include <re2/re2.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "analyzer/support/text.h"
#include "tools/base/bounded_json.h"
#include "tools/mirror/problem.h"

namespace pkgward {

std::string service_url(const IncomingCall& call) {
  static const RE2 host(R"((?:[\w.-]{1,253}|\[[\da-fA-F:.]{2,45}\])(?::\d{1,5})?)");
  const std::string& configured = call.admission.options.public_url;
  if (!configured.empty()) return with_final_slash(configured);
  const std::string given(call.request.header("Host"));
  const bool is_secure = call.request.is_proxied && lowercase(call.request.header("X-Forwarded-Proto")) == "https";
  return RE2::FullMatch(given, host) ? fmt::format("{}://{}/", is_secure ? "https" : "http", given) : "";
}

std::string refusal_text(const IncomingCall& call, const Sighting& sighting, const Ruling& ruling) {
  const std::string service = service_url(call);
  if (service.empty() || sighting.key.sha256.empty()) return ruling.reason;
  return fmt::format("{} See {}queue#{}", ruling.reason, service, sighting.key.sha256);
}

void log_ruling(IncomingCall& call, std::string_view event, const Sighting& sighting, const Ruling& ruling) {
  nlohmann::ordered_json details = {{"client", call.request.client}, {"package", ruling.package},
                                    {"sha256", sighting.key.sha256}, {"verdict", name_of(ruling.verdict)},
                                    {"admitted", ruling.admitted},   {"rules", ruling.rules},
                                    {"path", call.request.path}};
  if (!ruling.admitted) details["reason"] = ruling.reason;
  if (!call.holder.empty()) details["by"] = call.holder;
  call.admission.must_log(event, details);
}

std::optional<Reply> refusal_of(IncomingCall& call, const Sighting& wanted, Admission::Answer& answer) {
  Admission& admission = call.admission;
  answer = admission.pull(wanted, std::chrono::seconds(admission.options.wait_seconds));
  const bool is_unreadable = !answer.sighting.error.empty();
  if (answer.ruling->admitted || (admission.options.audit_only && !is_unreadable)) return std::nullopt;
  admission.note_request(answer.sighting, *answer.ruling, call.requester());
  log_ruling(call, is_unreadable ? "unreadable" : "refused", answer.sighting, *answer.ruling);
  admission.metrics.record(Metric::kDownloads, {{"outcome", "refused"}});
  Reply reply = problem_reply(403, refusal_text(call, answer.sighting, *answer.ruling));
  // Yarn 1 prints neither the status line nor the body of a failed download, but it does print a bad redirect.
  if (call.request.header("User-Agent").starts_with("yarn/1.")) {
    reply.status = 302;
    reply.as_dead_end = true;
  }
  return reply;
}

Reply artifact_reply(IncomingCall& call, const Sighting& wanted) {
  Admission::Answer answer;
  if (std::optional<Reply> refusal = refusal_of(call, wanted, answer)) return std::move(*refusal);
  const std::string outcome = answer.ruling->admitted ? "served" : "would-refuse";
  if (!answer.ruling->admitted) call.admission.note_request(answer.sighting, *answer.ruling, call.requester());
  log_ruling(call, outcome, answer.sighting, *answer.ruling);
  call.admission.metrics.record(Metric::kDownloads, {{"outcome", outcome}});
  return {.content_type = "application/octet-stream",
          .headers = {{"Pkgward-Verdict", std::string(name_of(answer.ruling->verdict))}},
          .file = answer.artifact->file.get(),
          .file_bytes = answer.artifact->bytes,
          .holder = answer.artifact};
}

Reply noting_staleness(IncomingCall& call, const UpstreamPage& page, Reply reply) {
  if (!page.is_stale) return reply;
  call.admission.metrics.record(Metric::kStalePages);
  call.admission.log("stale", {{"client", call.request.client}, {"path", call.request.path}});
  reply.headers.emplace_back("Pkgward-Stale", "true");
  return reply;
}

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

nlohmann::json parse_json_object(std::string_view text, int status, std::string_view what) {
  constexpr int kDeepest = 100;
  nlohmann::json json;
  try {
    json = parse_bounded_json(text, kDeepest, what);
  } catch (const Error& failure) {
    throw Problem(status, failure.what());
  }
  if (!json.is_object()) throw Problem(status, fmt::format("{} is not a JSON object", what));
  return json;
}

}  // namespace pkgward
