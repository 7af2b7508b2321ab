#include "tools/base/version.h"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <tuple>

#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr int64_t kNoPart = -1;
constexpr int64_t kFinalPart = INT64_MAX;

int64_t version_number(std::string_view digits) {
  int64_t number = 0;
  const bool huge = std::from_chars(digits.begin(), digits.end(), number).ec == std::errc::result_out_of_range;
  return huge ? kFinalPart - 1 : number;
}

std::vector<int64_t> dotted_numbers(std::string_view text) {
  std::vector<int64_t> numbers;
  for (const std::string_view part : split(text, '.')) numbers.push_back(version_number(part));
  return numbers;
}

struct PythonVersion {
  explicit PythonVersion(std::string_view text) : written(lowercase(trim(text))) {
    static const RE2 form(R"(v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(alpha|a|beta|b|rc|c|preview|pre)[-_.]?(\d*))?)"
                          R"((-\d+|[-_.]?(?:post|rev|r)[-_.]?\d*)?([-_.]?dev[-_.]?\d*)?(?:\+([a-z0-9._-]+))?)");
    std::string epoch_text, release_text, stage_text, stage_number, post_text, dev_text;
    valid = RE2::FullMatch(written, form, &epoch_text, &release_text, &stage_text, &stage_number, &post_text, &dev_text,
                           &local);
    if (!valid) return;
    const auto final_number = [](std::string_view part) {
      return version_number(part.substr(part.find_last_not_of("0123456789") + 1));
    };
    epoch = version_number(epoch_text);
    release = significant = dotted_numbers(release_text);
    while (!significant.empty() && significant.back() == 0) significant.pop_back();
    if (!post_text.empty()) post = final_number(post_text);
    if (!dev_text.empty()) dev = final_number(dev_text);
    if (!stage_text.empty()) {
      stage = {std::min<int64_t>(stage_text[0], 'c'), version_number(stage_number)};
    } else if (post == kNoPart && dev != kFinalPart) {
      stage = {kNoPart, 0};
    }
  }

  auto public_key() const { return std::tie(valid, epoch, significant, stage, post, dev); }
  bool is_prerelease() const { return stage.first != kFinalPart || dev != kFinalPart; }
  bool starts_like(const PythonVersion& other, size_t parts) const {
    for (size_t i = 0; i < parts; ++i) {
      if ((i < release.size() ? release[i] : 0) != other.release[i]) return false;
    }
    return epoch == other.epoch;
  }

  std::string written;
  bool valid = false;
  int64_t epoch = 0;
  std::vector<int64_t> release;
  std::vector<int64_t> significant;  // without trailing zeros
  std::pair<int64_t, int64_t> stage{kFinalPart, 0};
  int64_t post = kNoPart;
  int64_t dev = kFinalPart;
  std::string local;
};

bool meets_clause(const PythonVersion& version, std::string_view clause) {
  const std::string_view sign = clause.substr(0, clause.find_first_not_of("<>=!~"));
  const bool wildcard = clause.ends_with(".*");
  const PythonVersion bound(clause.substr(sign.size(), clause.size() - sign.size() - (wildcard ? 2 : 0)));
  if (sign == "===" || !version.valid || !bound.valid)
    return sign.starts_with("==") && version.written == bound.written;
  const auto order = version.public_key() <=> bound.public_key();
  const bool same_release = version.epoch == bound.epoch && version.significant == bound.significant;
  const bool equal = wildcard ? version.starts_like(bound, bound.release.size())
                              : std::is_eq(order) && (bound.local.empty() || bound.local == version.local);
  if (sign == "==") return equal;
  if (sign == "!=") return !equal;
  if (sign == "<=") return std::is_lteq(order);
  if (sign == ">=") return std::is_gteq(order);
  if (sign == "<") return std::is_lt(order) && !(same_release && version.is_prerelease() && !bound.is_prerelease());
  if (sign == ">") return std::is_gt(order) && !(same_release && version.post != kNoPart && bound.post == kNoPart);
  return sign == "~=" && std::is_gteq(order) && version.starts_like(bound, bound.release.size() - 1);
}

auto semantic_key(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("v= "), text.size()));
  text = text.substr(0, text.find('+'));
  const size_t dash = text.find('-');
  std::vector<int64_t> release = dotted_numbers(text.substr(0, dash));
  release.resize(3);
  // Numbers sort before words.
  std::vector<std::pair<int64_t, std::string_view>> prerelease;
  if (dash != std::string_view::npos) {
    for (const std::string_view part : split(text.substr(dash + 1), '.')) {
      const bool numeric = part.find_first_not_of("0123456789") == std::string_view::npos;
      prerelease.emplace_back(numeric ? version_number(part) : kFinalPart, part);
    }
  }
  return std::tuple(release, prerelease.empty(), prerelease);
}

}  // namespace

std::strong_ordering compare_versions(Ecosystem ecosystem, std::string_view a, std::string_view b) {
  if (ecosystem == Ecosystem::kNpm) return semantic_key(a) <=> semantic_key(b);
  const PythonVersion first(a);
  const PythonVersion second(b);
  if (!first.valid && !second.valid) return first.written <=> second.written;
  const auto order = first.public_key() <=> second.public_key();
  return std::is_eq(order) ? first.local <=> second.local : order;
}

std::string_view major_of(std::string_view version) {
  return version.substr(0, version.find('.', version.starts_with("0.") ? 2 : 0));
}

bool python_version_matches(std::string_view version, std::string_view specifier) {
  const PythonVersion parsed(version);
  return std::ranges::all_of(split(specifier, ','), [&](std::string_view clause) {
    return trim(clause).empty() || meets_clause(parsed, trim(clause));
  });
}

bool is_python_version(std::string_view text) { return PythonVersion(text).valid; }

bool is_python_specifier(std::string_view text) {
  static const RE2 form(R"(\s*(===?|[<>!~]=|[<>])\s*(\S+?)(\.\*)?\s*)");
  return std::ranges::all_of(split(text, ','), [](std::string_view clause) {
    std::string sign, version, wildcard;
    if (!RE2::FullMatch(std::string(clause), form, &sign, &version, &wildcard)) return false;
    if (sign == "===") return true;
    return is_python_version(version) && (wildcard.empty() || sign == "==" || sign == "!=") &&
           (sign != "~=" || contains(version, "."));
  });
}

bool is_python_prerelease(std::string_view version) { return PythonVersion(version).is_prerelease(); }

}  // namespace pkgward
