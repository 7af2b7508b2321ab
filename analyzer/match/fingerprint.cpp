#include "analyzer/match/fingerprint.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/digest.h"

namespace pkgward {
namespace {

constexpr size_t kFingerprintDigits = 16;

std::string spelling_of(const Mark& mark) { return mark.label->name + " " + mark.detail; }

// The spelling in waivers of earlier releases: host files and keychain entries have no name, and picked variables are
// the whole environment.
std::string coarse_spelling_of(const Mark& mark) {
  if (mark.label->is(label::kPicked)) return fmt::format("{} ", label::kEnvironment);
  const bool had_no_name = mark.label->is(label::kHostFile) || mark.label->is("credential.keychain");
  return fmt::format("{} {}", label::as_stored(mark.label->name), had_no_name ? "" : mark.detail);
}

// `project` is how the user's project is spelled in paths.
std::string fingerprint_of(const Finding& finding, const Fact& fact, Phase phase, const std::vector<const Mark*>& marks,
                           std::string (*spell)(const Mark&) = spelling_of, std::string_view project = hole::kProject) {
  std::set<std::string> parts;
  const auto add = [&](const std::string& part) { parts.insert(replace_all(part, hole::kProject, project)); };
  for (const Mark* mark : marks) add(spell(*mark));
  for (const Role& role : fact.roles) {
    if (&role == fact.roles.data() || role.name == "detail") std::ranges::for_each(role.texts, add);
  }
  return sha256_hex(fmt::format("{}\n{}\n{}\n{}", finding.rule, name_of(phase), finding.file, join(parts, "\n")))
      .substr(0, kFingerprintDigits);
}

// The hit's evidence without its marks below `prefix`. With `adds`, all such marks of the fact's roles, except the
// guard's, are put in their place.
std::vector<const Mark*> varied(const Hit& hit, std::string_view prefix, bool adds) {
  std::vector<const Mark*> marks = hit.evidence.marks;
  std::erase_if(marks, [&](const Mark* mark) { return mark->label->is(prefix); });
  for (const Role& role : adds ? std::span(hit.fact->roles) : std::span<const Role>()) {
    for (const Mark& mark : role.marks) {
      if (role.name != kGuardRole && mark.label->is(prefix)) marks.push_back(&mark);
    }
  }
  return marks;
}

}  // namespace

// The aliases keep waivers of earlier releases working. Those may differ in whether concealment counts as evidence, may
// have a module's top level in the phase `call`, and may have an unknown folder where called code uses a relative path.
void set_fingerprint(Finding& finding, const Hit& hit) {
  const Fact& fact = *hit.fact;
  finding.fingerprint = fingerprint_of(finding, fact, fact.phase, hit.evidence.marks);
  if (finding.verdict < Verdict::kReview) return;
  const bool was_called = fact.phase == Phase::kImport && !fact.path.empty() && fact.path[0].is_secondary;
  const bool is_about_concealment = finding.category == "obfuscation" || finding.category == "coverage";
  std::vector<std::vector<const Mark*>> readings = {hit.evidence.marks, varied(hit, label::kConcealed, true)};
  if (!is_about_concealment) readings.push_back(varied(hit, label::kConcealed, false));
  // The path already says whose files are changed.
  if (finding.category == "tampering" && fact.kind.starts_with("file.")) {
    std::erase_if(readings.emplace_back(hit.evidence.marks),
                  [](const Mark* mark) { return mark->label->is("host.listed") || mark->label->is("personal.files"); });
  }
  const auto add_alias = [&](std::string alias) {
    if (alias != finding.fingerprint && std::ranges::count(finding.aliases, alias) == 0)
      finding.aliases.push_back(std::move(alias));
  };
  for (const Phase phase : {fact.phase, was_called ? Phase::kCall : fact.phase}) {
    for (const std::vector<const Mark*>& marks : readings) {
      for (const auto spell : {spelling_of, coarse_spelling_of}) {
        add_alias(fingerprint_of(finding, fact, phase, marks, spell));
        if (!runs_by_itself(phase)) add_alias(fingerprint_of(finding, fact, phase, marks, spell, hole::kUnknown));
      }
    }
  }
}

void separate_fingerprints(std::vector<Finding>& findings) {
  std::map<std::string, std::vector<Finding*>> sharing;
  for (Finding& finding : findings) sharing[finding.fingerprint].push_back(&finding);
  for (auto& [shared, group] : sharing) {
    std::ranges::stable_sort(group, {},
                             [](const Finding* finding) { return std::pair(finding->line, finding->column); });
    for (size_t i = 0; i < group.size() && group.size() > 1; ++i) {
      group[i]->fingerprint = sha256_hex(fmt::format("{} {}", shared, i)).substr(0, kFingerprintDigits);
      group[i]->aliases.push_back(shared);
    }
  }
}

}  // namespace pkgward
