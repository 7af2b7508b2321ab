#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct mg_connection;

namespace pkgward {

struct Reply {
  int status = 200;
  std::string content_type = "application/json";
  std::string body;
  std::string phrase;  // of the status line; empty for the usual one
  std::vector<std::pair<std::string, std::string>> headers;
  // Sends the phrase as a redirect that leads nowhere, for a client that prints a bad address but no phrase.
  bool as_dead_end = false;
  // In place of `body`: an open file, which `holder` keeps open.
  int file = -1;
  uint64_t file_bytes = 0;
  std::shared_ptr<const void> holder;
};

// Puts `text` wherever some client looks for it: the status line, the npm-notice header and a JSON body.
Reply problem_reply(int status, std::string_view text);

class IncomingRequest {
 public:
  explicit IncomingRequest(mg_connection* connection);

  std::string_view method;  // GET for HEAD too
  std::string path;         // decoded
  std::string_view client;  // its address

  // These two are empty for one that is missing.
  std::string_view header(const char* name) const;
  std::string parameter(const char* name) const;
  // Throws Problem if the body is longer than `most_bytes`, or is cut short.
  void read_body(uint64_t most_bytes, const std::function<void(std::string_view)>& take);

  void send(const Reply& reply, bool closing);

 private:
  void send_file(const Reply& reply);
  void discard_body();

  mg_connection* connection_;
  bool body_unread_;
  bool awaits_leave_;  // the client sends its body only after "100 Continue"
};

// HTTP/1.1 with a thread for each connection.
class HttpServer {
 public:
  // `listen` is HOST:PORT. `handle` must not throw. Throws Error if the address cannot be had.
  HttpServer(const std::string& listen, unsigned connections, std::function<Reply(IncomingRequest&)> handle);
  ~HttpServer();

  std::string url() const;
  // From now on, requests get 503 and connections are closed.
  void drain();
  bool is_idle() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Takes HOST or HOST:PORT.
bool is_loopback_address(std::string_view address);

}  // namespace pkgward
