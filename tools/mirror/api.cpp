#include <nlohmann/json.hpp>

#include "analyzer/report/json.h"
#include "tools/mirror/problem.h"
#include "tools/mirror/routes.h"
#include "tools/mirror/search.h"

namespace pkgward {

Reply post_scan(IncomingCall& call) {
  constexpr uint64_t kLongestWait = 600;
  const std::chrono::seconds patience(number_parameter(call, "wait", kLongestWait, 0, kLongestWait));
  const HeldArtifact artifact = call.admission.shelf.receive("the body", {}, [&](const BodySink& sink) {
    call.request.read_body(call.admission.options.upstreams.most_artifact_bytes, sink.write);
  });
  const Admission::Answer answer = call.admission.submit(artifact, patience);
  if (!answer.ruling->admitted) call.admission.note_request(answer.sighting, *answer.ruling, call.requester());
  log_ruling(call, "scanned", answer.sighting, *answer.ruling);
  if (!answer.sighting.error.empty()) return {.status = 422, .body = answer.ruling->json};
  return {.body = answer.ruling->json, .headers = {{"Content-Location", "/v1/verdicts/" + artifact->sha256}}};
}

Reply get_verdict(IncomingCall& call) {
  const auto ruling = call.admission.look_up(digest_in_path(call));
  if (!ruling) return problem_reply(404, "the present rules have not judged these bytes");
  return {.body = ruling->json};
}

Reply get_search(IncomingCall& call) {
  const IncomingRequest& request = call.request;
  const uint64_t limit = number_parameter(call, "limit", 200, 1, 2000);
  const std::string after = request.parameter("after");
  if (!after.empty() && !is_sha256(after)) throw Problem(400, "after must be the `next` of an earlier answer");
  const Question question(request.parameter("host"), request.parameter("path"), request.parameter("rule"));
  const SearchResult result = search_store(call.admission.store, question, after, limit);
  nlohmann::ordered_json json = search_json(result);
  json["next"] = result.next.empty() ? nlohmann::ordered_json() : nlohmann::ordered_json(result.next);
  return {.body = json_text(json)};
}

Reply get_session(IncomingCall& call) {
  return {.body = json_text({{"name", call.holder}, {"may_decide", call.may_decide}})};
}

}  // namespace pkgward
