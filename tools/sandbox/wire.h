#pragma once

// The little of HTTP and DNS that the proxy reads. The bytes come from package code.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tools/sandbox/allow_list.h"

namespace pkgward {

struct ProxyRequest {
  Endpoint endpoint;
  bool tunnel = false;
  std::string forwarded;  // for plain HTTP, the head to send to the host
};

// `head` is the request line and the headers, each ending in CRLF.
std::optional<ProxyRequest> parse_proxy_request(std::string_view head);

struct NameQuery {
  std::string name;
  bool wants_ipv4 = false;
  std::string echo;  // the header and question, with which an answer starts

  // Without an address, the answer is that there is no such name.
  std::string answer(std::optional<uint32_t> address) const;
};

std::optional<NameQuery> parse_name_query(std::string_view packet);

}  // namespace pkgward
