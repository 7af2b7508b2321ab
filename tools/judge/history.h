#pragma once

#include <chrono>
#include <optional>

#include "analyzer/support/terms.h"
#include "tools/registry/releases.h"

namespace pkgward {

std::optional<std::chrono::sys_days> day_of(std::string_view published);
// Whether the step from one version to the other may break callers, by semantic versioning.
bool is_major_step(std::string_view from, std::string_view to);
// A similarity score for two Python release files: a wheel pairs with a wheel, and best with one of the same tags.
int likeness(std::string_view filename, std::string_view other);

// A package's releases as its registry lists them, relative to one of them. Nothing here depends on today's date.
class History {
 public:
  // For Python, `filename` says which of the version's files is meant.
  History(Ecosystem ecosystem, std::vector<Release> releases, const std::string& version, const std::string& filename);

  const Release& own() const { return own_; }
  bool has_dates() const { return day_of(own_.published).has_value(); }
  // The releases that came out at least `gap` before this one, the nearest first, with one file for each version.
  // Without dates, all lower versions.
  std::vector<Release> earlier(std::chrono::days gap) const;
  std::optional<std::chrono::sys_days> first_day() const;
  // Warning signs in this release's metadata compared with an earlier one, as phrases that continue "it ...".
  std::vector<std::string> signs_since(const Release& old) const;

 private:
  bool ends_silence() const;

  Ecosystem ecosystem_;
  std::vector<Release> releases_;
  Release own_;
};

}  // namespace pkgward
