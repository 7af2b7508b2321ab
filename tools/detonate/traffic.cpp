#include "tools/detonate/traffic.h"

#include <algorithm>
#include <charconv>

#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kLongestRecordedHead = 1 << 20;

std::optional<size_t> leading_number(std::string_view text, int base) {
  size_t number = 0;
  const bool is_read = std::from_chars(text.data(), text.data() + text.size(), number, base).ec == std::errc();
  return is_read ? std::optional(number) : std::nullopt;
}

void read_chunks(std::string_view rest, RecordedRequest& request) {
  for (size_t line_end = 0; (line_end = rest.find("\r\n")) != std::string_view::npos;) {
    const size_t size = leading_number(rest.substr(0, line_end), 16).value_or(0);
    rest.remove_prefix(line_end + 2);
    request.complete = size == 0;
    request.body += rest.substr(0, size);
    if (size == 0 || size >= rest.size()) return;
    rest.remove_prefix(std::min(size + 2, rest.size()));
  }
}

}  // namespace

std::optional<RecordedRequest> parse_recorded_request(std::string_view bytes) {
  const size_t head_end = bytes.substr(0, kLongestRecordedHead).find("\r\n\r\n");
  if (head_end == std::string_view::npos) return std::nullopt;
  const auto lines = split(bytes.substr(0, head_end), '\n');
  if (lines.empty()) return std::nullopt;
  const auto words = split(trim(lines[0]), ' ');
  if (words.size() != 3 || !words[2].starts_with("HTTP/1.")) return std::nullopt;

  size_t length = 0;
  bool chunked = false;
  for (const std::string_view line : lines) {
    const size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const std::string name = lowercase(line.substr(0, colon));
    const std::string_view value = trim(line.substr(colon + 1));
    if (name == "content-length") length = leading_number(value, 10).value_or(0);
    if (name == "transfer-encoding") chunked = contains(lowercase(value), "chunked");
  }
  RecordedRequest request{std::string(words[0]), std::string(words[1])};
  const std::string_view rest = bytes.substr(head_end + 4);
  if (chunked) {
    read_chunks(rest, request);
  } else {
    request.body = rest.substr(0, length);
    request.complete = rest.size() >= length;
  }
  return request;
}

std::string queried_name(std::string_view packet) {
  constexpr size_t kHeaderSize = 12;
  std::string name;
  for (size_t at = kHeaderSize; at < packet.size() && packet[at] != 0;) {
    const size_t size = static_cast<unsigned char>(packet[at]);
    name.append(name.empty() ? "" : ".").append(packet.substr(at + 1, size));
    at += size + 1;
  }
  return name;
}

}  // namespace pkgward
