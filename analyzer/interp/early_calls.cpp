#include <algorithm>

#include "analyzer/interp/machine.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

Settler* settler_of(const Value& promise) {
  return promise.is_unknown() && promise.object != nullptr ? promise.object->as<Settler>() : nullptr;
}

bool is_pending(const Value& promise) {
  return std::ranges::any_of(promise.alternatives(),
                             [](const Value& one) { return settler_of(one) != nullptr && !settler_of(one)->settled; });
}

size_t size_of(const Object& object) {
  return object.type == Object::Type::kList ? object.items.size() : object.properties.size();
}

bool is_among(const Value& value, std::span<const Value> others) {
  return std::ranges::any_of(others, [&](const Value& other) {
    return std::ranges::any_of(other.alternatives(), [&](const Value& one) {
      return one.kind == value.kind && one.size == value.size && one.data == value.data;
    });
  });
}

}  // namespace

EarlyCalls::EarlyCalls(Machine& machine)
    : machine_(machine),
      heap_(machine.heap),
      control_(machine.control),
      content_name_(machine.symbol(".<content>")),
      inbox_name_(machine.symbol(".<inbox>")),
      returned_name_(machine.symbol(ir::kReturnedMember)) {}

// The file or the entry point, at whose end the event loop has its turn.
Frame& EarlyCalls::keeper() {
  Frame* frame = &control_.frame();
  while (frame->callee != nullptr) frame = frame->caller;
  return *frame;
}

// Of an object that was read whole, its size and the labels of its entries.
std::vector<Heap::Change> EarlyCalls::values_read(const Heap::Watch& watch) {
  std::vector<Heap::Change> reads;
  heap_.step(watch.reads().size() / 8);
  const std::span<const Heap::Change> distinct = watch.distinct_reads();
  reads.reserve(distinct.size());
  for (const Heap::Change& read : distinct) {
    heap_.reserve(sizeof(read));
    const Object& object = *read.object;
    if (read.slot == Heap::kWholeObject) {
      reads.push_back(
          {read.object, read.slot, Value::of(static_cast<double>(size_of(object)), data_of_entries(object))});
    } else if (read.slot < object.properties.size()) {
      reads.push_back({read.object, read.slot, object.properties[read.slot].value});
    }
  }
  return reads;
}

Taint EarlyCalls::data_of_entries(const Object& object) {
  if (object.type > Object::Type::kList || size_of(object) > heap_.precision.joined_items) return 0;
  Taint all = 0;
  for (const Value& item : object.items) all = heap_.taints.merge(all, item.taint);
  for (const Property& field : object.properties) all = heap_.taints.merge(all, field.value.taint);
  return heap_.taints.data(all);
}

Value EarlyCalls::run(Deferred call, FunctionRef<Value()> body) {
  if (is_repeating_) return body();
  const uint64_t effects = machine_.outside().effects();
  const uint64_t began_at = heap_.steps();
  call.guard = heap_.taints.merge(call.guard, control_.guards());
  const Heap::Watch watch(heap_);
  const Value result = body();
  const bool waits = std::ranges::any_of(call.call.args, is_pending);
  // A short one may have done nothing for want of what comes later.
  constexpr size_t kFewReads = 16;
  const bool may_wait = control_.is_careful() && watch.reads().size() <= kFewReads;
  if (!waits && !may_wait && machine_.outside().effects() == effects) return result;

  call.trigger.phase = control_.phase();
  call.trigger.by_command = call.trigger.by_command || control_.trigger().by_command;
  call.trigger.certainty = Certainty::kPossible;
  EarlyCall early{std::move(call), values_read(watch), waits ? make_settler() : nullptr, heap_.steps() - began_at};
  heap_.reserve(sizeof(EarlyCall));
  Settler* gives = keeper().early.emplace_back(std::move(early)).gives;
  return gives != nullptr ? heap_.join(result, Value::one_of(gives, 0)) : result;
}

void EarlyCalls::note_finished(Site site) {
  std::vector<EarlyCall>& early = keeper().early;
  const auto waits = [](const Heap::Change& read) { return read.object->as<Settler>() != nullptr; };
  if (early.empty() || early.back().call.call.site != site) return;
  std::erase_if(early.back().reads, std::not_fn(waits));
}

bool EarlyCalls::is_news(const Value& before, const Value& now) {
  constexpr size_t kSearchedBytes = 256;
  if (before.taint == now.taint && is_among(now, {&before, 1})) return false;
  const auto is_new_code = [&](const Value& one) {
    const bool is_path = one.is_text() && contains(one.text().substr(0, kSearchedBytes), "/");
    Function* function = one.as<Function>();
    return (is_path || may_be_code(one) || (function != nullptr && machine_.effort().names_sink(*function))) &&
           !is_among(one, {&before, 1});
  };
  if (std::ranges::any_of(now.alternatives(), is_new_code)) return true;
  Taints& taints = heap_.taints;
  const Taint data = taints.without(taints.without(taints.data(heap_.deep_taint(now)), "host"), "packaged");
  return data != 0 && taints.minus(data, heap_.deep_taint(before)) != 0;
}

bool EarlyCalls::is_stale(const Heap::Change& read) {
  Object& object = *read.object;
  if (read.slot != Heap::kWholeObject) {
    if (read.slot >= object.properties.size()) return false;
    const Value now = object.properties[read.slot].value;
    // Anything that a promise gives is news, a record of options too.
    return object.as<Settler>() != nullptr ? read.value.is_undefined() && !now.is_nullish() : is_news(read.value, now);
  }
  if (is_news(Value::unknown(read.value.taint), Value::unknown(data_of_entries(object)))) return true;
  for (auto i = static_cast<size_t>(read.value.number); i < size_of(object); ++i) {
    heap_.step();
    if (is_news({}, object.type == Object::Type::kList ? object.items[i] : object.properties[i].value)) return true;
  }
  return false;
}

bool EarlyCalls::has_news(std::span<const Heap::Change> reads) {
  return std::ranges::any_of(reads, [&](const Heap::Change& read) { return is_stale(read); });
}

void EarlyCalls::run_stale() {
  const Restore repeating(is_repeating_, true);
  uint64_t spent = 0;
  for (EarlyCall& early : std::exchange(control_.frame().early, {})) {
    if (!has_news(early.reads)) continue;
    // Past that, it takes its turn among the functions that have escaped, each of which has a budget.
    if (spent + early.steps > heap_.precision.rerun_steps) {
      machine_.calls.escape(early.call.callee, early.call.call.site);
      continue;
    }
    const uint64_t began_at = heap_.steps();
    const auto weak = heap_.weaken_stores_before(heap_.tick());
    const Value result = machine_.calls.run_later(std::move(early.call));
    spent += heap_.steps() - began_at;
    if (early.gives != nullptr) settle(*early.gives, result);
  }
}

Value EarlyCalls::read(Object& cell) {
  Property* content = cell.find(content_name_);
  if (content == nullptr) return {};
  heap_.note_read(&cell, *content);
  return content->value;
}

Settler* EarlyCalls::make_settler(bool rejects) {
  auto* settler = heap_.make<Settler>();
  settler->rejects = rejects;
  heap_.store(settler, content_name_, {});
  return settler;
}

// Its own branches are joined here, so that a promise that only one of them settles is not taken to be absent.
void EarlyCalls::settle(Settler& settler, const Value& value) {
  if (settler.rejects) return control_.note_raised(value);
  Taints& taints = heap_.taints;
  const Value earlier = settler.properties[0].value;
  Value result = heap_.tainted(settler.settled ? heap_.join(earlier, value) : value, control_.guards());
  // A promise keeps the delay label only if every call that settles it is delayed.
  if (settler.settled && taints.has(earlier.taint, label::kDelay) != taints.has(control_.guards(), label::kDelay))
    result.taint = taints.without(result.taint, label::kDelay);
  if (settler.settled) {
    result.taint = taints.without(result.taint, label::kConditional);
  } else if (taints.telling(control_.guards()) != 0) {
    result = heap_.tainted(result, control_.mark(label::kConditional, {}));
  }
  settler.properties[0].value = result;
  heap_.note_store(&settler, 0, result);
  settler.settled = true;
}

Taint EarlyCalls::take_wait(Value& promise) {
  Taints& taints = heap_.taints;
  const Taint condition = taints.has(promise.taint, label::kConditional) ? taints.telling(promise.taint) : 0;
  const Taint rest = taints.without(promise.taint, label::kConditional);
  promise.taint = rest;
  return taints.merge(condition, taints.merge(taints.only(rest, label::kDelay), taints.only(rest, label::kPrompt)));
}

Value EarlyCalls::result_of(Settler& settler) {
  const Value result = read(settler);
  return settler.settled ? result : Value::one_of(&settler, 0);
}

Value EarlyCalls::settled(const Value& promise) {
  Value value = promise;
  for (const Value& choice : promise.alternatives()) {
    Settler* settler = settler_of(choice);
    if (settler == nullptr) continue;
    if (const Value result = read(*settler); settler->settled) value = heap_.join(value, result);
  }
  return value;
}

Object* EarlyCalls::start_generator(Function& function) {
  if (function.inbox == nullptr) {
    function.inbox = heap_.record();
    heap_.store(function.inbox, content_name_, {});
    function.inbox->born = function.born;
  }
  Object* generator = heap_.list({}).object;
  heap_.store(generator, inbox_name_, Value::of(function.inbox));
  return generator;
}

// What drives a generator as an async function only sends back what it yielded, which a yield gives anyway.
void EarlyCalls::send(const Value& generator, const Value& value) {
  const Property* inbox = generator.is_list() ? generator.object->find(inbox_name_) : nullptr;
  if (inbox == nullptr || !inbox->value.is_object() || value.is_nullish()) return;
  Object* cell = inbox->value.object;
  const std::vector<Value>& yielded = generator.object->items;
  heap_.step(yielded.size() / 8);
  const auto is_new_text = [&](const Value& one) { return one.is_known_string() && !is_among(one, yielded); };
  Taints& taints = heap_.taints;
  if ((!value.is_choice() && is_new_text(value)) ||
      taints.minus(taints.data(heap_.deep_taint(value)), heap_.deep_taint(generator)) != 0)
    heap_.store(cell, content_name_, heap_.join(read(*cell), value));
}

Value EarlyCalls::returned_by(const Value& generator) {
  if (std::ranges::none_of(generator.alternatives(), &Value::is_list)) return generator;
  std::optional<Value> all;
  for (const Value& one : generator.alternatives()) {
    const Property* returned = one.is_list() ? one.object->find(returned_name_) : nullptr;
    const Value value = returned != nullptr ? returned->value : one;
    all = all ? heap_.join(*all, value) : value;
  }
  return heap_.tainted(*all, generator.taint);
}

Value EarlyCalls::sent_to(Object& generator) {
  const Property* inbox = generator.find(inbox_name_);
  return inbox != nullptr && inbox->value.is_object() ? read(*inbox->value.object) : Value();
}

}  // namespace pkgward
