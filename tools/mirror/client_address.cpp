#include "tools/mirror/client_address.h"

#include <arpa/inet.h>
#include <re2/re2.h>

#include <algorithm>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr unsigned kAddressBits = 128;
constexpr unsigned kIpv4Bits = 32;

std::optional<AddressBytes> parse_address(const std::string& text) {
  AddressBytes bytes{};
  const std::string mapped = contains(text, ":") ? text : "::ffff:" + text;
  return inet_pton(AF_INET6, mapped.c_str(), bytes.data()) == 1 ? std::optional(bytes) : std::nullopt;
}

}  // namespace

std::string address_text(const SocketAddress& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (address.storage.ss_family == AF_INET6) {
    inet_ntop(AF_INET6, &reinterpret_cast<const sockaddr_in6*>(address.get())->sin6_addr, text.data(), text.size());
  } else {
    inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in*>(address.get())->sin_addr, text.data(), text.size());
  }
  const std::string_view spelled = text.data();
  return std::string(contains(spelled, ".") ? spelled.substr(spelled.rfind(':') + 1) : spelled);
}

bool is_loopback_address(std::string_view address) {
  static const RE2 loopback(R"((?i)(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?)");
  return RE2::FullMatch({address.data(), address.size()}, loopback);
}

TrustedProxies::TrustedProxies(const std::vector<std::string>& ranges) {
  static const RE2 form(R"(([^/]+)(?:/(\d{1,3}))?)");
  for (const std::string& range : ranges) {
    std::string address;
    std::string given_bits;
    RE2::FullMatch(range, form, &address, &given_bits);
    const auto start = parse_address(address);
    const unsigned width = contains(address, ":") ? kAddressBits : kIpv4Bits;
    const unsigned bits = given_bits.empty() ? width : std::stoul(given_bits);
    if (!start || bits > width) throw Error("--trusted-proxy: '{}' is neither ADDRESS nor ADDRESS/BITS", range);
    ranges_.push_back({*start, bits + kAddressBits - width});
  }
}

bool TrustedProxies::holds(const std::string& address) const {
  const auto bytes = ranges_.empty() ? std::nullopt : parse_address(address);
  return bytes && std::ranges::any_of(
                      ranges_, [&](const Range& range) { return shares_prefix(*bytes, range.start, range.bits); });
}

std::string TrustedProxies::client_behind(std::string peer, std::string_view forwarded_for) const {
  static const RE2 with_port(R"(\[(.*)\](?::\d+)?|([\d.]+):\d+)");
  const std::vector<std::string_view> hops = split(forwarded_for, ',');
  for (auto hop = hops.rbegin(); hop != hops.rend() && holds(peer); ++hop) {
    std::string address(trim(*hop));
    RE2::Replace(&address, with_port, R"(\1\2)");
    if (!parse_address(address)) break;
    peer = std::move(address);
  }
  return peer;
}

}  // namespace pkgward
