#pragma once

// What registries say about a package: npm's packuments and Python's simple index.

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "tools/lockfile/hash.h"
#include "tools/registry/http.h"

namespace pkgward {

// The registry answered, and has no such package or version.
class NotListed : public Error {
 public:
  using Error::Error;
};
// Whether the error means "does not exist", as opposed to a failure to get an answer.
bool is_not_found(const Error& error);

// One published archive.
struct Release {
  std::string version;
  std::string filename;
  std::string url;
  std::vector<Hash> hashes;
  std::string published;        // ISO 8601, or empty if the registry does not say
  std::string manifest;         // npm: the packument's JSON for this version, for Surroundings
  std::string requires_python;  // a specifier
  bool yanked = false;
  std::string index;  // Python: the page that listed it, without credentials
  // These two are known only in a list of releases, and many registries leave them out.
  std::string publisher;
  bool has_provenance = false;
  std::string yank_reason;
  bool has_metadata = false;  // Python: its METADATA lies beside it (PEP 658)
  std::string metadata_sha256;
};

std::string packument_url(std::string_view registry, std::string_view name);
HttpRequest packument_request(std::string_view registry, std::string_view name);
// For one member of a packument's "versions", which does not say when it was published.
Release release_in_manifest(nlohmann::json manifest, const std::string& version, const std::string& page_url);
// `version` may be a dist-tag or a range. Throws NotListed if there is none, and Error if the text is no packument.
Release release_in_packument(const HttpResponse& packument, const std::string& version);
Release fetch_npm_release(HttpClient& http, std::string_view registry, std::string_view name,
                          const std::string& version);

// Every version that has a tarball, without its manifest. Throws Error if the text is no JSON.
std::vector<Release> releases_in_packument(const HttpResponse& packument);

HttpRequest index_request(const std::string& page_url);
// Reads an index page or a --find-links page, in HTML or JSON. Keeps the wheels and sdists of `name`.
std::vector<Release> releases_in_index(const HttpResponse& page, std::string_view name);
std::vector<Release> fetch_python_releases(HttpClient& http, const std::string& page_url, std::string_view name);

}  // namespace pkgward
