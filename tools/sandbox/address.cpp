#include "tools/sandbox/address.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "tools/base/address_bytes.h"

namespace pkgward {
namespace {

struct AddressRange {
  const char* start;
  int bits;
  Reach reach;
};

// The first match counts.
constexpr auto kAddressRanges = std::to_array<AddressRange>({
    {"169.254.0.0", 16, Reach::kLinkLocal},
    {"100.100.100.200", 32, Reach::kLinkLocal},
    {"168.63.129.16", 32, Reach::kLinkLocal},
    {"192.0.0.0", 24, Reach::kLinkLocal},
    {"fe80::", 10, Reach::kLinkLocal},
    {"fd00:ec2::", 32, Reach::kLinkLocal},
    {"0.0.0.0", 8, Reach::kLocal},
    {"10.0.0.0", 8, Reach::kLocal},
    {"100.64.0.0", 10, Reach::kLocal},
    {"127.0.0.0", 8, Reach::kLocal},
    {"172.16.0.0", 12, Reach::kLocal},
    {"192.168.0.0", 16, Reach::kLocal},
    {"198.18.0.0", 15, Reach::kLocal},
    {"224.0.0.0", 3, Reach::kLocal},
    {"0.0.0.0", 0, Reach::kPublic},
    {"2001::", 32, Reach::kLocal},
    {"2002::", 16, Reach::kLocal},
    {"2000::", 3, Reach::kPublic},
});

AddressBytes bytes_of(const SocketAddress& address) {
  AddressBytes bytes{};
  if (address.storage.ss_family == AF_INET6) {
    std::memcpy(bytes.data(), &reinterpret_cast<const sockaddr_in6*>(address.get())->sin6_addr, bytes.size());
  } else {
    bytes[10] = bytes[11] = 0xff;
    std::memcpy(&bytes[12], &reinterpret_cast<const sockaddr_in*>(address.get())->sin_addr, 4);
  }
  return bytes;
}

bool in_range(const AddressBytes& bytes, const char* start, int bits) {
  const SocketAddress first = numeric_address(start).value_or(SocketAddress{});
  return shares_prefix(bytes, bytes_of(first), first.storage.ss_family == AF_INET ? bits + 96 : bits);
}

std::vector<SocketAddress> look_up(const std::string& host, uint16_t port, int flags) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  std::vector<SocketAddress> addresses;
  for (const addrinfo* item = first; item != nullptr; item = item->ai_next) {
    SocketAddress& address = addresses.emplace_back();
    address.length = item->ai_addrlen;
    std::memcpy(&address.storage, item->ai_addr, item->ai_addrlen);
  }
  return addresses;
}

}  // namespace

Reach SocketAddress::reach() const {
  AddressBytes bytes = bytes_of(*this);
  // A NAT64 gateway forwards to the IPv4 address in the last four bytes.
  if (in_range(bytes, "64:ff9b::", 96)) {
    std::fill_n(bytes.begin(), 10, 0);
    bytes[10] = bytes[11] = 0xff;
  }
  for (const AddressRange& range : kAddressRanges) {
    if (in_range(bytes, range.start, range.bits)) return range.reach;
  }
  return Reach::kLocal;
}

std::optional<SocketAddress> numeric_address(const std::string& host, uint16_t port) {
  const auto addresses = look_up(host, port, AI_NUMERICHOST);
  if (addresses.empty()) return std::nullopt;
  return addresses.front();
}

std::vector<SocketAddress> resolve_host(const std::string& host, uint16_t port) {
  // Names under localhost mean this machine and are never sent to a name server (RFC 6761).
  return look_up(host.ends_with(".localhost") ? "localhost" : host, port, 0);
}

}  // namespace pkgward
