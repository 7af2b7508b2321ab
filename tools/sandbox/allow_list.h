#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tools/sandbox/address.h"

namespace pkgward {

struct Endpoint {
  std::string host;   // lower case, with no brackets or final dot
  uint16_t port = 0;  // 0 when none was given

  // As a grant spells it: without the port if that is 80 or 443.
  std::string text() const;
  bool operator==(const Endpoint&) const = default;
};

// Reads "host", "host:port" or "[v6]:port". What it accepts is safe in a terminal and as a word of a command.
std::optional<Endpoint> parse_endpoint(std::string_view text);

// The hosts that a sandbox may reach.
class AllowList {
 public:
  // Takes an endpoint, whose name may start with "*."; without a port it means 80 and 443. Only a `local` one may be
  // or resolve to a local address. Throws Error if it is malformed.
  void grant(std::string_view pattern, bool local);

  bool names(const std::string& host) const;
  bool allows(const Endpoint& endpoint) const;
  // Whether `endpoint` may be reached at an address of this kind. A link-local one must be granted as an IP address.
  bool allows(const Endpoint& endpoint, Reach reach) const;
  std::set<uint16_t> ports() const;

 private:
  struct Item {
    Endpoint endpoint;
    bool subdomains = false;
    bool local = false;

    bool names(const std::string& host) const;
    bool covers(const Endpoint& wanted) const;
  };
  std::vector<Item> items_;
};

}  // namespace pkgward
