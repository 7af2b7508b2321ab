#pragma once

#include <chrono>

#include "analyzer/support/terms.h"
#include "tools/mirror/memo.h"
#include "tools/mirror/shelf.h"
#include "tools/registry/config.h"
#include "tools/registry/releases.h"
#include "tools/store/ledger.h"

namespace pkgward {

struct UpstreamOptions {
  RegistryOverrides registries;  // one that is empty has no front
  uint64_t most_artifact_bytes = 0;
  std::chrono::seconds page_lifetime{0};
};

// The registries behind the front. It fetches their pages, and the files that those pages name. Threads may share it.
// Methods throw Problem: 404 for what an upstream lacks, and 502 when it fails.
class Upstreams {
 public:
  explicit Upstreams(UpstreamOptions options);

  // A packument, or a page of the simple index.
  std::shared_ptr<const HttpResponse> page(Ecosystem ecosystem, const std::string& name, bool fresh = false);
  std::vector<Release> python_files(const std::string& name, bool fresh = false);
  // The release at a sighting's place.
  Release release_at(const Sighting& wanted);
  HeldArtifact download(const Release& release, Shelf& shelf);
  // Throws Problem unless the ecosystem has an upstream.
  const std::string& url_of(Ecosystem ecosystem) const;

 private:
  Release find_release(const Sighting& wanted, bool fresh);

  UpstreamOptions options_;
  RegistryConfig config_;
  HttpClient http_;
  Memo<HttpResponse> pages_;
};

// A sighting with only its place filled in. `item` is a version for npm, and a file's name for Python.
// Throws Problem 404 for a name that no registry could have.
Sighting sighting_at(Ecosystem ecosystem, const std::string& name, const std::string& item);
// Adds what the upstream says.
Sighting sighting_of(Ecosystem ecosystem, const std::string& name, const Release& release);

}  // namespace pkgward
