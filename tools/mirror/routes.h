#pragma once

// The handlers. Each takes the part of the path behind its prefix, and may throw Problem.

#include <nlohmann/json_fwd.hpp>

#include "tools/mirror/admission.h"
#include "tools/mirror/http_message.h"

namespace pkgward {

struct IncomingCall {
  Admission& admission;
  IncomingRequest& request;
  std::string rest;
  std::string holder;  // the name of the token's holder, if a valid token was sent
  bool may_decide = false;

  const std::string& requester() const { return holder.empty() ? request.client : holder; }
};

// api.cpp
Reply post_scan(IncomingCall& call);
Reply get_verdict(IncomingCall& call);
Reply get_search(IncomingCall& call);
Reply get_session(IncomingCall& call);

// queue_api.cpp
Reply get_queue(IncomingCall& call);
Reply get_queue_entry(IncomingCall& call);
Reply get_queue_page(IncomingCall& call);

// decision_api.cpp
Reply get_decisions(IncomingCall& call);
Reply get_decision(IncomingCall& call);
Reply put_decision(IncomingCall& call);
Reply delete_decision(IncomingCall& call);

// npm_front.cpp, npm_services.cpp and pypi_front.cpp
Reply get_from_npm(IncomingCall& call);
Reply get_npm_search(IncomingCall& call);
Reply get_npm_keys(IncomingCall& call);
Reply get_npm_attestations(IncomingCall& call);
Reply post_npm_audit(IncomingCall& call);
Reply get_python_index(IncomingCall& call);
Reply get_python_file(IncomingCall& call);

// The one place where an artifact's bytes leave the service.
Reply artifact_reply(IncomingCall& call, const Sighting& wanted);
// Pulls an artifact. Gives the refusal if it does not pass, which is then logged and counted.
std::optional<Reply> refusal_of(IncomingCall& call, const Sighting& wanted, Admission::Answer& answer);
// The ruling's reason, and where to decide on it.
std::string refusal_text(const IncomingCall& call, const Sighting& sighting, const Ruling& ruling);
// Writes to the audit log, or throws Problem 503.
void log_ruling(IncomingCall& call, std::string_view event, const Sighting& sighting, const Ruling& ruling);
// Logs and marks a reply that was made from a stale page.
Reply noting_staleness(IncomingCall& call, const UpstreamPage& page, Reply reply);
// Where the client reaches the service, with a final slash. Empty if its Host header is no host.
std::string service_url(const IncomingCall& call);

// These throw Problem for what is malformed.
uint64_t number_parameter(const IncomingCall& call, const char* name, uint64_t usual, uint64_t least, uint64_t most);
std::string digest_in_path(const IncomingCall& call);
// Throws Problem with `status` unless the text is a JSON object of bounded depth.
nlohmann::json parse_json_object(std::string_view text, int status, std::string_view what);

}  // namespace pkgward
