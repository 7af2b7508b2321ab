#include "analyzer/value/taint.h"

#include <algorithm>
#include <bit>
#include <tuple>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/symbol.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kDetailBytes = 300;
constexpr size_t kComparedBytes = 600;

auto identity_of(const Mark& mark) {
  return std::tie(mark.label, mark.site, mark.detail, mark.compared, mark.certainty, mark.decided);
}

bool is_told_by_site(const Label& label) {
  return label.controls || label.is(label::kApproximated) || label.is(label::kPicked);
}

// The name of a mark that stands for these two. Variables keep a first word that they share, as in "DEMO_". Without
// one they start with a blank, so that they are not taken for a variable whose name the user picks.
std::string shared_name(const Mark& one, const Mark& other) {
  if (!one.label->is(label::kHostVariable) && !one.label->is("credential.variable")) return std::string(hole::kUnknown);
  const std::string start = one.detail.substr(0, one.detail.find('_') + 1);
  const bool is_shared = !start.empty() && other.detail.starts_with(start) && !hole::is_in(start);
  return (is_shared ? start : one.label->is(label::kHostVariable) ? " " : "") + std::string(hole::kUnknown);
}

// It is all that is left of the marks that a set had no room for.
bool stands_for_many(const Mark& mark) {
  return mark.detail.ends_with(hole::kUnknown) && mark.detail == shared_name(mark, mark);
}

}  // namespace

Taint Taints::intern(Ids ids) {
  std::ranges::sort(ids);
  uint64_t hash = 0;
  for (const uint32_t id : ids) hash = mix_hash(hash, id);
  for (auto at = set_ids_.find(hash); at != set_ids_.end(); at = set_ids_.find(++hash)) {
    if (sets_[at->second].ids == ids) return at->second;
  }
  Set set{.ids = std::move(ids)};
  set.derived.fill(kUnset);
  uint64_t& families = families_.emplace_back();
  walks_.push_back(0);
  for (auto id = set.ids.begin(); id != set.ids.end(); ++id) {
    const Label* label = keys_[*id].label;
    families |= family_bits(label->name);
    if (std::none_of(set.ids.begin(), id, [&](uint32_t other) { return keys_[other].label == label; }))
      set.kinds += mix_hash(0, std::bit_cast<uint64_t>(label));
  }
  sets_.push_back(std::move(set));
  return set_ids_[hash] = sets_.size() - 1;
}

uint32_t Taints::intern_mark(Mark mark) {
  const uint64_t anywhere =
      mix_hash(mix_hash(std::bit_cast<uint64_t>(mark.label), TextHash()(mark.detail)), mark.decided ? 1 : 0);
  const uint64_t here = mix_hash(anywhere, uint64_t{mark.site.source} << 32 | mark.site.offset);
  uint64_t hash = mix_hash(mix_hash(here, TextHash()(mark.compared)), static_cast<uint64_t>(mark.certainty));
  for (auto at = mark_ids_.find(hash); at != mark_ids_.end(); at = mark_ids_.find(++hash)) {
    Mark& known = marks_[at->second];
    if (identity_of(known) != identity_of(mark)) continue;
    known.time = std::max(known.time, mark.time);
    return at->second;
  }
  keys_.push_back({mark.label, is_told_by_site(*mark.label) ? here : anywhere});
  marks_.push_back(std::move(mark));
  return mark_ids_[hash] = marks_.size() - 1;
}

Taint Taints::mark(const Label* label, Site site, std::string_view detail, uint64_t time) {
  const uint32_t id =
      intern_mark({.label = label, .site = site, .detail = shortened(detail, kDetailBytes), .time = time});
  if (keys_[id].alone == 0) keys_[id].alone = intern({id});
  return keys_[id].alone;
}

uint32_t Taints::with_compared(uint32_t id, std::string_view constants) {
  if (constants.empty() || marks_[id].compared.size() > kComparedBytes) return id;
  Mark mark = marks_[id];
  for (const std::string_view constant : split(constants, '\n')) {
    if (constant.empty() || mark.compared.size() > kComparedBytes || contains(mark.compared, constant)) continue;
    if (mark.label->constants != nullptr && !mark.label->constants->matches(constant)) continue;
    mark.compared.append(mark.compared.empty() ? "" : "\n").append(shortened(constant, kComparedBytes));
  }
  return intern_mark(std::move(mark));
}

// One source that is read in two places is the same data. Two probes are two tests.
bool Taints::are_twins(uint32_t a, uint32_t b) const {
  if (keys_[a].twin_hash != keys_[b].twin_hash) return false;
  const Mark& one = marks_[a];
  const Mark& other = marks_[b];
  if (one.label != other.label || one.decided != other.decided || one.detail != other.detail) return false;
  return one.site == other.site || !is_told_by_site(*one.label);
}

void Taints::add(Ids& ids, uint32_t id) {
  const Mark& mark = marks_[id];
  if (const auto twin = std::ranges::find_if(ids, [&](uint32_t other) { return are_twins(id, other); });
      twin != ids.end()) {
    if (mark.certainty < marks_[*twin].certainty) *twin = id;
    if (*twin != id && marks_[*twin].compared != mark.compared) *twin = with_compared(*twin, mark.compared);
    return;
  }
  const auto same_label = [&](uint32_t other) { return keys_[other].label == mark.label; };
  const uint64_t room = mark.label->is(label::kHostVariable) ? precision_.variable_marks : precision_.marks_of_label;
  if (static_cast<uint64_t>(std::ranges::count_if(ids, same_label)) < room) return ids.push_back(id);
  // The mark that says least makes room.
  const auto says_less = [&](uint32_t other) {
    const Mark& kept = marks_[other];
    return same_label(other) && !stands_for_many(kept) &&
           (kept.certainty > mark.certainty || (kept.compared.empty() && !mark.compared.empty()));
  };
  const auto weaker = std::ranges::find_if(ids, says_less);
  const Mark& left_out = marks_[weaker != ids.end() ? std::exchange(*weaker, id) : id];
  if (mark.label->controls || mark.label->bookkeeping || (mark.detail.empty() && !mark.label->is(label::kPicked)))
    return;
  const auto rest =
      std::ranges::find_if(ids, [&](uint32_t other) { return same_label(other) && stands_for_many(marks_[other]); });
  const std::string name = shared_name(left_out, rest != ids.end() ? marks_[*rest] : left_out);
  if (rest != ids.end() && marks_[*rest].detail == name) return;
  (rest != ids.end() ? *rest : ids.emplace_back()) = intern_mark(
      {.label = mark.label, .site = mark.site, .detail = name, .certainty = Certainty::kPossible, .time = mark.time});
}

Taint Taints::merge_distinct(Taint a, Taint b) {
  if (a > b) std::swap(a, b);
  return merged_.get(uint64_t{a} << 32 | b, [&] {
    if (std::ranges::includes(sets_[b].ids, sets_[a].ids)) return b;
    if (std::ranges::includes(sets_[a].ids, sets_[b].ids)) return a;
    Ids ids = sets_[a].ids;
    for (const uint32_t id : sets_[b].ids) {
      if (!std::ranges::binary_search(sets_[a].ids, id)) add(ids, id);
    }
    return intern(std::move(ids));
  });
}

Taint Taints::derive_first(Taint taint, Derived which) {
  if (which == kBlended) {
    const bool is_mixed = has(taint, label::kCaller) || has(taint, label::kApproximated) || has(taint, label::kRandom);
    const Taint blended = is_mixed ? without(taint, label::kProbe) : taint;
    return sets_[taint].derived[which] = blended;
  }
  Ids ids;
  for (const uint32_t id : sets_[taint].ids) {
    const Label& label = *keys_[id].label;
    const bool is_data = !label.controls && !label.bookkeeping;
    if (which == kDecided && label.controls) {
      if (label.needs_constant && marks_[id].compared.empty()) continue;
      Mark mark = marks_[id];
      mark.decided = true;
      add(ids, intern_mark(std::move(mark)));
    } else if (which == kPossible && (is_data || label.is(label::kRequest) || label.is(label::kLostText))) {
      Mark mark = marks_[id];
      mark.certainty = Certainty::kPossible;
      ids.push_back(intern_mark(std::move(mark)));
    } else if ((which == kPossible && !label.is(label::kProbe)) || (which == kControls && label.controls) ||
               (which == kUndecided && !(marks_[id].decided && label.is(label::kProbe))) ||
               (which == kDecisions && marks_[id].decided && label.is(label::kProbe)) ||
               (which == kTelling && marks_[id].decided && label.is(label::kProbe) && !label.everyday) ||
               (which == kProven && marks_[id].certainty == Certainty::kProven) || (which == kData && is_data) ||
               (which == kSecrets && (label.is("credential") || label.is(label::kEnvironment))) ||
               (which == kSources && !label.bookkeeping && !marks_[id].decided)) {
      ids.push_back(id);
    }
  }
  const Taint derived = intern(std::move(ids));
  return sets_[taint].derived[which] = derived;
}

Taint Taints::compared(Taint taint, std::string_view constants) {
  if (constants.empty() || controls(sources(taint)) == 0) return decided(taint);
  Ids ids = sets_[taint].ids;
  for (uint32_t& id : ids) {
    if (keys_[id].label->controls && !marks_[id].decided) id = with_compared(id, constants);
  }
  return decided(intern(std::move(ids)));
}

bool Taints::has_below(Taint taint, std::string_view prefix) const {
  return std::ranges::any_of(sets_[taint].ids, [&](uint32_t id) { return keys_[id].label->is(prefix); });
}

Taint Taints::filter(Taint taint, std::string_view prefix, bool keep) {
  return filtered_.get(mix_hash(TextHash()(prefix), uint64_t{taint} * 2 + (keep ? 1 : 0)), [&] {
    Ids ids = sets_[taint].ids;
    std::erase_if(ids, [&](uint32_t id) { return keys_[id].label->is(prefix) != keep; });
    return intern(std::move(ids));
  });
}

Taint Taints::minus(Taint taint, Taint other) {
  if (taint == 0 || other == 0) return taint;
  return subtracted_.get(uint64_t{taint} << 32 | other, [&] {
    Ids ids = sets_[taint].ids;
    std::erase_if(ids, [&](uint32_t id) {
      return std::ranges::any_of(sets_[other].ids, [&](uint32_t taken) { return are_twins(id, taken); });
    });
    return intern(std::move(ids));
  });
}

Taint Taints::relabel(Taint taint, std::string_view prefix, const Label* label) {
  if (!has(taint, prefix)) return taint;
  Taint changed = without(taint, prefix);
  for (Mark& mark : marks(only(taint, prefix))) {
    mark.label = label;
    changed = merge(changed, intern({intern_mark(std::move(mark))}));
  }
  return changed;
}

std::vector<Mark> Taints::marks(Taint taint) const {
  std::vector<Mark> marks;
  marks.reserve(sets_[taint].ids.size());
  for (const uint32_t id : sets_[taint].ids) marks.push_back(marks_[id]);
  return marks;
}

}  // namespace pkgward
