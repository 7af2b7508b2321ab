#include "tools/mirror/http_message.h"

#include <sys/socket.h>

#include <algorithm>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <nlohmann/json.hpp>

#include "analyzer/archive/read_budget.h"
#include "analyzer/report/escape.h"
#include "analyzer/report/json.h"
#include "analyzer/support/text.h"
#include "tools/base/url.h"
#include "tools/mirror/client_connection.h"
#include "tools/mirror/problem.h"

namespace pkgward {
namespace {

namespace http = boost::beast::http;

constexpr size_t kUploadPieceBytes = size_t{32} * 1024;
constexpr size_t kDownloadPieceBytes = size_t{128} * 1024;
constexpr size_t kLongestHeaderText = 1000;
// A client that is cut off in mid-upload never reads the reply, so this much of an unwanted body is drained.
constexpr uint64_t kMostDiscardedBytes = 64 * kMiB;

std::string_view view_of(boost::beast::string_view text) { return {text.data(), text.size()}; }

std::string_view usual_phrase(int status) { return view_of(http::obsolete_reason(http::int_to_status(status))); }

std::string header_text(std::string_view text) {
  std::string plain(text.substr(0, kLongestHeaderText));
  std::ranges::replace_if(
      plain, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
  return plain;
}

}  // namespace

Reply problem_reply(int status, std::string_view text) {
  const std::string shown = "pkgward: " + for_terminal(text);
  Reply reply{
      .status = status,
      .content_type = "application/problem+json",
      .body = json_text({{"title", usual_phrase(status)}, {"status", status}, {"detail", shown}, {"error", shown}}),
      .phrase = shown};
  if (status == 403) reply.headers.emplace_back("npm-notice", shown);
  if (status == 429 || status == 503) reply.headers.emplace_back("Retry-After", "2");
  if (status == 401) reply.headers.emplace_back("WWW-Authenticate", "Bearer realm=\"pkgward\"");
  return reply;
}

struct IncomingRequest::Parser : http::request_parser<http::buffer_body> {
  boost::beast::error_code take_from(std::string& received) {
    boost::beast::error_code failure;
    received.erase(0, put(boost::asio::buffer(received), failure));
    return failure;
  }
};

IncomingRequest::IncomingRequest(ClientConnection& connection)
    : client(connection.peer), parser_(std::make_unique<Parser>()), connection_(connection) {
  parser_->header_limit(kLongestRequestHead);
  parser_->body_limit(UINT64_MAX);
  is_valid = !parser_->take_from(connection.received) && parser_->is_header_done();
  if (!is_valid) return;
  method = parser_->get().method() == http::verb::head ? "GET" : view_of(parser_->get().method_string());
  const std::string_view target = view_of(parser_->get().target());
  const size_t mark = std::min(target.find('?'), target.size());
  path = percent_decoded(target.starts_with('/') ? target.substr(0, mark) : Url(target).path);
  query_ = target.substr(std::min(mark + 1, target.size()));
  awaits_leave_ = lowercase(header("Expect")) == "100-continue";
}

IncomingRequest::~IncomingRequest() = default;

std::string_view IncomingRequest::header(const char* name) const { return view_of(parser_->get()[name]); }

std::string IncomingRequest::joined_header(const char* name) const {
  std::vector<std::string_view> values;
  for (auto [field, end] = parser_->get().equal_range(name); field != end; ++field) {
    values.push_back(view_of(field->value()));
  }
  return join(values, ",");
}

std::string IncomingRequest::parameter(std::string_view name) const {
  for (const std::string_view pair : split(query_, '&')) {
    if (pair.starts_with(name) && pair.substr(name.size()).starts_with('=')) {
      return percent_decoded(replace_all(pair.substr(name.size() + 1), "+", " "));
    }
  }
  return "";
}

void IncomingRequest::read_body(uint64_t most_bytes, const std::function<void(std::string_view)>& take) {
  if (parser_->is_done()) return;
  const auto check_size = [&](uint64_t bytes) {
    if (bytes > most_bytes) throw Problem(413, "the body is larger than " + size_text(most_bytes));
  };
  check_size(parser_->content_length().value_or(0));
  if (std::exchange(awaits_leave_, false)) connection_.send("HTTP/1.1 100 Continue\r\n\r\n");
  std::string piece(kUploadPieceBytes, '\0');
  std::string& received = connection_.received;
  auto& body = parser_->get().body();
  parser_->eager(true);
  uint64_t total = 0;
  for (bool needs_more = received.empty(); !parser_->is_done();) {
    // Unparsed bytes here are an incomplete chunk header, whose size must be bounded.
    if (needs_more && (received.size() > kLongestRequestHead || !connection_.receive())) {
      throw connection_.is_too_slow() ? Problem(408, "the body came too slowly")
                                      : Problem(400, "the body was cut short");
    }
    body.data = piece.data();
    body.size = piece.size();
    const auto failure = parser_->take_from(received);
    if (failure && failure != http::error::need_more && failure != http::error::need_buffer) {
      throw Problem(400, "the body is malformed: " + failure.message());
    }
    needs_more = received.empty() || failure == http::error::need_more;
    check_size(total += piece.size() - body.size);
    take({piece.data(), piece.size() - body.size});
  }
}

bool IncomingRequest::send(const Reply& reply, bool closing) {
  const bool is_read = is_valid && parser_->is_done();
  closing = closing || !is_read || !parser_->keep_alive() || parser_->get().version() != 11;
  std::string message =
      fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nX-Content-Type-Options: nosniff\r\n",
                  reply.status, header_text(reply.phrase.empty() ? usual_phrase(reply.status) : reply.phrase),
                  reply.content_type, reply.file >= 0 ? reply.file_bytes : reply.body.size());
  for (const auto& [name, value] : reply.headers) message += fmt::format("{}: {}\r\n", name, header_text(value));
  if (reply.as_dead_end) {
    // No client can follow this scheme. Node's URL parser would spell a plain space as %20, but not a no-break one.
    message += "Location: refused:?" + replace_all(header_text(reply.phrase), " ", "\xa0") + "\r\n";
  }
  // A decision can change at any time, so no cache on the way may answer for us.
  message += "Cache-Control: private, no-cache\r\n";
  message += closing ? "Connection: close\r\n\r\n"
                     : fmt::format("Keep-Alive: timeout={}\r\n\r\n", kIdleConnectionLifetime.count());
  const bool with_body = parser_->get().method() != http::verb::head;
  if (with_body) message += reply.body;
  const bool is_sent = connection_.send(message) && (!with_body || reply.file < 0 || send_file(reply));
  if (is_sent && !is_read && !awaits_leave_) discard_body();
  return is_sent && !closing;
}

bool IncomingRequest::send_file(const Reply& reply) {
  std::string piece(std::min<uint64_t>(kDownloadPieceBytes, reply.file_bytes), '\0');
  for (uint64_t sent = 0; sent < reply.file_bytes;) {
    const ssize_t count =
        pread(reply.file, piece.data(), std::min(piece.size(), reply.file_bytes - sent), static_cast<off_t>(sent));
    if (count <= 0 || !connection_.send({piece.data(), static_cast<size_t>(count)})) return false;
    sent += count;
  }
  return true;
}

void IncomingRequest::discard_body() {
  shutdown(connection_.socket(), SHUT_WR);
  for (uint64_t taken = 0; taken < kMostDiscardedBytes && connection_.receive(); connection_.received.clear()) {
    taken += connection_.received.size();
  }
}

}  // namespace pkgward
