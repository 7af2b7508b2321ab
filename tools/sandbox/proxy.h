#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tools/base/descriptor.h"
#include "tools/sandbox/allow_list.h"

namespace pkgward {

class Interceptor;

// Where the proxy listens inside every sandbox.
inline constexpr uint16_t kProxyPort = 1023;

// A host that a sandbox asked for.
struct Contact {
  enum class Result : uint8_t { kAllowed, kNotGranted, kLocalAddress };
  Endpoint endpoint;
  Result result = Result::kAllowed;

  bool refused() const { return result != Result::kAllowed; }
  // Whether allowing it takes a local-network grant.
  bool local() const;
  std::string reason() const;
  bool operator==(const Contact&) const = default;
};

// The only way out of a sandbox. Clients that honour HTTPS_PROXY speak to it as an HTTP proxy. For the rest it is
// the name server: a granted name gets a loopback address of its own, and connections to that are carried to the host.
// Either way this side resolves the name, checks the address, and connects to the address that it checked.
class Proxy {
 public:
  using Binder = std::function<Descriptor(int type, uint16_t port)>;

  // With an interceptor, every request goes to it instead.
  Proxy(const AllowList& allowed, const Binder& bind, Interceptor* interceptor = nullptr);
  ~Proxy();

  // Ends every connection, and lists each contact once.
  std::vector<Contact> finish();

 private:
  class Server;
  std::unique_ptr<Server> server_;
};

}  // namespace pkgward
