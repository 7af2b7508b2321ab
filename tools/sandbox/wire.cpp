#include "tools/sandbox/wire.h"

#include <fmt/core.h>

#include <algorithm>

#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kNameHeaderSize = 12;
constexpr size_t kLongestLabel = 63;

void append_big_endian(std::string& bytes, uint32_t value, int size) {
  for (int shift = (size - 1) * 8; shift >= 0; shift -= 8) bytes.push_back(static_cast<char>(value >> shift));
}

}  // namespace

std::optional<ProxyRequest> parse_proxy_request(std::string_view head) {
  const auto lines = split(head, '\n');
  if (lines.empty()) return std::nullopt;
  const auto words = split(trim(lines[0]), ' ');
  if (words.size() != 3 || !words[2].starts_with("HTTP/1.")) return std::nullopt;
  if (words[0] == "CONNECT") {
    const auto endpoint = parse_endpoint(words[1]);
    if (!endpoint || endpoint->port == 0) return std::nullopt;
    return ProxyRequest{*endpoint, true};
  }

  constexpr std::string_view kScheme = "http://";
  if (!lowercase(words[1]).starts_with(kScheme)) return std::nullopt;
  const std::string_view rest = words[1].substr(kScheme.size());
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?"));
  const std::string_view path = rest.substr(authority.size());
  auto endpoint = parse_endpoint(authority);
  if (!endpoint) return std::nullopt;
  if (endpoint->port == 0) endpoint->port = 80;

  // One request a connection, since the next might be meant for another host.
  std::string forwarded = fmt::format("{} {}{} {}\r\nHost: {}\r\nConnection: close\r\n", words[0],
                                      path.starts_with('/') ? "" : "/", path, words[2], authority);
  for (size_t index = 1; index < lines.size(); ++index) {
    const std::string name = lowercase(trim(lines[index].substr(0, lines[index].find(':'))));
    if (name.empty() || name == "host" || name == "connection" || name.starts_with("proxy-")) continue;
    forwarded.append(trim(lines[index])).append("\r\n");
  }
  return ProxyRequest{*endpoint, false, forwarded + "\r\n"};
}

std::optional<NameQuery> parse_name_query(std::string_view packet) {
  std::string name;
  size_t position = kNameHeaderSize;
  while (position < packet.size() && packet[position] != 0) {
    const size_t size = static_cast<unsigned char>(packet[position]);
    if (size > kLongestLabel) return std::nullopt;
    name.append(packet.substr(position + 1, size)).push_back('.');
    position += size + 1;
  }
  const size_t end = position + 5;  // the root label, the type and the class
  const auto endpoint = parse_endpoint(name);
  if (end > packet.size() || !endpoint) return std::nullopt;
  return NameQuery{endpoint->host, packet[position + 1] == 0 && packet[position + 2] == 1,
                   std::string(packet.substr(0, end))};
}

std::string NameQuery::answer(std::optional<uint32_t> address) const {
  constexpr uint32_t kAnswered = 0x8580;
  constexpr uint32_t kNoSuchName = 0x8583;
  constexpr uint32_t kPointerToQuestion = 0xc00c;
  const bool has_record = address && wants_ipv4;
  std::string packet = echo.substr(0, 2);
  for (const uint32_t field : {address ? kAnswered : kNoSuchName, 1U, has_record ? 1U : 0U, 0U, 0U}) {
    append_big_endian(packet, field, 2);
  }
  packet += echo.substr(kNameHeaderSize);
  if (has_record) {
    // Type A, class IN, no time to live, four bytes.
    for (const uint32_t field : {kPointerToQuestion, 1U, 1U, 0U, 0U, 4U}) append_big_endian(packet, field, 2);
    append_big_endian(packet, *address, 4);
  }
  return packet;
}

}  // namespace pkgward
