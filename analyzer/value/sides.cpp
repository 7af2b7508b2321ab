// Keeps apart what the sides of a branch set together, such as a shell and its option.

#include "analyzer/value/sides.h"

#include <algorithm>

#include "analyzer/value/heap.h"

namespace pkgward {
namespace {

// Commands, paths and addresses are made of these. Any other alternative may stand for several.
bool can_have_sides(const Value& value) {
  return value.is_text() || (value.is_object() && value.object->type <= Object::Type::kList);
}

}  // namespace

Sides Sides::both(const Sides& other) const {
  Sides all = *this;
  for (const uint32_t taken : other.taken_) {
    const auto is_its_place = [&](uint32_t held) { return held == 0 || held == taken; };
    if (const auto place = std::ranges::find_if(all.taken_, is_its_place); place != all.taken_.end() && taken != 0)
      *place = taken;
  }
  return all;
}

Sides Sides::either(const Sides& other) const {
  Sides shared;
  std::ranges::copy_if(taken_, shared.taken_.begin(),
                       [&](uint32_t taken) { return std::ranges::count(other.taken_, taken) != 0; });
  return shared;
}

uint32_t Splits::add(uint32_t now) {
  const auto split = static_cast<uint32_t>(is_single_.size());
  is_single_.push_back(true);
  single_by_time_.emplace_hint(single_by_time_.end(), now, split);
  return split;
}

void Splits::repeat(uint32_t first, uint32_t last) {
  auto split = single_by_time_.lower_bound(first);
  for (; split != single_by_time_.end() && split->first <= last; split = single_by_time_.erase(split))
    is_single_[split->second] = false;
}

bool Splits::exclude(const Sides& one, const Sides& other) const {
  return !one.empty() && !other.empty() && std::ranges::any_of(one.taken_, [&](uint32_t taken) {
    const uint32_t split = taken / Sides::kMostOfSplit;
    const auto is_opposite = [&](uint32_t too) { return too != taken && too / Sides::kMostOfSplit == split; };
    return std::ranges::any_of(other.taken_, is_opposite) && is_single_[split];
  });
}

// They lie just behind the alternatives.
Sides Heap::sides_of(const Value& value, const Value& alternative) {
  if (!value.has_sides()) return {};
  return reinterpret_cast<const Sides*>(value.choices + value.size)[&alternative - value.choices];
}

Value Heap::with_sides(Value joined, std::span<const Part> parts) {
  if (!joined.is_choice() || joined.size > Sides::kMostOfSplit) return joined;
  const std::span<const Value> choices = joined.alternatives();
  std::array<std::optional<Sides>, Sides::kMostOfSplit> found;
  for (const auto& [part, sides] : parts) {
    for (const Value& one : part.alternatives()) {
      if (!can_have_sides(one)) continue;
      const auto same = std::ranges::find_if(choices, [&](const Value& choice) { return is_same(choice, one); });
      // It was widened, and may now be any of them.
      if (same == choices.end()) return joined;
      const Sides own = sides_of(part, one).both(sides);
      std::optional<Sides>& known = found[same - choices.begin()];
      known = known ? known->either(own) : own;
    }
  }
  if (std::ranges::all_of(found, [](const std::optional<Sides>& sides) { return !sides || sides->empty(); }))
    return joined;
  const size_t bytes = choices.size() * (sizeof(Value) + sizeof(Sides));
  bytes_ += bytes;
  auto* kept = static_cast<Value*>(arena_.allocate(bytes, alignof(Value)));
  std::ranges::uninitialized_copy(choices, std::span(kept, choices.size()));
  auto* sides = reinterpret_cast<Sides*>(kept + choices.size());
  for (size_t i = 0; i < choices.size(); ++i) std::construct_at(sides + i, found[i].value_or(Sides()));
  joined.choices = kept;
  joined.flags |= Value::kHasSides;
  return joined;
}

Value Heap::join_sides(const Value& first, const Value& second, uint32_t& split) {
  const Value joined = join(first, second);
  if (!joined.is_choice() || is_same(first, second) || std::ranges::none_of(joined.alternatives(), can_have_sides))
    return joined;
  if (split == 0) split = add_split();
  return with_sides(joined, std::array{Part{first, {split, 0}}, Part{second, {split, 1}}});
}

void Heap::for_each_beside(Sides taken, const Value& value, FunctionRef<void(const Value&)> visit) const {
  const auto is_ruled_out = [&](const Value& one) { return splits_.exclude(taken, sides_of(value, one)); };
  // If nothing goes with them, the evaluator is wrong about something, and drops nothing.
  const bool keeps_all = std::ranges::all_of(value.alternatives(), is_ruled_out);
  for (const Value& one : value.alternatives()) {
    if (keeps_all || !is_ruled_out(one)) visit(one);
  }
}

Value Heap::join_pairs(const Value& left, const Value& right, FunctionRef<Value(const Value&, const Value&)> combine) {
  Gathering all(*this);
  for (const Value& first : left.alternatives()) {
    const Sides before = sides_of(left, first);
    for_each_beside(before, right, [&](const Value& second) {
      all.add(combine(first, second), before.both(sides_of(right, second)));
    });
  }
  return all.result();
}

uint32_t Heap::add_split() {
  constexpr uint64_t kBytesOfSplit = 48;
  bytes_ += kBytesOfSplit;
  return splits_.add(clock_);
}

Heap::Repeating::Repeating(Heap& heap) : heap_(heap), run_(heap.begin_run()) {}

Heap::Repeating::~Repeating() { heap_.splits_.repeat(heap_.run_began_, heap_.clock_); }

}  // namespace pkgward
