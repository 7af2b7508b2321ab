#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/base/address_bytes.h"
#include "tools/sandbox/address.h"

namespace pkgward {

// Without the port. An IPv4 client of an IPv6 socket reads as IPv4.
std::string address_text(const SocketAddress& address);
// Takes HOST or HOST:PORT.
bool is_loopback_address(std::string_view address);

// The proxies whose X-Forwarded-For is believed.
class TrustedProxies {
 public:
  // Each is ADDRESS or ADDRESS/BITS. Throws Error for one that is not.
  explicit TrustedProxies(const std::vector<std::string>& ranges);

  bool holds(const std::string& address) const;
  // The last address in the forwarding chain that is not a trusted proxy. Anything before it may be forged.
  std::string client_behind(std::string peer, std::string_view forwarded_for) const;

 private:
  struct Range {
    AddressBytes start{};
    unsigned bits = 0;
  };
  std::vector<Range> ranges_;
};

}  // namespace pkgward
