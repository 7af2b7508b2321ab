// Lists, sets and iteration. A list that a branch changes becomes open, and then keeps all that it was given.

#include <algorithm>

#include "analyzer/model/labels.h"
#include "analyzer/value/operators.h"
#include "analyzer/world/builtins/builtins.h"

namespace pkgward {
namespace {

bool is_exact_list(Heap& heap, const Value& list) { return is_closed_list(list) && heap.is_certain(list.object); }

// Any item may be absent from now on, or at another place.
void unsettle(Object& list) {
  list.open = true;
  list.sure_items = 0;
}

void extend_list(World& world, Object* list, const Value& iterable) {
  const Value items = world.members.items_of(iterable);
  for (size_t i = 0, count = items.object->items.size(); i < count; ++i) {
    world.heap.push(list, world.heap.tainted(items.object->items[i], items.taint));
  }
  if (items.object->open) {
    world.heap.store_unknown(
        list, world.heap.tainted(items.object->unlisted.is_undefined() ? Value::unknown() : items.object->unlisted,
                                 items.taint));
  }
  list->taint = world.heap.taints.merge(list->taint, items.object->taint);
}

// Does nothing unless all the items are known texts.
bool sort_texts(Heap& heap, std::vector<Value>& items) {
  constexpr size_t kLongest = 1024;
  const auto is_plain = [](const Value& item) { return item.is_known_string() && item.size <= kLongest; };
  if (!std::ranges::all_of(items, is_plain)) return false;
  heap.step(items.size() * 16);
  std::ranges::stable_sort(items, {}, &Value::text);
  return true;
}

Outcome copy_list(World& world, const Call& call) {
  if (!call.keyword("iterable").is_undefined()) return std::nullopt;
  if (call.self.is_choice() && std::ranges::all_of(call.self.alternatives(), &Value::is_list)) {
    Value copies;
    for (Call one = call; const Value& choice : call.self.alternatives()) {
      one.self = choice;
      world.heap.gather(copies, copy_list(world, one).value_or(choice));
    }
    return world.heap.tainted(copies, call.self.taint);
  }
  const Value list = world.heap.list({});
  if (!call.self.is_nullish()) extend_list(world, list.object, call.self);
  if (call.model->with == "unordered" ||
      (call.model->with == "sorted" && !(call.keywords.empty() && sort_texts(world.heap, list.object->items))))
    unsettle(*list.object);
  if (call.model->with != "reversed") return list;
  std::ranges::reverse(list.object->items);
  return world.heap.tainted(list, call.self.is_known_string() ? world.control.mark(label::kReversed, call.site) : 0);
}

Outcome new_array(World& world, const Call& call) {
  const auto most = static_cast<int64_t>(world.heap.precision.built_items);
  if (call.rest.is_undefined() && (call.args.size() != 1 || call[0].is_string())) return world.heap.list(call.args);
  const auto count = to_index(call[0]);
  if (count && *count >= 0 && *count <= most && call.rest.is_undefined())
    return world.heap.list(std::vector<Value>(*count));
  // What is not known may be an item, and no length.
  const Value list = world.heap.list({}, true);
  list.object->taint = world.heap.taints.possible(world.heap.taints.data(world.calls.argument_taint(call)));
  return list;
}

Outcome count_range(World& world, const Call& call) {
  const auto most = static_cast<int64_t>(world.heap.precision.built_items);
  const auto first = call.args.size() > 1 ? to_index(call[0]) : 0;
  const auto last = to_index(call[call.args.size() > 1 ? 1 : 0]);
  const auto stride = call.args.size() > 2 ? to_index(call[2]) : 1;
  const Value list = world.heap.list({});
  if (!first || !last || stride.value_or(0) == 0 || (*last - *first) / *stride > most) {
    const Taint lost = first && last && stride ? world.heap.approximated() : 0;
    world.heap.store_unknown(list.object, Value::unknown(world.heap.taints.merge(
                                              lost, world.heap.taints.controls(world.calls.argument_taint(call)))));
    return list;
  }
  for (int64_t i = *first; *stride > 0 ? i < *last : i > *last; i += *stride)
    world.heap.push(list.object, Value::of(static_cast<double>(i)));
  return list;
}

Outcome add_items(World& world, const Call& call) {
  if (!call.self.is_list()) return std::nullopt;
  Object* list = call.self.object;
  const std::string& form = call.model->with;
  const size_t before = list->items.size();
  for (const Value& item : form == "at" ? std::vector{call[1]} : call.args) {
    if (form == "each") {
      extend_list(world, list, item);
    } else {
      world.heap.push(list, item);
    }
  }
  if (!call.rest.is_undefined()) world.heap.store_unknown(list, call.rest);
  if (form == "front" || form == "at") {
    world.heap.step(before / 16);
    const auto place = form == "at" ? to_index(call[0]) : 0;
    if (!place || !call.rest.is_undefined() || !world.heap.is_certain(list)) unsettle(*list);
    const auto size = static_cast<int64_t>(before);
    const int64_t at = std::clamp<int64_t>(place.value_or(0) + (place.value_or(0) < 0 ? size : 0), 0, size);
    std::rotate(list->items.begin() + at, list->items.begin() + static_cast<ptrdiff_t>(before), list->items.end());
  }
  if (form == "anywhere") unsettle(*list);
  if (call.method != nullptr && *call.method == "add") return call.self;
  return list->open ? Value::unknown() : Value::of(static_cast<double>(list->items.size()));
}

Outcome make_queue(World& world, const Call& /*call*/) { return world.heap.list({}, true); }

Outcome take_item(World& world, const Call& call) {
  if (!call.self.is_list()) return std::nullopt;
  std::vector<Value>& items = call.self.object->items;
  if (call.model->with == "anywhere") unsettle(*call.self.object);
  const bool is_first = call.model->with == "front" || to_index(call[0]) == 0;
  if (!is_exact_list(world.heap, call.self) || (!is_first && !call.args.empty())) {
    call.self.object->open = true;
    if (!call.self.object->starts_known && (is_first || !call.args.empty())) world.heap.shuffle(call.self.object);
    return world.heap.any_item(*call.self.object);
  }
  if (items.empty()) return Value();
  world.heap.step(is_first ? items.size() / 64 : 0);
  const Value item = is_first ? items.front() : items.back();
  items.erase(is_first ? items.begin() : items.end() - 1);
  return world.heap.tainted(item, call.self.taint);
}

Value splice_items(Heap& heap, const Call& call) {
  std::vector<Value>& items = call.self.object->items;
  const auto size = static_cast<int64_t>(items.size());
  const int64_t start = to_index(call[0]).value_or(0);
  const int64_t begin = std::clamp<int64_t>(start < 0 ? start + size : start, 0, size);
  const int64_t end = begin + std::clamp<int64_t>(to_index(call[1]).value_or(size), 0, size - begin);
  const Value removed = heap.list({items.begin() + begin, items.begin() + end});
  const auto added = std::span(call.args).subspan(std::min<size_t>(call.args.size(), 2));
  heap.reserve(added.size_bytes());
  items.insert(items.erase(items.begin() + begin, items.begin() + end), added.begin(), added.end());
  return heap.tainted(removed, call.self.taint);
}

Outcome reorder_items(World& world, const Call& call) {
  if (call.self.is_bytes() && call.model->with == "reverse") {
    return world.heap.bytes(std::string(call.self.text().rbegin(), call.self.text().rend()),
                            world.heap.taints.merge(call.self.taint, world.control.mark(label::kReversed, call.site)));
  }
  if (!call.self.is_list()) return std::nullopt;
  std::vector<Value>& items = call.self.object->items;
  world.heap.step(items.size() / 4);
  const bool is_known_start = std::exchange(call.self.object->starts_known, false);
  if (call.model->with == "fill" && call.args.size() == 1 && is_exact_list(world.heap, call.self)) {
    std::ranges::fill(items, call[0]);
  } else if (call.model->with == "reverse" && is_exact_list(world.heap, call.self)) {
    std::ranges::reverse(items);
    const bool is_spelled = items.size() > 3 && items[0].is_text() && items[0].size == 1;
    if (is_spelled) return world.heap.tainted(call.self, world.control.mark(label::kReversed, call.site));
  } else if (call.model->with == "sort" && call.args.empty() && call.keywords.empty() &&
             is_exact_list(world.heap, call.self) && sort_texts(world.heap, items)) {
    return call.self;
  } else if (call.model->with == "splice" && to_index(call[0]) && (call.args.size() == 1 || to_index(call[1])) &&
             call.rest.is_undefined() && is_exact_list(world.heap, call.self)) {
    return splice_items(world.heap, call);
  } else {
    call.self.object->open = true;
    if (!is_known_start) world.heap.shuffle(call.self.object);
    for (const Value& item : call.args) {
      if (!item.is_number() && (!item.is_callable() || call.model->with != "sort"))
        world.heap.push(call.self.object, item);
    }
    if (!call.rest.is_undefined()) world.heap.store_unknown(call.self.object, call.rest);
  }
  return call.self;
}

Outcome concatenate(World& world, const Call& call) {
  Heap& heap = world.heap;
  if (call.self.is_text()) {
    Value text = call.self;
    for (const Value& part : call.args) text = append_text(heap, text, world.machine.text_of(part));
    if (!call.rest.is_undefined()) text = append_text(heap, text, world.machine.text_of(call.rest));
    return text;
  }
  if (!call.self.is_list()) return std::nullopt;
  const Value list = heap.list({}, call.self.object->open);
  const auto add = [&](const Value& part) {
    if (part.is_unknown() || std::ranges::all_of(part.alternatives(), &Value::is_list))
      return extend_list(world, list.object, part);
    heap.push(list.object, part);
  };
  if (call.model->with == "flatten") {
    std::ranges::for_each(std::vector(call.self.object->items), add);
    if (list.object->open) heap.store_unknown(list.object, Value::unknown(heap.deep_taint(call.self)));
  } else {
    add(call.self);
    std::ranges::for_each(call.args.begin(),
                          call.model->with == "pair" && !call.args.empty() ? call.args.begin() + 1 : call.args.end(),
                          add);
    if (!call.rest.is_undefined()) {
      add(call.rest);
      list.object->open = true;
    }
  }
  return list;
}

// map, filter, some, every, find and each; "spread" maps lists of arguments. Python passes the function first, and only
// the item to it.
Outcome visit_items(World& world, const Call& call) {
  Heap& heap = world.heap;
  const std::string& form = call.model->with;
  const bool python = world.control.family() == Family::kPython;
  const bool is_test = python && (form == "some" || form == "every");
  const Value function = is_test ? Value::null() : call[0];
  const Value subject = python ? call[is_test ? 0 : 1] : call.self;
  if (!python && !function.is_callable() && !(function.is_unknown() && function.object != nullptr) &&
      !function.is_api() && !function.is_choice()) {
    return form == "map" && call.model->unbound ? copy_list(world, call) : std::nullopt;
  }
  const bool is_map = subject.is_object() && subject.object->type == Object::Type::kDict && !python;
  const Value items = world.members.items_of(subject);
  const Value results = heap.list({});
  Taint decided_by = 0;
  bool is_known = !items.object->open;
  Outcome found;
  double position = 0;
  world.machine.walker.for_each(items, [&](const Value& item) {
    if (found && is_known) return;
    Call one{.site = call.site, .args = {item}, .self = call[1]};
    if (is_map)
      one.args = {world.members.index(item, Value::of(1), call.site),
                  world.members.index(item, Value::of(0.0), call.site)};
    if (is_map) one.args.push_back(subject);
    for (size_t i = 2; python && form == "map" && i < call.args.size(); ++i)
      one.args.push_back(heap.any_item(*world.members.items_of(call[i]).object));
    if (!python && !is_map)
      one.args.insert(one.args.end(), {items.object->open ? Value::unknown() : Value::of(position++), subject});
    if (form == "spread") {
      const Value given = world.members.items_of(item);
      one.args = given.object->items;
      if (given.object->open) one.rest = Value::unknown(world.heap.deep_taint(given));
    }
    const Value result = function.is_nullish() ? item : world.calls.call(function, std::move(one));
    if (form == "map" || form == "spread") return heap.push(results.object, result);
    if (form == "flat")
      return std::ranges::all_of(result.alternatives(), &Value::is_list) ? extend_list(world, results.object, result)
                                                                         : heap.push(results.object, result);
    const auto truth = truth_of(result, world.control.family());
    if (!truth) decided_by = heap.taints.merge(decided_by, heap.taints.controls(result.taint));
    is_known = is_known && truth.has_value();
    if (truth != false && form != "each") heap.push(results.object, item);
    if (form != "filter" && form != "each" && truth == (form != "every")) found = item;
  });
  if (form == "each") return Value();
  if (form == "map" || form == "spread" || form == "flat" || form == "filter") {
    results.object->open = results.object->open || !is_known;
    if (!is_known && form == "filter") unsettle(*results.object);
    results.object->taint = heap.taints.merge(results.object->taint, decided_by);
    results.object->holds_bytes =
        form == "map" && !python && (subject.is_bytes() || items.object->holds_bytes) && !call.model->unbound;
    return results;
  }
  if (!is_known)
    return form == "find" ? heap.tainted(heap.join(heap.any_item(*results.object), Value::unknown()), decided_by)
                          : Value::unknown(decided_by);
  return form == "find" ? found.value_or(Value()) : Value::boolean(found.has_value() == (form == "some"));
}

Outcome reduce_items(World& world, const Call& call) {
  const bool python = world.control.family() == Family::kPython;
  const size_t start = python ? 2 : 1;
  Outcome sum = call.args.size() > start ? Outcome(call[start]) : std::nullopt;
  const bool is_reversed = call.model->with == "reversed";
  const Value items =
      is_reversed ? copy_list(world, call).value_or(call.self) : world.members.items_of(python ? call[1] : call.self);
  double position = 0;
  world.machine.walker.for_each(items, [&](const Value& item) {
    const Value index = items.object->open || is_reversed ? Value::unknown() : Value::of(position++);
    const Value next = sum ? world.calls.call(call[0], {.site = call.site, .args = {*sum, item, index, items}}) : item;
    sum = sum && items.object->open ? world.heap.join(*sum, next, true) : next;
  });
  return sum.value_or(Value::unknown());
}

// With "index", `enumerate`. With "cycle", a list that `zip` takes to repeat.
Outcome pair_items(World& world, const Call& call) {
  Heap& heap = world.heap;
  if (call.model->with == "cycle") {
    const Value items = world.members.items_of(call[0]);
    const Value endless = heap.tainted(heap.list(items.object->items, true), items.taint);
    endless.object->repeats = !items.object->open && !items.object->items.empty();
    return endless;
  }
  const bool counts = call.model->with == "index";
  const Value start = call.args.size() > 1 ? call[1] : call.keyword("start");
  std::vector<Value> columns;
  size_t count = SIZE_MAX;
  const Value rows = heap.list({});
  for (const Value& column : counts ? std::vector{call[0]} : call.args) {
    const Object& items = *columns.emplace_back(world.members.items_of(column)).object;
    if (items.repeats) continue;
    count = std::min(count, items.items.size());
    rows.object->open = rows.object->open || items.open;
  }
  const auto row_at = [&](std::optional<size_t> i) {
    std::vector<Value> row;
    if (counts)
      row.push_back(i && start.is_constant()
                        ? Value::of(static_cast<double>(*i) + (start.is_number() ? start.number : 0))
                        : Value::unknown());
    for (const Value& column : columns)
      row.push_back(heap.tainted(
          i ? column.object->items[*i % column.object->items.size()] : heap.any_item(*column.object), column.taint));
    return heap.list(std::move(row));
  };
  for (size_t i = 0; i < count && count != SIZE_MAX; ++i) heap.push(rows.object, row_at(i));
  if (rows.object->open || count == SIZE_MAX) heap.store_unknown(rows.object, row_at(std::nullopt));
  return rows;
}

// Every row that takes one item of each argument. With "chain", their items in turn.
Outcome combine_lists(World& world, const Call& call) {
  Heap& heap = world.heap;
  if (!call.keywords.empty() || !call.rest.is_undefined()) return std::nullopt;
  Value rows = heap.list({});
  if (call.model->with == "chain") {
    for (const Value& part : call.args) extend_list(world, rows.object, part);
    return rows;
  }
  heap.push(rows.object, heap.list({}));
  for (const Value& column : call.args) {
    const Value items = world.members.items_of(column);
    if (items.object->open || rows.object->items.size() * items.object->items.size() > heap.precision.open_list_items)
      return std::nullopt;
    for (const Value starts = std::exchange(rows, heap.list({})); const Value& start : starts.object->items) {
      for (const Value& item : items.object->items) {
        heap.push(rows.object, heap.list(start.object->items));
        heap.push(rows.object->items.back().object, heap.tainted(item, items.taint));
      }
    }
  }
  return rows;
}

// Python's `iter`, which calls a function for each item if it is given an end as well.
Outcome iterate_or_call(World& world, const Call& call) {
  if (call.args.empty()) return copy_list(world, call);
  const Value items = world.heap.list({});
  world.heap.store_unknown(items.object, world.calls.call_apart(call.self, {.site = call.site}, 0));
  return items;
}

constexpr std::string_view kPosition = ".<position>";

// An iterator is a copy of the items, which counts its steps. A generator is its own.
Outcome make_iterator(World& world, const Call& call) {
  if (call.self.is_list() && world.machine.early.is_generator(*call.self.object)) return call.self;
  const Value iterator = world.heap.list({});
  extend_list(world, iterator.object, call.self);
  world.heap.store(iterator.object, world.machine.symbol(kPosition), Value::of(0.0));
  return iterator;
}

Value make_step(World& world, const Value& value, const Value& done) {
  Object* step = world.heap.record();
  world.heap.store(step, world.machine.symbol("value"), value);
  world.heap.store(step, world.machine.symbol("done"), done);
  return Value::of(step);
}

// Nothing, once it is not known which step this is.
Outcome counted_step(World& world, Object& iterator) {
  const Symbol name = world.machine.symbol(kPosition);
  const Property* position = iterator.find(name);
  const auto count = position != nullptr ? to_index(position->value) : std::nullopt;
  if (!count) return std::nullopt;
  const auto at = static_cast<size_t>(*count);
  if (at >= iterator.items.size()) {
    return iterator.open ? make_step(world, world.heap.tainted(iterator.unlisted, iterator.taint), Value::unknown())
                         : make_step(world, {}, Value::boolean(true));
  }
  world.heap.store(&iterator, name, Value::of(static_cast<double>(at + 1)));
  return make_step(world, world.heap.tainted(iterator.items[at], iterator.taint), Value::boolean(false));
}

Outcome pick_item(World& world, const Call& call) {
  if (call.self.is_api()) return std::nullopt;
  if (const Outcome step = call.self.is_list() ? counted_step(world, *call.self.object) : std::nullopt) return step;
  const Value any = world.heap.tainted(world.heap.any_item(*world.members.items_of(call.self).object), call.self.taint);
  if (!call.model->with.empty()) world.machine.early.send(call.self, call[0]);
  if (call.model->with != "step") return call.model->with.empty() ? world.heap.join(any, call[0]) : any;
  const Value returned = world.machine.early.returned_by(call.self);
  const bool has_returned = call.self.is_list() && returned.object != call.self.object;
  return make_step(world, has_returned ? world.heap.join(any, returned) : any, Value::unknown());
}

}  // namespace

std::span<const NamedBuiltin> list_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {
      {"list.copy", copy_list},        {"list.new", new_array, true},   {"list.range", count_range},
      {"list.add", add_items, true},   {"list.take", take_item},        {"list.queue", make_queue},
      {"list.reorder", reorder_items}, {"concat", concatenate, true},   {"list.visit", visit_items},
      {"list.reduce", reduce_items},   {"list.zip", pair_items},        {"list.pick", pick_item},
      {"list.iterate", make_iterator}, {"list.combine", combine_lists}, {"list.calls", iterate_or_call},
  };
  return kBuiltins;
}

}  // namespace pkgward
