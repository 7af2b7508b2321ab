#pragma once

#include <string>
#include <string_view>

namespace pkgward {

// What follows "://", cut where the path begins. Both are empty if the text has no scheme.
struct UrlParts {
  std::string_view authority;
  std::string_view path;  // with its query
};
UrlParts split_url(std::string_view text);

// The lowercase host of a URL, a "host:port" or a mail address. It may hold unknown pieces.
std::string host_of(std::string_view destination);

}  // namespace pkgward
