#pragma once

// The handlers. Each takes the part of the path behind its prefix, and may throw Problem.

#include <nlohmann/json_fwd.hpp>

#include "tools/mirror/admission.h"
#include "tools/mirror/http_server.h"

namespace pkgward {

struct Call {
  Admission& admission;
  IncomingRequest& request;
  std::string rest;
  std::string holder;  // of the token, if one was needed
};

// api.cpp
Reply post_scan(Call& call);
Reply get_verdict(Call& call);
Reply get_queue(Call& call);
Reply get_decision(Call& call);
Reply put_decision(Call& call);

// npm_front.cpp and pypi_front.cpp
Reply get_from_npm(Call& call);
Reply get_python_index(Call& call);
Reply get_python_file(Call& call);

// The one place where an artifact's bytes leave the service.
Reply artifact_reply(Call& call, const Sighting& wanted);
// Writes a ruling to the audit log.
void log_ruling(Call& call, std::string_view event, const Admission::Answer& answer);
// Throws Problem with `status` unless the text is a JSON object of bounded depth.
nlohmann::json parse_json_object(std::string_view text, int status, std::string_view what);

}  // namespace pkgward
