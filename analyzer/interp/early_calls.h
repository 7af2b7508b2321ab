#pragma once

#include "analyzer/interp/control.h"
#include "analyzer/support/function_ref.h"

namespace pkgward {

class Machine;

// Callbacks, async functions and generators are evaluated at once, though they really run later. One that had effects
// runs again, as a guess, if something that it read has since been given a command, an address, data or a function.
class EarlyCalls {
 public:
  explicit EarlyCalls(Machine& machine);

  // `body` makes the call.
  Value run(Deferred call, FunctionRef<Value()> body);
  // The call at this place has been waited for, so nothing that follows comes before it.
  void note_finished(Site site);
  void run_stale();
  std::vector<Heap::Change> values_read(const Heap::Watch& watch);
  // Whether one of those places has since been given a command, an address, data or a function.
  bool has_news(std::span<const Heap::Change> reads);

  // A promise is its value. Until it has one, it is an unknown value that holds its settler.
  Settler* make_settler(bool rejects = false);
  void settle(Settler& settler, const Value& value);
  Value result_of(Settler& settler);
  Value settled(const Value& promise);
  // The guards of code that waits for the promise, whose labels then become those of its result.
  Taint take_wait(Value& promise);

  // A generator is the list of what it yields.
  Object* start_generator(Function& function);
  void send(const Value& generator, const Value& value);
  bool is_generator(Object& list) const { return list.find(inbox_name_) != nullptr; }
  // Any other value is itself.
  Value returned_by(const Value& generator);
  Value sent_to(Object& generator);

 private:
  Frame& keeper();
  Value read(Object& cell);
  Taint data_of_entries(const Object& object);
  bool is_news(const Value& before, const Value& now);
  bool is_stale(const Heap::Change& read);

  Machine& machine_;
  Heap& heap_;
  Control& control_;
  Symbol content_name_;
  Symbol inbox_name_;
  Symbol returned_name_;
  bool is_repeating_ = false;
};

}  // namespace pkgward
