#pragma once

#include <chrono>

#include "analyzer/support/terms.h"
#include "tools/mirror/memo.h"
#include "tools/mirror/page_copies.h"
#include "tools/mirror/problem.h"
#include "tools/mirror/shelf.h"
#include "tools/policy/policy.h"
#include "tools/registry/config.h"
#include "tools/registry/releases.h"
#include "tools/store/ledger.h"

namespace pkgward {

// Sends the packages whose names fit to an upstream of their own, and to no other.
struct UpstreamRoute {
  // Takes ECOSYSTEM:PATTERN=URL. Throws Error for other text.
  explicit UpstreamRoute(std::string_view text);

  PackagePattern names;
  std::string url;
};

// An upstream lacks or refuses something, as opposed to being down. The client gets 404 for a 404, and otherwise 502.
class UpstreamRefusal : public Problem {
 public:
  using Problem::Problem;
};

struct UpstreamPage : HttpResponse {
  bool is_stale = false;  // the upstream is down, and this is its last answer
};

struct UpstreamOptions {
  RegistryOverrides registries;  // for the names that have no route
  std::vector<UpstreamRoute> routes;
  uint64_t most_artifact_bytes = 0;
  std::chrono::seconds page_lifetime{0};
};

// The registries behind the front. It fetches their pages, and the files that those pages name. Threads may share it.
// Methods throw Problem: 404 for what an upstream lacks, and 502 when it fails.
class Upstreams {
 public:
  // Copies of pages go into the folder, if there is one.
  explicit Upstreams(UpstreamOptions options, const std::filesystem::path& copies = {}, uint64_t copy_bytes = 0);

  // A packument, or a page of the simple index.
  std::shared_ptr<const UpstreamPage> page(Ecosystem ecosystem, const std::string& name, bool fresh = false);
  static std::vector<Release> python_files(const UpstreamPage& page, const std::string& name);
  // The release at a sighting's place.
  Release release_at(const Sighting& wanted);
  HeldArtifact download(const Release& release, Shelf& shelf);
  // Any other request. It throws Problem 404 also for one that the upstream does not support.
  std::string ask(HttpRequest request);

  // Null unless the name has a route.
  const UpstreamRoute* route_of(Ecosystem ecosystem, std::string_view name) const;
  // With a final slash. Throws Problem unless the name has an upstream; an empty one stands for those with no route.
  std::string url_of(Ecosystem ecosystem, std::string_view name) const;

 private:
  std::shared_ptr<const UpstreamPage> fetch_page(const HttpRequest& request);
  std::shared_ptr<const UpstreamPage> stale_page(const std::string& url) const;

  UpstreamOptions options_;
  RegistryConfig config_;
  HttpClient http_;
  HttpClient impatient_;  // for a page that has a copy to fall back on
  Memo<UpstreamPage> pages_;
  PageCopies copies_;
  Memo<bool> silent_origins_;
};

// A sighting with only its place filled in. `item` is a version for npm, and a file's name for Python.
// Throws Problem 404 for a name that no registry could have.
Sighting sighting_at(Ecosystem ecosystem, const std::string& name, const std::string& item);
// Adds what the upstream says.
Sighting sighting_of(Ecosystem ecosystem, const std::string& name, const Release& release);

}  // namespace pkgward
