#include "tools/judge/history.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "analyzer/support/text.h"
#include "tools/base/version.h"
#include "tools/registry/python_files.h"

namespace pkgward {
namespace {

constexpr std::chrono::days kLongSilence{730};
constexpr std::chrono::days kBurst{2};

}  // namespace

std::optional<std::chrono::sys_days> day_of(std::string_view published) {
  static const RE2 form(R"(^(\d{4})-(\d\d)-(\d\d))");
  int year = 0;
  unsigned month = 0;
  unsigned day = 0;
  if (!RE2::PartialMatch(std::string(published), form, &year, &month, &day)) return std::nullopt;
  const auto date = std::chrono::year(year) / std::chrono::month(month) / std::chrono::day(day);
  return date.ok() ? std::optional<std::chrono::sys_days>(date) : std::nullopt;
}

bool is_major_step(std::string_view from, std::string_view to) { return major_of(from) != major_of(to); }

int likeness(std::string_view filename, std::string_view other) {
  if (is_wheel_name(filename) != is_wheel_name(other)) return 0;
  const std::vector<std::string_view> parts = split(filename, '-');
  const std::vector<std::string_view> others = split(other, '-');
  int alike = 1;
  // From the end: the platform counts most, then the ABI, then the Python.
  for (size_t i = 1; i <= 3 && i <= std::min(parts.size(), others.size()); ++i)
    alike += parts[parts.size() - i] == others[others.size() - i] ? 8 >> i : 0;
  return alike;
}

History::History(Ecosystem ecosystem, std::vector<Release> releases, const std::string& version,
                 const std::string& filename)
    : ecosystem_(ecosystem), releases_(std::move(releases)), own_{.version = version, .filename = filename} {
  const auto own = std::ranges::find_if(releases_, [&](const Release& release) {
    return ecosystem == Ecosystem::kNpm ? release.version == version : release.filename == filename;
  });
  if (own != releases_.end()) own_ = *own;
}

std::vector<Release> History::earlier(std::chrono::days gap) const {
  const auto own_day = day_of(own_.published);
  const auto is_early = [&](const std::string& version) {
    return ecosystem_ == Ecosystem::kNpm ? contains(version.substr(0, version.find('+')), "-")
                                         : is_python_prerelease(version);
  };
  const bool takes_early = is_early(own_.version);
  struct Ranked {
    std::pair<bool, bool> rank;  // it is a lower version; it is no pre-release, unless this one is
    const Release* release;
  };
  std::vector<Ranked> fitting;
  for (const Release& release : releases_) {
    const auto day = day_of(release.published);
    // A release may be yanked because it was hostile.
    if (release.yanked || (own_day && (!day || *day + gap > *own_day))) continue;
    const auto order = compare_versions(ecosystem_, release.version, own_.version);
    // An old Python release may gain a file, which is then compared with the other files of that version.
    const bool is_below = own_day && gap.count() > 0 ? std::is_lteq(order) : std::is_lt(order);
    if (is_below || (own_day && gap.count() > 0))
      fitting.push_back({{is_below, takes_early || !is_early(release.version)}, &release});
  }
  if (fitting.empty()) return {};
  const auto best = std::ranges::max(fitting, {}, &Ranked::rank).rank;
  std::erase_if(fitting, [&](const Ranked& one) { return one.rank != best; });
  std::ranges::stable_sort(fitting, [&](const Ranked& a, const Ranked& b) {
    const auto order = a.release->version == b.release->version
                           ? std::strong_ordering::equal
                           : compare_versions(ecosystem_, a.release->version, b.release->version);
    if (std::is_neq(order)) return best.first ? std::is_gt(order) : std::is_lt(order);
    return likeness(a.release->filename, own_.filename) > likeness(b.release->filename, own_.filename);
  });
  std::vector<Release> chosen;
  for (const Ranked& one : fitting) {
    if (chosen.empty() || chosen.back().version != one.release->version) chosen.push_back(*one.release);
  }
  return chosen;
}

std::optional<std::chrono::sys_days> History::first_day() const {
  std::optional<std::chrono::sys_days> first;
  for (const Release& release : releases_) {
    if (const auto day = day_of(release.published)) first = std::min(first.value_or(*day), *day);
  }
  return first;
}

// Whether this release is one of a burst after a long silence. Later releases are ignored, so the answer never changes.
bool History::ends_silence() const {
  const auto own_day = day_of(own_.published);
  if (!own_day) return false;
  std::set<std::string_view> burst = {own_.version};
  std::optional<std::chrono::sys_days> before;
  for (const Release& release : releases_) {
    const auto day = day_of(release.published);
    if (!day || release.published > own_.published) continue;
    if (*day + kBurst >= *own_day) {
      burst.insert(release.version);
    } else {
      before = std::max(before.value_or(*day), *day);
    }
  }
  return burst.size() > 1 && before && *before + kLongSilence <= *own_day;
}

std::vector<std::string> History::signs_since(const Release& old) const {
  std::vector<std::string> signs;
  if (old.has_provenance && !own_.has_provenance) signs.emplace_back("has lost its provenance");
  const bool has_published = std::ranges::any_of(releases_, [&](const Release& release) {
    return release.publisher == own_.publisher && release.published <= old.published && release.version != own_.version;
  });
  // A move to publishing from CI, with provenance, changes the publisher too.
  if (!own_.publisher.empty() && !old.publisher.empty() && !has_published && !own_.has_provenance)
    signs.push_back("has a new publisher, " + shortened(own_.publisher, 80));
  if (ends_silence()) signs.emplace_back("is one of a burst of releases after years of silence");
  return signs;
}

}  // namespace pkgward
