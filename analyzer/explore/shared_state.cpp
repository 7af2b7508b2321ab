#include "analyzer/explore/shared_state.h"

#include <bit>

#include "analyzer/explore/arguments.h"
#include "analyzer/explore/variants.h"
#include "analyzer/model/labels.h"

namespace pkgward {
namespace {

uint64_t place_of(const void* holder, uint32_t slot) {
  return mix_hash(mix_hash(std::bit_cast<uint64_t>(holder), 0), slot);
}

}  // namespace

void SharedState::note_news(uint64_t place, bool is_grave) {
  const auto found = readers_.find(place);
  if (found == readers_.end()) return;
  std::erase_if(found->second, [&](Function* reader) {
    const bool is_stale = is_grave || !cut_short_.contains(reader);
    if (is_stale) stale_.push_back(reader);
    return is_stale;
  });
  if (found->second.empty()) readers_.erase(found);
}

// A hash of the fixed targets in it, and of its code that has a sink or a source. Zero if it has none.
uint64_t SharedState::targets_in(const Value& value) {
  uint64_t hash = 0;
  for_each_part(value, [&](const Value& part) { hash += fixed_target(machine_, part); });
  return hash + chain_ends_in(slice_, value);
}

void SharedState::note_run(Function& root, std::span<const Heap::Change> reads, std::span<const Heap::Change> stores,
                           bool had_effects) {
  // A function with few reads may be copying state, so it is rerun when that changes even though it had no effect.
  constexpr size_t kMostReadsOfCopy = 16;
  const bool may_copy = reads.size() <= kMostReadsOfCopy;
  for (const Heap::Change& read : had_effects || may_copy ? reads : std::span<const Heap::Change>())
    readers_[place_of(read.object, read.slot)].push_back(&root);
  const ForeignFields::Used fields = machine_.foreign_fields.take_used();
  for (const Symbol name : had_effects ? std::span(fields.read) : std::span<const Symbol>())
    readers_[place_of(name, 0)].push_back(&root);
  for (const Symbol name : fields.filled) note_news(place_of(name, 0), true);
  for (const Heap::Change& store : stores) {
    const uint64_t place = place_of(store.object, store.slot);
    const uint64_t whole = place_of(store.object, Heap::kWholeObject);
    if (!readers_.contains(place) && !readers_.contains(whole)) continue;
    const Value& value = store.value;
    if (value.is_unknown() && value.taint == 0 && readers_.contains(place)) {
      // A flag or a counter has changed, which is news only where its value has shut a branch.
      for (Function* reader : readers_[place]) {
        if (folded_.erase(reader) != 0) stale_.push_back(reader);
      }
    }
    Taints& taints = heap_.taints;
    const Taint probes =
        taints.merge(taints.only(taints.sources(value.taint), label::kProbe), taints.telling(value.taint));
    Taint& held = held_[place];
    const Taint before = held;
    const Taint data = value.as<Function>() != nullptr ? captured_data(heap_, *value.as<Function>())
                                                       : taints.data(heap_.deep_taint(value));
    held = taints.merge(before, taints.merge(data, probes));
    const uint64_t targets = targets_in(value);
    const bool is_new_target = targets != 0 && targets_.insert(mix_hash(place, targets)).second;
    if (!is_new_target && taints.kinds(held) == taints.kinds(before)) continue;
    const bool is_grave =
        is_new_target || taints.kinds(taints.chain_data(held)) != taints.kinds(taints.chain_data(before));
    note_news(place, is_grave);
    note_news(whole, is_grave);
  }
}

std::vector<Function*> SharedState::take_stale() { return std::exchange(stale_, {}); }

}  // namespace pkgward
