#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace pkgward {

enum class Reach : uint8_t {
  kPublic,
  kLocal,      // this machine, a private network, or a range that is not routed
  kLinkLocal,  // link-local, and the other addresses of cloud metadata services
};

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t length = 0;

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  Reach reach() const;
};

// Parses a numeric address in any form that getaddrinfo accepts, such as 0x7f.1. No DNS query is made.
std::optional<SocketAddress> numeric_address(const std::string& host, uint16_t port = 0);
// Empty if the name is unknown.
std::vector<SocketAddress> resolve_host(const std::string& host, uint16_t port);

}  // namespace pkgward
