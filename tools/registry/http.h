#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/support/error.h"

namespace pkgward {

// In PEM form. One text may hold both.
struct ClientCertificate {
  std::string certificate;
  std::string key;
};

struct HttpOptions {
  bool offline = false;  // every request fails
  unsigned retries = 3;
  std::chrono::seconds timeout{30};  // for connecting, and for a transfer that makes no progress
  // Where these are empty, libcurl follows https_proxy and no_proxy, and trusts the system's CAs.
  std::string proxy;
  std::string no_proxy;
  std::string authorities;   // additional CA certificates, in PEM form
  std::string trust_advice;  // added to the fault when a server's certificate is not trusted
  std::function<ClientCertificate(const std::string& url)> client_certificate;
  // The Authorization header's value for a URL, or nothing. It is asked anew for each redirect.
  std::function<std::string(const std::string& url)> authorization;
};

struct HttpRequest {
  std::string url;
  std::string accept;
  bool compressed = false;  // let the server compress the body; never for an archive, whose bytes are hashed
  uint64_t most_bytes = uint64_t{512} << 20;
  std::string json;  // if not empty, it is posted; then any 2xx will do, and no redirect is followed
};

struct HttpResponse {
  std::string url;  // after redirects
  std::string content_type;
  std::string body;  // empty when a sink took it
};

// Takes a body piece by piece. `start` is called before each attempt, to drop what an earlier one wrote.
struct BodySink {
  std::function<void()> start;
  std::function<void(std::string_view)> write;
};

// Its text holds no credential.
class HttpError : public Error {
 public:
  HttpError(long status, std::string_view text) : Error("{}", text), status_(status) {}
  // 0 if no answer came.
  long status() const { return status_; }
  // Whether the failure is transient.
  bool is_passing() const { return status_ == 0 || status_ == 408 || status_ == 429 || status_ >= 500; }

 private:
  long status_;
};

// GET and POST over HTTP and HTTPS. libcurl is loaded by the first request. Threads may share a client, which keeps
// connections open. Network faults, 408, 429 and 5xx are retried, honouring Retry-After.
class HttpClient {
 public:
  explicit HttpClient(HttpOptions options = {});
  ~HttpClient();

  // Throws HttpError unless the last answer is a whole 200.
  HttpResponse get(const HttpRequest& request, const BodySink* sink = nullptr);
  bool offline() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The Authorization header for "user:password".
std::string basic_authorization(std::string_view user_and_password);

}  // namespace pkgward
