#pragma once

// Phrases that several formats share. They hold package text, and are not escaped.

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/verdict/package_report.h"

namespace pkgward {

// "name@version" or "name==version"; the input when the package could not be read.
std::string title_of(const PackageReport& report);
// The package's URL, as the purl specification spells it.
std::string purl_of(const PackageReport& report);
// What the verdict means for this package, as a phrase.
std::string_view meaning_of(const PackageReport& report);
// The one thing to know about a package: its error, or its gravest finding that is not waived.
std::string headline_of(const PackageReport& report);
// "at install", "on import", ...
std::string_view when(Phase phase);
// Code that is only guessed to run in its phase may wait for a caller.
std::string_view when(const Finding& finding);
// "1 package", "2 packages".
std::string counted(size_t count, std::string_view noun);
// At most `most` items, then "and 3 more".
std::string listed(const std::vector<std::string>& items, size_t most);
// "a, b and c".
std::string in_words(const std::vector<std::string>& phrases);
// "postinstall runs node setup.js".
std::string phrase_of(const Entry& entry);
// A phrase that continues "it ...": "runs node-gyp rebuild".
std::string phrase_of(const Behaviour& behaviour);
// Who brings the package into the lock file: "required by a@1 > b@2". Empty if that is not known.
std::string route_of(const Origin& origin);
// The headline, or for an update that passes, what it brings.
std::string summary_of(const PackageReport& report);
// Whether a report of many packages should show this one whole.
bool deserves_detail(const PackageReport& report, Verdict fail_on);
// Whether a reader of a short report should see the finding's trace.
bool is_notable(const Finding& finding);

struct NamedList {
  std::string_view name;
  const std::vector<std::string>* items;
};
// The parts that are not empty.
std::vector<NamedList> rows_of(const Needs& needs);

class Tally {
 public:
  void add(Verdict verdict) { ++counts_[static_cast<size_t>(verdict)]; }
  size_t of(Verdict verdict) const { return counts_[static_cast<size_t>(verdict)]; }
  size_t at_least(Verdict verdict) const;
  size_t total() const { return at_least(Verdict::kAllow); }
  // The verdicts that were given, gravest first.
  std::vector<Verdict> verdicts() const;

 private:
  std::array<size_t, kTermNames<Verdict>.size()> counts_{};
};

}  // namespace pkgward
