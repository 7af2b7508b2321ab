#include "analyzer/model/host.h"

#include <algorithm>

#include "analyzer/support/text.h"

namespace pkgward {

UrlParts split_url(std::string_view text) {
  const size_t scheme = text.find("://");
  if (scheme == std::string_view::npos) return {};
  text.remove_prefix(scheme + 3);
  const size_t end = std::min(text.find_first_of("/?#"), text.size());
  return {text.substr(0, end), text.substr(end)};
}

std::string host_of(std::string_view destination) {
  const size_t scheme = destination.find("://");
  if (scheme != std::string_view::npos && scheme < destination.find('/')) destination.remove_prefix(scheme + 3);
  destination = destination.substr(0, destination.find_first_of("/\\?# "));
  destination.remove_prefix(destination.rfind('@') + 1);
  const size_t end = destination.starts_with('[') ? destination.find(']') + 1 : destination.find(':');
  return lowercase(destination.substr(0, end));
}

}  // namespace pkgward
