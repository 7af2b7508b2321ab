#pragma once

// The handlers. Each takes the part of the path behind its prefix, and may throw Problem.

#include <nlohmann/json_fwd.hpp>

#include "tools/mirror/admission.h"
#include "tools/mirror/http_server.h"

namespace pkgward {

struct IncomingCall {
  Admission& admission;
  IncomingRequest& request;
  std::string rest;
  std::string holder;  // of the token, if one was needed
};

// api.cpp
Reply post_scan(IncomingCall& call);
Reply get_verdict(IncomingCall& call);
Reply get_queue(IncomingCall& call);
Reply get_decision(IncomingCall& call);
Reply put_decision(IncomingCall& call);

// npm_front.cpp and pypi_front.cpp
Reply get_from_npm(IncomingCall& call);
Reply get_python_index(IncomingCall& call);
Reply get_python_file(IncomingCall& call);

// The one place where an artifact's bytes leave the service.
Reply artifact_reply(IncomingCall& call, const Sighting& wanted);
// Writes a ruling to the audit log.
void log_ruling(IncomingCall& call, std::string_view event, const Admission::Answer& answer);
// Throws Problem with `status` unless the text is a JSON object of bounded depth.
nlohmann::json parse_json_object(std::string_view text, int status, std::string_view what);

}  // namespace pkgward
