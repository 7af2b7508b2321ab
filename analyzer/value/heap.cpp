#include "analyzer/value/heap.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kIndexedFrom = 12;
constexpr size_t kUsualVariables = 4;
constexpr size_t kUsualChanges = 16;
constexpr size_t kGrowsInPlaceFrom = 128;
constexpr size_t kBytesInAStep = 64;
constexpr size_t kLongestText = size_t{128} << 20;

uint64_t place_of(const Heap::Change& change) { return std::bit_cast<uint64_t>(change.object) << 16 ^ change.slot; }

}  // namespace

void Heap::reserve(uint64_t bytes) {
  if (is_limited_ && (bytes > kLongestText || bytes_ + bytes > byte_limit_)) throw BudgetExceeded{"memory"};
  bytes_ += bytes;
  step(bytes / kBytesInAStep);
}

Value Heap::literal(std::string_view text, Taint taint) {
  Value value = literal_bytes(text, taint);
  value.kind = Value::Kind::kText;
  unsigned char bits = 0;
  for (const char byte : text) bits |= static_cast<unsigned char>(byte);
  value.flags = bits < 0x80 ? Value::kAscii : hole::is_in(text) ? Value::kPartial : 0;
  return value;
}

Value Heap::literal_bytes(std::string_view bytes, Taint taint) {
  if (bytes.size() >> Value::kSizeBits != 0) throw BudgetExceeded{"memory"};
  Value value{.kind = Value::Kind::kBytes, .size = static_cast<uint32_t>(bytes.size()), .taint = taint};
  value.data = bytes.data();
  return value;
}

std::string_view Heap::keep(std::string_view text) {
  if (text.empty()) return "";
  reserve(text.size());
  return {static_cast<const char*>(std::memcpy(arena_.allocate(text.size(), 1), text.data(), text.size())),
          text.size()};
}

// The labels of two joined texts. A path or URL that holds a probe's result loses the probe, or every test of it would
// count as a guard. Other partly known text loses the probes that only chose among its pieces.
Taint Heap::joined_labels(const Value& left, const Value& right) {
  const Taint all = taints.blend(left.taint, right.taint);
  if (taints.controls(all) == 0 || !(left.has(Value::kPartial) || right.has(Value::kPartial))) return all;
  const std::string_view start = left.text().substr(0, 8);
  const bool is_place =
      start.starts_with('/') || start.find("://") != std::string_view::npos ||
      (hole::find(start) == 0 && !start.starts_with(hole::kUnknown) && !start.starts_with(hole::kPlatform));
  return is_place && right.size > 1 ? taints.without(all, label::kProbe) : taints.undecided(all);
}

// Decoders build their output a character at a time, so long text gets room to grow, as a vector does.
Value Heap::concat(const Value& left, const Value& right) {
  if (!left.is_string() || !right.is_string()) {
    const auto as_text = [&](const Value& one) {
      return one.is_string() ? one : literal(hole::kUnknown, deep_taint(one));
    };
    const Value sum = join_pairs(
        left, right, [&](const Value& first, const Value& second) { return concat(as_text(first), as_text(second)); });
    return tainted(sum, taints.merge(left.taint, right.taint));
  }
  Value sum = left;
  sum.taint = joined_labels(left, right);
  sum.flags = (left.flags & right.flags & Value::kAscii) | ((left.flags | right.flags) & Value::kPartial);
  if (right.size == 0 || (right.text() == hole::kUnknown && left.text().ends_with(hole::kUnknown))) return sum;
  const size_t size = size_t{left.size} + right.size;
  if (size >> Value::kSizeBits != 0) throw BudgetExceeded{"memory"};
  char* data = nullptr;
  size_t room = 0;
  const auto growable = left.size >= kGrowsInPlaceFrom ? room_after_.find(left.data + left.size) : room_after_.end();
  if (growable != room_after_.end() && growable->second > right.size) {
    data = const_cast<char*>(left.data);
    room = growable->second - right.size;
    room_after_.erase(growable);
  } else {
    room = size >= kGrowsInPlaceFrom ? size / 2 : 0;
    reserve(size + room);
    data = static_cast<char*>(arena_.allocate(size + room, 1));
    std::ranges::copy(left.text(), data);
  }
  std::ranges::copy(right.text(), data + left.size);
  if (room > 0) room_after_[data + size] = room;
  sum.data = data;
  sum.size = static_cast<uint32_t>(size);
  return sum;
}

const std::u32string& Heap::units(const Value& text, bool utf16) {
  for (const Units& cached : units_) {
    if (cached.of.data() == text.data && cached.of.size() == text.size && cached.utf16 == utf16) return cached.units;
  }
  step(text.size / 8);
  Units& entry = units_[oldest_units_++ % units_.size()];
  entry.of = text.text();
  entry.utf16 = utf16;
  entry.units.clear();
  for (size_t at = 0; at < text.size;) {
    const char32_t code_point = next_code_point(text.text(), at);
    if (utf16 && code_point > 0xFFFF) {
      entry.units.append({0xD7C0 + (code_point >> 10), 0xDC00 + (code_point & 0x3FF)});
    } else {
      entry.units.push_back(code_point);
    }
  }
  return entry.units;
}

Record* Heap::record(Object* prototype) {
  auto* record = make<Record>();
  record->prototype = prototype;
  return record;
}

Scope* Heap::scope(Scope* outer) {
  Scope* scope = free_scopes_.empty() ? make<Scope>() : free_scopes_.back();
  if (!free_scopes_.empty()) free_scopes_.pop_back();
  scope->outer = outer;
  scope->born = clock_;
  return scope;
}

Value Heap::list(std::vector<Value> items, bool open) {
  reserve(items.size() * sizeof(Value));
  Object* list = add<Object>(Object::Type::kList);
  list->items = std::move(items);
  list->open = open;
  return Value::of(list);
}

void Heap::release(Scope* scope) {
  if (scope->captured) return;
  bytes_ -= std::min<uint64_t>(bytes_, scope->properties.size() * sizeof(Property));
  scope->properties.clear();
  scope->index.reset();
  free_scopes_.push_back(scope);
}

Taint Heap::deep_taint(const Value& value) {
  if (value.kind < Value::Kind::kObject || value.is_unknown()) return value.taint;
  ++visit_;
  Taint taint = 0;
  unvisited_.clear();
  bool is_field = false;
  bool is_entry = false;
  const auto add = [&](const Value& held) {
    // An instance that keeps a probe's result in a field is not itself that result.
    // Nor is a record with a time stamp the date.
    if (held.taint != 0 && taints.is_first_in(visit_, held.taint))
      taint = taints.merge(taint, is_field   ? taints.without(held.taint, label::kProbe)
                                  : is_entry ? taints.without(held.taint, label::kDate)
                                             : held.taint);
    if (held.kind < Value::Kind::kObject) return;
    for (const Value& choice : held.alternatives()) {
      if ((!choice.is_object() && !choice.is_api()) || choice.object == nullptr) continue;
      // Code is not data: a function does not carry the labels of all that it could reach.
      const bool is_code = choice.object->type == Object::Type::kScope || choice.object->type >= Object::Type::kRegex;
      if (!is_code && std::exchange(choice.object->visited, visit_) != visit_) unvisited_.push_back(choice.object);
    }
  };
  add(value);
  while (!unvisited_.empty()) {
    Object& object = *unvisited_.back();
    unvisited_.pop_back();
    note_read(object);
    step(1 + (object.properties.size() + object.items.size()) / 4);
    taint = taints.merge(taint, object.taint);
    is_field = is_field || (object.as<Record>() != nullptr && object.as<Record>()->prototype != nullptr);
    is_entry = object.type <= Object::Type::kDict;
    for (const Property& property : object.properties) add(property.value);
    for (const Value& item : object.items) add(item);
    add(object.unlisted);
  }
  return taints.blend(taint, 0);
}

void Heap::store(Object* object, Symbol key, const Value& value) {
  Property* property = object->find(key);
  if (property == nullptr) {
    reserve(sizeof(Property));
    if (object->properties.empty() && object->type == Object::Type::kScope) object->properties.reserve(kUsualVariables);
    property = &object->properties.emplace_back(Property{key});
    if (object->properties.size() == kIndexedFrom) {
      object->index = std::make_unique<FlatMap<Symbol, uint32_t>>(4 * kIndexedFrom);
    }
    for (size_t i = object->index ? object->index->size() : SIZE_MAX; i < object->properties.size(); ++i) {
      object->index->emplace(object->properties[i].key, i);
    }
  }
  const auto slot = static_cast<uint32_t>(property - object->properties.data());
  note_store(object, slot, value);
  const bool adds = (object->born < weak_before_ || object->is_many) && !property->value.is_undefined();
  const Value given = value;
  store_slot(object, slot, adds ? join(property->value, given) : given, level_);
  if (object->is_followed && !is_forwarding_ && !given.is_undefined()) forward({object, key}, given);
}

Value Heap::gathered(Object& object, Symbol key, const Value& value) {
  const Property* old = object.find(key);
  Value all = old != nullptr && old->value.as<Accessor>() == nullptr ? old->value : Value();
  gather(all, value);
  return all;
}

void Heap::forward(Field source, const Value& given) {
  if (!followers_.contains(source)) return;
  const Restore forwarding(is_forwarding_, true);
  std::vector<Field> pending = {source};
  std::set<Field> seen = {source};
  for (size_t i = 0; i < pending.size(); ++i) {
    const auto found = followers_.find(pending[i]);
    if (found == followers_.end()) continue;
    for (const Field& follower : found->second) {
      step();
      if (!seen.insert(follower).second) continue;
      store(follower.first, follower.second, gathered(*follower.first, follower.second, given));
      pending.push_back(follower);
    }
  }
}

void Heap::follow(Field source, Field follower) {
  reserve(128);
  source.first->is_followed = true;
  followers_[source].push_back(follower);
}

void Heap::make_many(const Value& value, uint32_t first_born, uint32_t end) {
  splits_.repeat(first_born, end);
  std::vector<Object*> pending;
  const auto add = [&](Object* object) {
    if (object != nullptr && object->born >= first_born && object->born < end && !std::exchange(object->is_many, true))
      pending.push_back(object);
  };
  const auto add_held = [&](const Value& held) {
    for (const Value& one : held.alternatives()) add(one.kind >= Value::Kind::kObject ? one.object : nullptr);
  };
  for (add_held(value); !pending.empty();) {
    Object& object = *pending.back();
    pending.pop_back();
    step(1 + (object.properties.size() + object.items.size()) / 4);
    for (const Property& property : object.properties) add_held(property.value);
    std::ranges::for_each(object.items, add_held);
    add_held(object.unlisted);
    if (const Function* function = object.as<Function>()) add(function->scope);
    if (const Scope* scope = object.as<Scope>()) add(scope->outer);
  }
}

// Calls deep within a branch fill caches and counters on their way. Under an everyday probe, such as a test for a
// terminal, a later test of those is no test of the probe.
Taint Heap::guard_of_store(Taint guard, uint32_t branch_level, uint32_t store_level) {
  constexpr uint32_t kMostCalls = 2;
  if (store_level <= branch_level + kMostCalls) return guard;
  return taints.merge(taints.without(guard, label::kProbe), taints.telling(guard));
}

void Heap::store_slot(Object* object, uint32_t slot, const Value& value, uint32_t level) {
  Property& property = object->properties[slot];
  if (!is_certain(object) && property.saved_in != branch_.id) {
    property.saved_in = branch_.id;
    property.level = level;
    trail_.push_back({object, slot, property.value});
  }
  property.level = std::min(property.level, level);
  if (object->born < kept_for_ && !property.value.is_number()) {
    step();
    lost_.push_back({{object, slot, property.value, level}, clock_});
  }
  property.value = value;
}

void Heap::note_growth(Taint before, Taint after) {
  if (before != after && taints.kinds(taints.data(before)) != taints.kinds(taints.data(after))) ++growth_;
}

void Heap::store_unknown(Object* object, const Value& value) {
  object->open = true;
  note_store(object, kWholeObject, value);
  if (!is_certain(object)) note_growth(object->unlisted.taint, taints.merge(object->unlisted.taint, value.taint));
  object->unlisted = join(object->unlisted, value);
}

void Heap::absorb(Object* object, Taint labels) {
  const Taint before = std::exchange(object->taint, taints.merge(object->taint, labels));
  if (object->taint != before) note_store(object, kWholeObject, Value::unknown(labels));
}

void Heap::store_item(Object* list, size_t index, const Value& value) {
  if (index >= list->items.size()) {
    if (index > list->items.size() + 4096) return store_unknown(list, value);
    reserve((index - list->items.size()) * sizeof(Value));
    list->items.resize(index);
    return push(list, value);
  }
  note_store(list, kWholeObject, value);
  list->items[index] = is_certain(list) ? value : tainted(join(list->items[index], value), guard_of_store());
}

void Heap::push(Object* list, const Value& value) {
  // Lists that are extended with each other in branches would double at every round.
  if (list->open && list->items.size() >= precision.open_list_items)
    return store_unknown(list, tainted(value, guard_of_store()));
  reserve(sizeof(Value));
  note_store(list, kWholeObject, value);
  if (!is_certain(list) && taints.data(value.taint) != 0 &&
      std::ranges::none_of(list->items, [&](const Value& item) { return item.taint == value.taint; }))
    ++growth_;
  if (!is_certain(list) || !list->unlisted.is_undefined())
    list->sure_items = std::min<size_t>(list->sure_items, list->items.size());
  list->items.push_back(value);
  if (is_certain(list)) return;
  list->open = true;
  list->taint = taints.merge(list->taint, guard_of_store());
}

Heap::Branch Heap::begin_branch(Taint guard) {
  if (!taints.has(guard, label::kProbe))
    return std::exchange(branch_, {++clock_, trail_.size(), taints.merge(branch_.guard, guard), branch_.level});
  return std::exchange(branch_, {++clock_, trail_.size(), taints.merge(guard_of_store(), guard), level_});
}

std::vector<Heap::Change> Heap::end_branch(const Branch& outer) {
  std::vector<Change> changes;
  changes.reserve(trail_.size() - branch_.trail_size);
  const uint32_t seen = ++clock_;
  for (size_t i = branch_.trail_size; i < trail_.size(); ++i) {
    Property& property = trail_[i].object->properties[trail_[i].slot];
    if (std::exchange(property.saved_in, seen) == seen) continue;
    changes.push_back(
        {trail_[i].object, trail_[i].slot, std::exchange(property.value, trail_[i].value), property.level});
  }
  step(changes.size());
  trail_.resize(branch_.trail_size);
  branch_ = outer;
  return changes;
}

void Heap::apply(const std::vector<Change>& changes) {
  for (const Change& change : changes) store_slot(change.object, change.slot, change.value, change.level);
}

void Heap::merge(const std::vector<Change>& first, const std::vector<Change>& second, Taint guard, bool widen,
                 uint32_t* split) {
  const auto join_into = [&](const Change& change, const Value& other, uint32_t level, bool is_first) {
    const bool is_flag = other.is_constant() && change.value.is_constant();
    const bool has_sides = split != nullptr && change.object->born >= run_began_;
    const Value either = !has_sides ? join(other, change.value, widen)
                         : is_first ? join_sides(change.value, other, *split)
                                    : join_sides(other, change.value, *split);
    const Value joined = tainted(either, is_flag ? guard : guard_of_store(guard, level_, level));
    if (widen) note_growth(other.taint, joined.taint);
    store_slot(change.object, change.slot, joined, level);
    if (is_flag && (joined.is_unknown() || taints.telling(guard) != 0)) note_store(change.object, change.slot, joined);
  };
  const auto current = [](const Change& change) { return change.object->properties[change.slot].value; };
  FlatMap<uint64_t, const Change*> unmatched(second.empty() ? 0 : 2 * first.size());
  if (!second.empty()) {
    for (const Change& change : first) unmatched[place_of(change)] = &change;
  }
  for (const Change& change : second) {
    const auto both = unmatched.find(place_of(change));
    const bool is_in_both = both != unmatched.end() && both->second->object == change.object;
    join_into(change, is_in_both ? both->second->value : current(change),
              is_in_both ? std::min(change.level, both->second->level) : change.level, false);
    if (is_in_both) unmatched.erase(both);
  }
  for (const Change& change : first) {
    if (second.empty() || unmatched.contains(place_of(change))) join_into(change, current(change), change.level, true);
  }
}

std::vector<Heap::Change> Heap::take_lost(std::span<const Moment> moments, bool all) {
  const auto ended = std::ranges::lower_bound(moments_, moments[0]);
  moments_.erase(
      std::remove_if(ended, moments_.end(), [&](Moment one) { return std::ranges::binary_search(moments, one); }),
      moments_.end());
  kept_for_ = moments_.empty() ? 0 : moments_.back();

  std::vector<Change> taken;
  FlatSet<uint64_t> places;  // that have been stored to since the last moment
  auto moment = moments.begin();
  const auto first = std::ranges::lower_bound(lost_, *moment, {}, &Lost::at);
  const auto searched = static_cast<uint64_t>(lost_.end() - first);
  taken.reserve(std::min(searched, kUsualChanges));
  places.reserve(all ? 0 : std::min(searched, kUsualChanges));
  for (const auto& [change, at] : std::span(first, lost_.end())) {
    for (; moment + 1 != moments.end() && moment[1] <= at; ++moment) places.clear();
    // The scope of an inner call may have been given to another since.
    const bool is_alive = change.object->born < *moment && change.slot < change.object->properties.size();
    if (is_alive && (all || places.insert(place_of(change)).second)) taken.push_back(change);
  }
  lost_.erase(std::remove_if(first, lost_.end(), [&](const Lost& one) { return one.change.object->born >= kept_for_; }),
              lost_.end());
  step(searched / 8);
  return taken;
}

// Such a store loses nothing, so nothing is kept of it, or each level of nesting would double the list.
void Heap::join_lost(const std::vector<Change>& lost, Taint guard) {
  const Restore unkept(kept_for_, Moment{0});
  step(lost.size());
  merge(lost, {}, guard);
}

void Heap::stop_keeping(Moment first) {
  moments_.erase(std::ranges::lower_bound(moments_, first), moments_.end());
  kept_for_ = moments_.empty() ? 0 : moments_.back();
  if (moments_.empty()) lost_.clear();
}

void Heap::record_read(Object* object, const Property& property) {
  watched_.reads.push_back({object, static_cast<uint32_t>(&property - object->properties.data())});
  if (property.value.is_list() || property.value.instance() != nullptr)
    watched_.reads.push_back({property.value.object, kWholeObject});
}

void Heap::note_store(Object* object, uint32_t slot, const Value& value) {
  if (object->born >= watch_ || (value.taint == 0 && value.kind < Value::Kind::kText)) return;
  step();
  watched_.stores.push_back({object, slot, value});
}

Heap::Watch::Watch(Heap& heap)
    : heap_(heap),
      outer_(std::exchange(heap.watch_, ++heap.clock_)),
      first_read_(heap.watched_.reads.size()),
      first_store_(heap.watched_.stores.size()) {}

std::span<const Heap::Change> Heap::Watch::distinct_reads() const {
  std::vector<Change>& all = heap_.watched_.reads;
  FlatSet<uint64_t> seen(2 * reads().size());
  all.erase(std::remove_if(all.begin() + static_cast<ptrdiff_t>(first_read_), all.end(),
                           [&](const Change& read) { return !seen.insert(place_of(read)).second; }),
            all.end());
  return reads();
}

// An outer watch keeps what concerns it.
Heap::Watch::~Watch() {
  heap_.watch_ = outer_;
  for (const auto& [list, first] :
       {std::pair(&heap_.watched_.reads, first_read_), std::pair(&heap_.watched_.stores, first_store_)}) {
    list->erase(std::remove_if(list->begin() + static_cast<ptrdiff_t>(first), list->end(),
                               [&](const Change& change) { return change.object->born >= outer_; }),
                list->end());
  }
}

void Heap::abandon_branches() {
  trail_.clear();
  stop_keeping(0);
  branch_ = {};
}

}  // namespace pkgward
