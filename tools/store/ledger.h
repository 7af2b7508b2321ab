#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/store/store.h"

namespace pkgward {

// A person's word on a digest.
struct Decision {
  bool approves = false;
  std::string reason;
  std::string author;
  std::string time;

  std::string_view action() const { return approves ? "approve" : "deny"; }
};

// An artifact that the mirror was asked about, and what it answered last.
struct Sighting {
  std::string place;                   // "npm/NAME/VERSION", "pypi/NAME/FILE", or "sha256/DIGEST" for the API
  std::optional<Ecosystem> ecosystem;  // of the upstream; the API has none
  std::string name;
  std::string version;
  std::string filename;
  std::string published;
  std::string claim;  // stands for all that the upstream said of the artifact
  VerdictKey key;
  bool admitted = false;
  std::optional<Decision> decision;  // read with it, and not written by record()
};

// The mirror's part of a store. Every method throws Error if the database fails.
class Ledger {
 public:
  explicit Ledger(Store& store) : database_(store.database()) {}

  void record(const Sighting& sighting);
  void forget(const std::string& place);
  std::optional<Sighting> at(const std::string& place);
  // The first, so that publishing the same bytes under another name changes nothing.
  std::optional<Sighting> first_with(const std::string& sha256);
  std::vector<Sighting> of_package(Ecosystem ecosystem, const std::string& name);
  // These two are in the order of their places, and start behind `after`.
  std::vector<Sighting> admitted(const std::string& after, size_t most);
  std::vector<Sighting> refused_and_undecided(const std::string& after, size_t most);

  // Replaces an earlier one. It is on disk when this returns.
  void decide(const std::string& sha256, const Decision& decision);
  std::optional<Decision> decision_on(const std::string& sha256);

 private:
  Database& database_;
};

}  // namespace pkgward
