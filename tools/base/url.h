#pragma once

#include <string>
#include <string_view>

namespace pkgward {

// The parts of an absolute URL, still percent-encoded. Text that is no URL has an empty scheme.
struct Url {
  explicit Url(std::string_view text);

  std::string scheme;    // lower case
  std::string userinfo;  // "user:password"
  std::string host;      // lower case, with the port unless it is the scheme's default
  std::string path;
  std::string query;  // with its "?"
  std::string fragment;

  bool is_http() const { return scheme == "http" || scheme == "https"; }
  std::string origin() const { return scheme + "://" + host; }
  // The last part of the path, decoded.
  std::string filename() const;
};

// Resolves a link that a page at `base` holds.
std::string resolve_url(std::string_view base, std::string_view link);
// Without user, password and query, any of which may be a secret. Use it wherever a URL is shown or stored.
std::string redacted(std::string_view url);

}  // namespace pkgward
