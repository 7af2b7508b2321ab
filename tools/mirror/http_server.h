#pragma once

#include "tools/mirror/http_message.h"

namespace pkgward {

// HTTP/1.1. One thread watches all connections, and another takes over once a request's head has arrived.
class HttpServer {
 public:
  // `listen` is HOST:PORT or [IPV6]:PORT. `handle` must not throw. Throws Error if the address cannot be bound.
  HttpServer(const std::string& listen, unsigned requests_at_once, std::function<Reply(IncomingRequest&)> handle);
  ~HttpServer();

  std::string url() const;
  // From now on, requests get 503 and connections are closed.
  void drain();
  bool is_idle() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pkgward
