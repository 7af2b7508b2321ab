#include "tools/sandbox/allow_list.h"

#include <algorithm>
#include <charconv>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kLongestHostName = 253;

bool is_web_port(uint16_t port) { return port == 80 || port == 443; }

bool is_host_name(std::string_view host) {
  return !host.empty() && host.size() <= kLongestHostName && host.front() != '-' && host.front() != '.' &&
         !contains(host, "..") &&
         host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_") == std::string_view::npos;
}

}  // namespace

std::string Endpoint::text() const {
  const std::string name = contains(host, ":") ? "[" + host + "]" : host;
  return port == 0 || is_web_port(port) ? name : fmt::format("{}:{}", name, port);
}

std::optional<Endpoint> parse_endpoint(std::string_view text) {
  Endpoint endpoint;
  if (const size_t colon = text.rfind(':'); colon != std::string_view::npos && !text.ends_with(']')) {
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data() + colon + 1, end, endpoint.port);
    if (parsed.ec != std::errc() || parsed.ptr != end || endpoint.port == 0) return std::nullopt;
    text = text.substr(0, colon);
  }
  if (text.starts_with('[') && text.ends_with(']')) {
    endpoint.host = lowercase(text.substr(1, text.size() - 2));
    if (endpoint.host.find_first_not_of("0123456789abcdef:.") != std::string::npos) return std::nullopt;
    return numeric_address(endpoint.host) ? std::optional(endpoint) : std::nullopt;
  }
  if (text.ends_with('.')) text.remove_suffix(1);
  endpoint.host = lowercase(text);
  return is_host_name(endpoint.host) ? std::optional(endpoint) : std::nullopt;
}

bool AllowList::Item::names(const std::string& host) const {
  return subdomains ? host.ends_with("." + endpoint.host) && !numeric_address(host) : host == endpoint.host;
}

bool AllowList::Item::covers(const Endpoint& wanted) const {
  return names(wanted.host) && (endpoint.port == 0 ? is_web_port(wanted.port) : endpoint.port == wanted.port);
}

void AllowList::grant(std::string_view pattern, bool local) {
  const bool subdomains = pattern.starts_with("*.");
  const auto endpoint = parse_endpoint(pattern.substr(subdomains ? 2 : 0));
  if (!endpoint) throw Error("'{}' is not a host: write NAME, NAME:PORT or *.DOMAIN, with no scheme or path", pattern);
  items_.push_back({*endpoint, subdomains, local});
}

bool AllowList::names(const std::string& host) const {
  return std::any_of(items_.begin(), items_.end(), [&](const Item& item) { return item.names(host); });
}

bool AllowList::allows(const Endpoint& endpoint) const { return allows(endpoint, Reach::kPublic); }

bool AllowList::allows(const Endpoint& endpoint, Reach reach) const {
  if (reach == Reach::kLinkLocal && !numeric_address(endpoint.host)) return false;
  return std::any_of(items_.begin(), items_.end(), [&](const Item& item) {
    return item.covers(endpoint) && (item.local || reach == Reach::kPublic);
  });
}

std::set<uint16_t> AllowList::ports() const {
  std::set<uint16_t> ports;
  for (const Item& item : items_) {
    if (item.endpoint.port == 0) {
      ports.insert({80, 443});
    } else {
      ports.insert(item.endpoint.port);
    }
  }
  return ports;
}

}  // namespace pkgward
