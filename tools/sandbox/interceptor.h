#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "tools/sandbox/authority.h"

namespace pkgward {

// The path of the interceptor's CA certificate in the sandbox.
inline constexpr const char* kSandboxAuthority = "/sandbox/authority.pem";

struct WebRequest {
  std::string url;
  std::string accept;
};

struct WebAnswer {
  int status = 200;
  std::string content_type = "text/plain";
  std::string body;
  std::filesystem::path file;  // in place of `body`
  std::string location;        // of a redirect
};

// A TLS-terminating proxy that answers a sandbox's GET requests for every host, so that no connection leaves the
// sandbox. The client still sees the real URLs, and writes those into its lock file.
class Interceptor {
 public:
  // `answer` is called from many threads.
  explicit Interceptor(std::function<WebAnswer(const WebRequest&)> answer) : answer_(std::move(answer)) {}

  std::string authority_pem() const { return authority_.pem(); }
  // Speaks as an HTTP proxy until the peer hangs up.
  void serve(int socket);

 private:
  std::function<WebAnswer(const WebRequest&)> answer_;
  Authority authority_;
};

}  // namespace pkgward
