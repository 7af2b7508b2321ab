#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace pkgward {

class ClientConnection;

constexpr size_t kLongestRequestHead = size_t{32} * 1024;
constexpr std::chrono::seconds kIdleConnectionLifetime{15};

struct Reply {
  int status = 200;
  std::string content_type = "application/json";
  std::string body;
  std::string phrase;  // of the status line; empty for the usual one
  std::vector<std::pair<std::string, std::string>> headers;
  // Puts the phrase into an invalid Location header, for a client that prints a bad redirect but no reason phrase.
  bool as_dead_end = false;
  // In place of `body`: an open file, which `holder` keeps open.
  int file = -1;
  uint64_t file_bytes = 0;
  std::shared_ptr<const void> holder;
};

// Puts `text` in the status line, a JSON body and, for a 403, npm-notice, since clients differ in which they print.
Reply problem_reply(int status, std::string_view text);

class IncomingRequest {
 public:
  // Takes the head from what the connection has received.
  explicit IncomingRequest(ClientConnection& connection);
  ~IncomingRequest();

  bool is_valid = false;  // if not, only send() may be used
  std::string method;     // GET for HEAD too
  std::string path;       // decoded
  std::string client;     // its address
  bool is_proxied = false;

  // These are empty for one that is missing.
  std::string_view header(const char* name) const;
  // Joins repeated headers with commas.
  std::string joined_header(const char* name) const;
  std::string parameter(std::string_view name) const;
  // Throws Problem if the body is longer than `most_bytes`, is cut short, or comes too slowly.
  void read_body(uint64_t most_bytes, const std::function<void(std::string_view)>& take);

  // Gives whether the connection can take another request.
  bool send(const Reply& reply, bool closing);

 private:
  bool send_file(const Reply& reply);
  void discard_body();

  struct Parser;
  std::unique_ptr<Parser> parser_;
  ClientConnection& connection_;
  std::string query_;
  bool awaits_leave_ = false;  // the client sends its body only after "100 Continue"
};

}  // namespace pkgward
