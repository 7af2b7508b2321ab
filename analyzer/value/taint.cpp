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

Taints::Ids& Taints::draft_of(std::span<const uint32_t> ids) {
  draft_.assign(ids.begin(), ids.end());
  return draft_;
}

Taint Taints::intern(Ids& ids) {
  if (!std::ranges::is_sorted(ids)) std::ranges::sort(ids);
  uint64_t hash = 0;
  for (const uint32_t id : ids) hash = mix_hash(hash, id);
  for (auto at = set_ids_.find(hash); at != set_ids_.end(); at = set_ids_.find(++hash)) {
    if (std::ranges::equal(sets_[at->second].ids, ids)) return at->second;
  }
  const auto taint = static_cast<Taint>(sets_.size());
  if (taint >> kTaintBits != 0) throw BudgetExceeded{"memory"};
  uint32_t* kept = std::pmr::polymorphic_allocator<uint32_t>(&set_contents_).allocate(ids.size());
  std::ranges::copy(ids, kept);
  Set& set = sets_.emplace_back(Set{{kept, ids.size()}});
  set.derived.fill(kUnset);
  uint64_t& families = families_.emplace_back();
  walks_.push_back(0);
  for (const uint32_t id : ids) {
    const Key& key = keys_[id];
    if (std::exchange(last_set_[key.label_number], taint) == taint) continue;
    families |= family_bits(key.label->name);
    set.kinds += mix_hash(0, std::bit_cast<uint64_t>(key.label));
  }
  return set_ids_[hash] = taint;
}

// One source that is read in two places is the same data. Two probes are two tests.
uint32_t Taints::first_twin(const Mark& mark, uint64_t hash) {
  for (auto at = twin_ids_.find(hash); at != twin_ids_.end(); at = twin_ids_.find(++hash)) {
    const Mark& other = marks_[at->second];
    if (mark.label == other.label && mark.decided == other.decided && mark.detail == other.detail &&
        (mark.site == other.site || !is_told_by_site(*mark.label)))
      return at->second;
  }
  return twin_ids_[hash] = keys_.size();
}

uint32_t Taints::intern_mark(Mark mark) {
  const uint64_t anywhere =
      mix_hash(mix_hash(std::bit_cast<uint64_t>(mark.label), keyed_hash(mark.detail)), mark.decided ? 1 : 0);
  const uint64_t here = mix_hash(anywhere, uint64_t{mark.site.source} << 32 | mark.site.offset);
  uint64_t hash = mix_hash(mix_hash(here, keyed_hash(mark.compared)), static_cast<uint64_t>(mark.certainty));
  for (auto at = mark_ids_.find(hash); at != mark_ids_.end(); at = mark_ids_.find(++hash)) {
    if (identity_of(marks_[at->second]) != identity_of(mark)) continue;
    keys_[at->second].time = std::max(keys_[at->second].time, mark.time);
    return at->second;
  }
  const Mark& kept = marks_.emplace_back(std::move(mark));
  const uint32_t label_number = label_numbers_.try_emplace(kept.label, label_numbers_.size()).first->second;
  last_set_.resize(label_numbers_.size());
  keys_.push_back({.label = kept.label,
                   .time = kept.time,
                   .label_number = label_number,
                   .twin = first_twin(kept, is_told_by_site(*kept.label) ? here : anywhere),
                   .compared = compared_numbers_.try_emplace(kept.compared, compared_numbers_.size()).first->second,
                   .certainty = kept.certainty,
                   .decided = kept.decided,
                   .stands_for_many = stands_for_many(kept),
                   .is_any_variable = kept.label->is(label::kHostVariable) && kept.detail == hole::kUnknown});
  return mark_ids_[hash] = marks_.size() - 1;
}

Mark Taints::mark_at(uint32_t id) const {
  Mark mark = marks_[id];
  mark.time = keys_[id].time;
  return mark;
}

Taint Taints::alone(uint32_t id) {
  if (keys_[id].alone == 0) keys_[id].alone = intern(draft_of({&id, 1}));
  return keys_[id].alone;
}

Taint Taints::mark(const Label* label, Site site, std::string_view detail, uint64_t time) {
  return alone(intern_mark({.label = label, .site = site, .detail = shortened(detail, kDetailBytes), .time = time}));
}

// A mark that is derived from another was last picked up no earlier than that one.
uint32_t Taints::renewed(uint32_t derived, uint32_t source) {
  keys_[derived].time = std::max(keys_[derived].time, keys_[source].time);
  return derived;
}

uint32_t Taints::changed(uint32_t id, uint32_t Key::*respect) {
  if (keys_[id].*respect == kUnset) {
    Mark mark = mark_at(id);
    if (respect == &Key::as_decided) mark.decided = true;
    if (respect == &Key::as_possible) mark.certainty = Certainty::kPossible;
    const uint32_t made = intern_mark(std::move(mark));
    keys_[id].*respect = made;
  }
  return renewed(keys_[id].*respect, id);
}

uint32_t Taints::with_compared(uint32_t id, std::string_view constants) {
  if (constants.empty() || marks_[id].compared.size() > kComparedBytes) return id;
  Mark mark = mark_at(id);
  for (const std::string_view constant : split(constants, '\n')) {
    if (constant.empty() || mark.compared.size() > kComparedBytes || contains(mark.compared, constant)) continue;
    if (mark.label->constants != nullptr && !mark.label->constants->matches(constant)) continue;
    mark.compared.append(mark.compared.empty() ? "" : "\n").append(shortened(constant, kComparedBytes));
  }
  return intern_mark(std::move(mark));
}

void Taints::add(Ids& ids, uint32_t id) {
  const Key key = keys_[id];
  uint64_t of_label = 0;
  for (uint32_t& held : ids) {
    of_label += keys_[held].label == key.label ? 1 : 0;
    if (keys_[held].twin != key.twin) continue;
    if (key.certainty < keys_[held].certainty) held = id;
    if (keys_[held].compared == key.compared || key.compared == 0) return;
    const auto join_constants = [&] { return with_compared(held, marks_[id].compared); };
    held = renewed(joined_constants_.get(uint64_t{held} << 32 | key.compared, join_constants), held);
    return;
  }
  const uint64_t room = key.label->is(label::kHostVariable) ? precision_.variable_marks : precision_.marks_of_label;
  if (of_label < room || key.is_any_variable) return ids.push_back(id);
  // The mark that says least makes room.
  const auto says_less = [&](uint32_t other) {
    const Key& kept = keys_[other];
    return kept.label == key.label && !kept.stands_for_many && !kept.is_any_variable &&
           (kept.certainty > key.certainty || (kept.compared == 0 && key.compared != 0));
  };
  const auto weaker = std::ranges::find_if(ids, says_less);
  const Mark& left_out = marks_[weaker != ids.end() ? std::exchange(*weaker, id) : id];
  const Mark& mark = marks_[id];
  if (key.label->controls || key.label->bookkeeping || (mark.detail.empty() && !key.label->is(label::kPicked))) return;
  const auto rest = std::ranges::find_if(
      ids, [&](uint32_t other) { return keys_[other].label == key.label && keys_[other].stands_for_many; });
  const std::string name = shared_name(left_out, rest != ids.end() ? marks_[*rest] : left_out);
  if (rest != ids.end() && marks_[*rest].detail == name) return;
  (rest != ids.end() ? *rest : ids.emplace_back()) = intern_mark(
      {.label = mark.label, .site = mark.site, .detail = name, .certainty = Certainty::kPossible, .time = key.time});
}

Taint Taints::merge_distinct(Taint a, Taint b) {
  if (a > b) std::swap(a, b);
  return merged_.get(uint64_t{a} << 32 | b, [&] {
    if (std::ranges::includes(sets_[b].ids, sets_[a].ids)) return b;
    if (std::ranges::includes(sets_[a].ids, sets_[b].ids)) return a;
    Ids& ids = draft_of(sets_[a].ids);
    std::span<const uint32_t> held = sets_[a].ids;
    for (const uint32_t id : sets_[b].ids) {
      while (!held.empty() && held.front() < id) held = held.subspan(1);
      if (held.empty() || held.front() != id) add(ids, id);
    }
    return intern(ids);
  });
}

Taint Taints::derive_first(Taint taint, Derived which) {
  if (which == kBlended) {
    const bool is_mixed = has(taint, label::kCaller) || has(taint, label::kApproximated) || has(taint, label::kRandom);
    const Taint blended = is_mixed ? without(taint, label::kProbe) : taint;
    return sets_[taint].derived[which] = blended;
  }
  Ids& ids = draft_of({});
  for (const uint32_t id : sets_[taint].ids) {
    const Label& label = *keys_[id].label;
    const bool is_data = !label.controls && !label.bookkeeping;
    if (which == kDecided && label.controls) {
      if (label.needs_constant && keys_[id].compared == 0) continue;
      add(ids, changed(id, &Key::as_decided));
    } else if (which == kPossible && (is_data || label.is(label::kRequest) || label.is(label::kLostText))) {
      ids.push_back(changed(id, &Key::as_possible));
    } else if ((which == kPossible && !label.is(label::kProbe) && !label.is(label::kRelayed)) ||
               (which == kControls && label.controls) ||
               (which == kUndecided && !(keys_[id].decided && label.is(label::kProbe))) ||
               (which == kDecisions && keys_[id].decided && label.is(label::kProbe)) ||
               (which == kTelling && keys_[id].decided && label.is(label::kProbe) && !label.everyday) ||
               (which == kProven && keys_[id].certainty == Certainty::kProven) || (which == kData && is_data) ||
               (which == kSecrets && (label.is("credential") || label.is(label::kEnvironment))) ||
               (which == kSources && !label.bookkeeping && !keys_[id].decided)) {
      ids.push_back(id);
    }
  }
  const Taint derived = intern(ids);
  return sets_[taint].derived[which] = derived;
}

Taint Taints::compared(Taint taint, std::string_view constants) {
  if (constants.empty() || controls(sources(taint)) == 0) return decided(taint);
  Ids& ids = draft_of(sets_[taint].ids);
  for (uint32_t& id : ids) {
    if (keys_[id].label->controls && !keys_[id].decided) id = with_compared(id, constants);
  }
  return decided(intern(ids));
}

bool Taints::has_below(Taint taint, std::string_view prefix) const {
  return std::ranges::any_of(sets_[taint].ids, [&](uint32_t id) { return keys_[id].label->is(prefix); });
}

Taint Taints::filter(Taint taint, std::string_view prefix, bool keep) {
  return filtered_.get(mix_hash(keyed_hash(prefix), uint64_t{taint} * 2 + (keep ? 1 : 0)), [&] {
    Ids& ids = draft_of(sets_[taint].ids);
    std::erase_if(ids, [&](uint32_t id) { return keys_[id].label->is(prefix) != keep; });
    return intern(ids);
  });
}

Taint Taints::minus(Taint taint, Taint other) {
  if (taint == 0 || other == 0) return taint;
  return subtracted_.get(uint64_t{taint} << 32 | other, [&] {
    Ids& ids = draft_of(sets_[taint].ids);
    std::erase_if(ids, [&](uint32_t id) {
      return std::ranges::any_of(sets_[other].ids, [&](uint32_t taken) { return keys_[id].twin == keys_[taken].twin; });
    });
    return intern(ids);
  });
}

Taint Taints::relabel(Taint taint, std::string_view prefix, const Label* label) {
  if (!has(taint, prefix)) return taint;
  Taint relabelled = without(taint, prefix);
  for (Mark& mark : marks(only(taint, prefix))) {
    mark.label = label;
    relabelled = merge(relabelled, alone(intern_mark(std::move(mark))));
  }
  return relabelled;
}

std::vector<Mark> Taints::marks(Taint taint) const {
  std::vector<Mark> marks;
  marks.reserve(sets_[taint].ids.size());
  for (const uint32_t id : sets_[taint].ids) marks.push_back(mark_at(id));
  return marks;
}

}  // namespace pkgward
