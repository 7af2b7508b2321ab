#pragma once

// What the recorder reads of HTTP and DNS. The bytes come from package code.

#include <optional>
#include <string>
#include <string_view>

namespace pkgward {

struct RecordedRequest {
  std::string method;
  std::string target;
  std::string body;  // as much as has come, without the framing of chunks
  bool complete = false;
};

// Reads the request with which `bytes` start. Nothing if they are no HTTP, or if its head has not come yet.
std::optional<RecordedRequest> parse_recorded_request(std::string_view bytes);

// The name that a DNS query asks for, whatever bytes its labels hold. Empty if there is none.
std::string queried_name(std::string_view packet);

}  // namespace pkgward
