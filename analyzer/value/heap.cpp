#include "analyzer/value/heap.h"

#include <algorithm>
#include <cstring>

#include "analyzer/model/hole.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kIndexedFrom = 12;
constexpr size_t kGrowsInPlaceFrom = 128;
constexpr size_t kBytesInAStep = 64;
constexpr size_t kLongestText = size_t{128} << 20;
constexpr size_t kLongestOpenList = 256;
constexpr int kTaintDepth = 24;
constexpr uint64_t kStepsInLargeStructure = 64;

}  // namespace

void Heap::reserve(uint64_t bytes) {
  if (bytes > kLongestText || bytes_ + bytes > byte_limit_) throw BudgetExceeded{"memory"};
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

// Decoders build their output a character at a time, so long text gets room to grow, as a vector does.
Value Heap::concat(const Value& left, const Value& right) {
  Value sum = left;
  sum.taint = taints.merge(left.taint, right.taint);
  sum.flags = (left.flags & right.flags & Value::kAscii) | ((left.flags | right.flags) & Value::kPartial);
  if (right.size == 0 || (right.text() == hole::kUnknown && left.text().ends_with(hole::kUnknown))) return sum;
  const size_t size = size_t{left.size} + right.size;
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

Object* Heap::make(Object::Type type, Object* parent) {
  Object* object = nullptr;
  if (type == Object::Type::kScope && !free_scopes_.empty()) {
    object = free_scopes_.back();
    free_scopes_.pop_back();
  } else {
    reserve(sizeof(Object));
    object = &objects_.emplace_back();
  }
  object->type = type;
  object->parent = parent;
  object->born = clock_;
  return object;
}

Value Heap::list(std::vector<Value> items, bool open) {
  reserve(items.size() * sizeof(Value));
  Object* list = make(Object::Type::kList);
  list->items = std::move(items);
  list->open = open;
  return Value::of(list);
}

void Heap::release(Object* scope) {
  if (scope->captured) return;
  bytes_ -= std::min<uint64_t>(bytes_, scope->properties.size() * sizeof(Property));
  scope->properties.clear();
  scope->index.reset();
  free_scopes_.push_back(scope);
}

Taint Heap::deep_taint(const Value& value) {
  if (value.kind < Value::Kind::kObject || value.is_unknown()) return value.taint;
  ++visit_;
  const uint64_t began_at = steps_;
  Taint taint = 0;
  gather_taint(value, kTaintDepth, taint);
  return steps_ - began_at > kStepsInLargeStructure ? taints.blurred(taint, 2) : taint;
}

void Heap::gather_taint(const Value& value, int depth, Taint& taint) {
  taint = taints.merge(taint, value.taint);
  if (value.is_choice()) {
    for (const Value& choice : value.alternatives()) gather_taint(choice, depth, taint);
  }
  if ((!value.is_object() && !value.is_api()) || value.object == nullptr || depth == 0) return;
  Object& object = *value.object;
  // Code is not data: a function does not carry the labels of all that it could reach.
  const bool is_code = object.type == Object::Type::kScope || object.type == Object::Type::kFunction ||
                       object.type == Object::Type::kClass || object.type == Object::Type::kBound ||
                       object.type == Object::Type::kPostponed;
  if (is_code || object.visited == visit_) return;
  object.visited = visit_;
  step(1 + (object.properties.size() + object.items.size()) / 4);
  taint = taints.merge(taint, object.taint);
  for (const Property& property : object.properties) gather_taint(property.value, depth - 1, taint);
  for (const Value& item : object.items) gather_taint(item, depth - 1, taint);
  gather_taint(object.extra, depth - 1, taint);
}

void Heap::store(Object* object, Symbol key, const Value& value) {
  Property* property = object->find(key);
  if (property == nullptr) {
    reserve(sizeof(Property));
    property = &object->properties.emplace_back(Property{key});
    if (object->properties.size() == kIndexedFrom) {
      object->index = std::make_unique<FlatMap<Symbol, uint32_t>>(4 * kIndexedFrom);
    }
    for (size_t i = object->index ? object->index->size() : SIZE_MAX; i < object->properties.size(); ++i) {
      object->index->emplace(object->properties[i].key, i);
    }
  }
  store_slot(object, static_cast<uint32_t>(property - object->properties.data()), value);
}

void Heap::store_slot(Object* object, uint32_t slot, const Value& value) {
  Property& property = object->properties[slot];
  if (!is_certain(object) && property.saved_in != branch_.id) {
    property.saved_in = branch_.id;
    trail_.push_back({object, slot, property.value});
  }
  property.value = value;
}

void Heap::store_unknown(Object* object, const Value& value) {
  object->open = true;
  object->extra = join(object->extra, value);
}

void Heap::store_item(Object* list, size_t index, const Value& value) {
  if (index >= list->items.size()) {
    if (index > list->items.size() + 4096) return store_unknown(list, value);
    reserve((index - list->items.size()) * sizeof(Value));
    list->items.resize(index);
    return push(list, value);
  }
  list->items[index] = is_certain(list) ? value : tainted(join(list->items[index], value), branch_.guard);
}

void Heap::push(Object* list, const Value& value) {
  // Lists that are extended with each other in branches would double at every round.
  if (list->open && list->items.size() >= kLongestOpenList) return store_unknown(list, tainted(value, branch_.guard));
  reserve(sizeof(Value));
  list->items.push_back(value);
  if (is_certain(list)) return;
  list->open = true;
  list->taint = taints.merge(list->taint, branch_.guard);
}

Heap::Branch Heap::begin_branch(Taint guard) {
  return std::exchange(branch_, {++clock_, trail_.size(), taints.merge(branch_.guard, guard)});
}

std::vector<Heap::Change> Heap::end_branch(const Branch& outer) {
  std::vector<Change> changes;
  const uint32_t seen = ++clock_;
  for (size_t i = branch_.trail_size; i < trail_.size(); ++i) {
    Property& property = trail_[i].object->properties[trail_[i].slot];
    if (std::exchange(property.saved_in, seen) == seen) continue;
    changes.push_back({trail_[i].object, trail_[i].slot, std::exchange(property.value, trail_[i].value)});
  }
  step(changes.size());
  trail_.resize(branch_.trail_size);
  branch_ = outer;
  return changes;
}

void Heap::apply(const std::vector<Change>& changes) {
  for (const Change& change : changes) store_slot(change.object, change.slot, change.value);
}

void Heap::merge(const std::vector<Change>& first, const std::vector<Change>& second, Taint guard, bool widen) {
  const auto join_into = [&](const Change& change, const Value& other) {
    store_slot(change.object, change.slot, tainted(join(other, change.value, widen), guard));
  };
  const auto place = [](const Change& change) { return std::pair(change.object, change.slot); };
  const auto current = [](const Change& change) { return change.object->properties[change.slot].value; };
  std::map<std::pair<Object*, uint32_t>, const Value*> unmatched;
  if (!second.empty()) {
    for (const Change& change : first) unmatched[place(change)] = &change.value;
  }
  for (const Change& change : second) {
    const auto both = unmatched.extract(place(change));
    join_into(change, both ? *both.mapped() : current(change));
  }
  for (const Change& change : first) {
    if (second.empty() || unmatched.contains(place(change))) join_into(change, current(change));
  }
}

void Heap::abandon_branches() {
  trail_.clear();
  branch_ = {};
}

}  // namespace pkgward
