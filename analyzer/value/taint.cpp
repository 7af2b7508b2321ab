#include "analyzer/value/taint.h"

#include <algorithm>
#include <set>

#include "analyzer/support/symbol.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kMarksOfOneLabel = 4;
constexpr size_t kDetailBytes = 300;
constexpr size_t kComparedBytes = 600;

}  // namespace

Taint Taints::intern(Set set) {
  std::ranges::sort(set);
  const auto [entry, is_new] = set_ids_.try_emplace(std::move(set), sets_.size());
  if (is_new) sets_.push_back(&entry->first);
  return entry->second;
}

uint32_t Taints::intern_mark(Mark mark) {
  const auto found = mark_ids_.find({mark.label, mark.site, mark.detail, mark.compared, mark.guesses});
  if (found != mark_ids_.end()) return found->second;
  const Mark& kept = marks_.emplace_back(std::move(mark));
  return mark_ids_[{kept.label, kept.site, kept.detail, kept.compared, kept.guesses}] =
             static_cast<uint32_t>(marks_.size() - 1);
}

Taint Taints::mark(const Label* label, Site site, std::string_view detail) {
  return intern({intern_mark({label, site, shortened(detail, kDetailBytes)})});
}

uint32_t Taints::with_compared(uint32_t id, std::string_view constants) {
  if (constants.empty() || marks_[id].compared.size() > kComparedBytes) return id;
  Mark mark = marks_[id];
  for (const std::string_view constant : split(constants, '\n')) {
    if (constant.empty() || mark.compared.size() > kComparedBytes || contains(mark.compared, constant)) continue;
    mark.compared.append(mark.compared.empty() ? "" : "\n").append(shortened(constant, kComparedBytes));
  }
  return intern_mark(std::move(mark));
}

Taint Taints::merge_distinct(Taint a, Taint b) {
  if (a > b) std::swap(a, b);
  const uint64_t pair = uint64_t{a} << 32 | b;
  if (const auto known = merged_.find(pair); known != merged_.end()) return known->second;
  Set set = *sets_[a];
  for (const uint32_t id : *sets_[b]) {
    const Mark& mark = marks_[id];
    const auto twin = std::ranges::find_if(set, [&](uint32_t other) {
      return marks_[other].label == mark.label && marks_[other].site == mark.site &&
             marks_[other].detail == mark.detail;
    });
    const auto same_label = [&](uint32_t other) { return marks_[other].label == mark.label; };
    if (twin != set.end()) {
      if (marks_[*twin].guesses > mark.guesses) *twin = id;
      if (*twin == id || mark.compared.empty()) continue;
      const auto [both, is_first] = merged_marks_.try_emplace(uint64_t{*twin} << 32 | id);
      if (is_first) both.value() = with_compared(*twin, mark.compared);
      *twin = both->second;
    } else if (static_cast<size_t>(std::ranges::count_if(set, same_label)) < kMarksOfOneLabel) {
      set.push_back(id);
    } else {
      const auto fainter = [&](uint32_t other) { return same_label(other) && marks_[other].guesses > mark.guesses; };
      if (const auto replaced = std::ranges::find_if(set, fainter); replaced != set.end()) *replaced = id;
    }
  }
  const Taint merged = intern(std::move(set));
  return merged_[pair] = merged;
}

Taint Taints::blur_marks(Taint taint, uint8_t guesses) {
  const uint64_t key = uint64_t{taint} << 32 | guesses;
  if (const auto known = blurred_.find(key); known != blurred_.end()) return known->second;
  Set set = *sets_[taint];
  for (uint32_t& id : set) {
    // A guard accuses nobody by itself.
    if (marks_[id].label->controls || marks_[id].is_faint()) continue;
    Mark mark = marks_[id];
    mark.guesses = std::min<uint8_t>(mark.guesses + guesses, Mark::kFaintFrom);
    id = intern_mark(std::move(mark));
  }
  const Taint blurred = intern(std::move(set));
  return blurred_[key] = blurred;
}

Taints::Parts Taints::parts_of(Taint taint) {
  if (taint < parts_.size() && (parts_[taint].controls | parts_[taint].data) != 0) return parts_[taint];
  Set controls;
  Set data;
  for (const uint32_t id : *sets_[taint]) (marks_[id].label->controls ? controls : data).push_back(id);
  const Parts parts{intern(std::move(controls)), intern(std::move(data))};
  parts_.resize(sets_.size());
  return parts_[taint] = parts;
}

uint64_t Taints::kinds(Taint taint) const {
  std::set<const Label*> labels;
  for (const uint32_t id : *sets_[taint]) {
    if (!marks_[id].is_faint()) labels.insert(marks_[id].label);
  }
  uint64_t hash = 0;
  for (const Label* label : labels) hash += TextHash()(label->name);
  return hash;
}

Taint Taints::filter(Taint taint, std::string_view prefix, bool keep) {
  if (!has(taint, prefix)) return keep ? 0 : taint;
  Set set = *sets_[taint];
  std::erase_if(set, [&](uint32_t id) { return marks_[id].label->is(prefix) != keep; });
  return intern(std::move(set));
}

Taint Taints::relabel(Taint taint, std::string_view prefix, const Label* label) {
  if (!has(taint, prefix)) return taint;
  Taint changed = without(taint, prefix);
  for (const Mark& old : marks(only(taint, prefix))) changed = merge(changed, mark(label, old.site, old.detail));
  return changed;
}

bool Taints::has(Taint taint, std::string_view prefix) const {
  return taint != 0 && std::ranges::any_of(*sets_[taint], [&](uint32_t id) { return marks_[id].label->is(prefix); });
}

Taint Taints::compared(Taint taint, std::string_view constant) {
  if (constant.empty() || controls(taint) == 0) return taint;
  Set set = *sets_[taint];
  for (uint32_t& id : set) {
    if (marks_[id].label->controls) id = with_compared(id, constant);
  }
  return intern(std::move(set));
}

std::vector<Mark> Taints::marks(Taint taint) const {
  std::vector<Mark> marks;
  for (const uint32_t id : *sets_[taint]) marks.push_back(marks_[id]);
  return marks;
}

}  // namespace pkgward
