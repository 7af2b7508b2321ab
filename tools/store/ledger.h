#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/store/store.h"

namespace pkgward {

// A person's approval or denial of one digest.
struct Decision {
  bool approves = false;
  std::string reason;
  std::string author;
  std::string time;
  std::string expires;    // YYYY-MM-DD, the last day on which it holds; empty for never
  std::string package;    // "npm:name"; empty while the bytes are unknown
  std::string version;    // of that package
  std::string behaviour;  // lets an approval carry over to a version that behaves the same
  std::string sha256;

  std::string_view action() const { return approves ? "approve" : "deny"; }
  bool holds_on(std::string_view day) const { return expires.empty() || expires >= day; }
};

// An artifact's rank in the review queue before any decision, and the key by which an approval carries over to it.
struct Hold {
  int risk = -1;        // orders the queue; negative if it passes
  std::string package;  // these two are as in a Decision that would carry over to it
  std::string behaviour;

  bool operator==(const Hold&) const = default;
};

// An artifact that the mirror was asked about, and what it answered last.
struct Sighting {
  std::string place;                   // "npm/NAME/VERSION", "pypi/NAME/FILE", or "sha256/DIGEST" for the API
  std::optional<Ecosystem> ecosystem;  // of the upstream; the API has none
  std::string name;
  std::string version;
  std::string filename;
  std::string published;
  std::string claim;  // a digest of the hashes and manifest that the upstream listed
  VerdictKey key;
  bool admitted = false;
  Hold hold;
  bool asked = true;                 // false if the mirror only scanned it as a fallback version
  std::string refusal;               // the reason that clients were given
  std::string error;                 // why the key's engine could not read it
  std::optional<Decision> decision;  // read with it, and not written by record(); it may have expired
};

// The mirror's part of a store. Every method throws Error if the database fails.
class Ledger {
 public:
  explicit Ledger(Store& store) : database_(store.database()) {}

  void record(const Sighting& sighting);
  void forget(const std::string& place);
  std::optional<Sighting> at(const std::string& place);
  // The earliest sighting of these bytes, so that publishing them under another name changes nothing.
  std::optional<Sighting> first_with(const std::string& sha256);
  std::vector<Sighting> all_with(const std::string& sha256);
  std::vector<Sighting> of_package(Ecosystem ecosystem, const std::string& name);
  // Sorted by place. `after` is the last place of the previous page.
  std::vector<Sighting> admitted(const std::string& after, size_t most);

  // Replaces an earlier one. It is on disk when this returns.
  void decide(const Decision& decision);
  void withdraw(const std::string& sha256);
  // Gives a package and a version to a decision that has none.
  void name_decision(const std::string& sha256, const std::string& package, const std::string& version);
  std::vector<std::string> digests_of_nameless_decisions();
  std::optional<Decision> decision_on(const std::string& sha256);
  // The newest first. `after` is the last decision of the previous page. Unless `package` is empty, only those on one
  // of the two packages.
  std::vector<Decision> decisions(const std::string& package, const std::string& other_package, const Decision& after,
                                  size_t most);
  // An approval that holds on `day` and carries over to the hold.
  std::optional<Decision> approval_like(const Hold& hold, const std::string& day);

 private:
  Database& database_;
};

}  // namespace pkgward
