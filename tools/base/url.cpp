#include "tools/base/url.h"

#include <algorithm>
#include <cctype>

#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// Removes what follows the first of `marks` from the text, and returns it with the mark.
std::string_view cut_tail(std::string_view& text, std::string_view marks) {
  const std::string_view tail = text.substr(std::min(text.find_first_of(marks), text.size()));
  text.remove_suffix(tail.size());
  return tail;
}

}  // namespace

Url::Url(std::string_view text) {
  const size_t colon = text.find("://");
  const auto in_scheme = [](unsigned char c) { return std::isalnum(c) != 0 || c == '+' || c == '-' || c == '.'; };
  const bool absolute = colon != std::string_view::npos && std::ranges::all_of(text.substr(0, colon), in_scheme);
  if (const std::string_view tail = cut_tail(text, "#"); !tail.empty()) fragment = tail.substr(1);
  query = cut_tail(text, "?");
  if (!absolute) {
    path = text;
    return;
  }
  scheme = lowercase(text.substr(0, colon));
  text.remove_prefix(colon + 3);
  // Clients disagree on whether a backslash ends the host. Requests are rebuilt from these parts, so the host that is
  // checked is always the one that is contacted.
  path = cut_tail(text, "/\\");
  if (path.starts_with('\\')) path[0] = '/';
  if (const size_t at = text.rfind('@'); at != std::string_view::npos) {
    userinfo = text.substr(0, at);
    text.remove_prefix(at + 1);
  }
  const std::string_view usual_port = scheme == "https" ? ":443" : ":80";
  if (is_http() && text.ends_with(usual_port)) text.remove_suffix(usual_port.size());
  host = lowercase(text);
}

std::string Url::filename() const { return std::string(basename_of(percent_decoded(path))); }

std::string resolve_url(std::string_view base, std::string_view link) {
  const Url target(link);
  if (!target.scheme.empty()) return std::string(link);
  const Url page(base);
  if (link.starts_with("//")) return page.scheme + ":" + std::string(link);
  std::string path =
      target.path.starts_with('/') ? target.path : page.path.substr(0, page.path.rfind('/') + 1) + target.path;
  const bool folder = path.ends_with('/');
  path = normalize_path(path);
  if (path.starts_with('/')) path.erase(0, 1);
  while (path.starts_with("../")) path.erase(0, 3);
  if (folder && !path.empty()) path += '/';
  return page.origin() + "/" + path + target.query + (target.fragment.empty() ? "" : "#" + target.fragment);
}

std::string redacted(std::string_view url) {
  const Url parts(url);
  if (parts.scheme.empty()) return std::string(url);
  return parts.origin() + parts.path + (parts.is_http() || parts.fragment.empty() ? "" : "#" + parts.fragment);
}

}  // namespace pkgward
