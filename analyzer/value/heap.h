#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <deque>
#include <map>
#include <memory_resource>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include "analyzer/model/labels.h"
#include "analyzer/support/function_ref.h"
#include "analyzer/support/precision.h"
#include "analyzer/support/restore.h"
#include "analyzer/value/object.h"
#include "analyzer/value/sides.h"

namespace pkgward {

// Owns the text and objects of one package's evaluation, counts its cost, and joins the two sides of a branch.
class Heap {
 public:
  // `approximated` is the label of a value from which widening has taken known text.
  Heap(uint64_t byte_limit, const Precision& precision, const Label* approximated)
      : precision(precision),
        taints(precision),
        approximated_(taints.mark(approximated, {})),
        lost_operator_(taints.mark(approximated, {}, "a shell's operator")),
        byte_limit_(byte_limit) {}

  const Precision& precision;
  Taints taints;
  SymbolTable symbols;

  // Both throw BudgetExceeded.
  void step(uint64_t count = 1) {
    if ((steps_ += count) > step_limit_) throw BudgetExceeded{"steps"};
  }
  void reserve(uint64_t bytes);
  // Between runs nothing is counted against a limit.
  void lift_limits() {
    step_limit_ = UINT64_MAX;
    is_limited_ = false;
  }
  uint64_t steps() const { return steps_; }
  uint64_t steps_left() const { return step_limit_ - std::min(steps_, step_limit_); }
  // `spare` more may be granted by note_text.
  void allow_steps(uint64_t count, uint64_t spare = 0) {
    step_limit_ = steps_ + count;
    spare_steps_ = spare;
    noted_texts_.clear();
    is_limited_ = true;
  }
  // Going once through a long text is not charged to the run, or padding would hide what follows it.
  void note_text(std::string_view text) {
    constexpr uint64_t kLongText = 2000;
    if (!is_limited_ || text.size() <= kLongText || !noted_texts_.emplace(text.data(), text.size()).second) return;
    const uint64_t granted = std::min(2 * text.size(), spare_steps_);
    spare_steps_ -= granted;
    step_limit_ += granted;
  }

  // These two borrow the characters, which must outlive the heap.
  static Value literal(std::string_view text, Taint taint = 0);
  static Value literal_bytes(std::string_view bytes, Taint taint = 0);
  Value text(std::string_view text, Taint taint = 0) { return literal(keep(text), taint); }
  Value bytes(std::string_view bytes, Taint taint = 0) { return literal_bytes(keep(bytes), taint); }
  // Each alternative with each. What is no text becomes an unknown piece.
  Value concat(const Value& left, const Value& right);
  // What the language indexes a string by: UTF-16 units or code points. Valid until a few more calls.
  const std::u32string& units(const Value& text, bool utf16);

  template <typename Type>
  Type* make() {
    return add<Type>(Type::kType);
  }
  template <typename Type>
  std::deque<Type>& all() {
    return std::get<std::deque<Type>>(objects_);
  }
  Record* record(Object* prototype = nullptr);
  Object* dict() { return add<Object>(Object::Type::kDict); }
  Scope* scope(Scope* outer = nullptr);
  Value list(std::vector<Value> items, bool open = false);
  // Those by which closures of the same code are told apart. A file's variables are the same for all of them.
  std::span<const Property> captured_by(const Function& function) const {
    const std::span<const Property> all = function.scope->properties;
    return all.first(function.scope->module != nullptr ? 0 : std::min(all.size(), precision.captured_variables));
  }
  // Reuses a scope that nothing captured.
  void release(Scope* scope);

  Value tainted(Value value, Taint taint) { return value.with_taint(taints.merge(value.taint, taint)); }
  // With the labels of everything that it holds.
  Taint deep_taint(const Value& value);

  // A few alternatives stay apart. Past that, texts keep their common start, and the rest become one unknown value
  // that keeps their labels and still leads to them. Widening treats texts so at once, so that loops settle.
  Value join(const Value& a, const Value& b, bool widen = false) { return join(a, b, widen, nullptr); }
  struct Part {
    Value value;
    Sides sides;
  };
  using Draft = boost::container::small_vector<Value, 8>;
  // Joins many values in turn. The results on the way take no room in the heap.
  class Gathering {
   public:
    explicit Gathering(Heap& heap) : heap_(heap) {}
    void add(const Value& one) { all_ = all_ ? heap_.join(*all_, one, false, &draft_) : one; }
    // For all of them or for none.
    void add(const Value& one, const Sides& sides);
    Value result() const;

   private:
    Heap& heap_;
    std::optional<Value> all_;
    Draft draft_;  // the alternatives of `all_`, if it was joined here
    boost::container::small_vector<Part, 8> parts_;
  };
  // Adds an alternative to `all`, which is undefined until it has one.
  void gather(Value& all, const Value& one) { all = all.is_undefined() ? one : join(all, one); }
  // The labels of each alternative, besides its own. One below `prefix` that an alternative has is no part of the
  // others.
  Taint shared_labels(const Value& value, std::string_view prefix = label::kHostVariable);

  // Alternatives that different sides of one split gave are never values together. These are in sides.cpp.
  static Sides sides_of(const Value& value, const Value& alternative);
  // `joined` is the join of the parts.
  Value with_sides(Value joined, std::span<const Part> parts);
  // `split` is zero until a value has needed a number for it.
  Value join_sides(const Value& first, const Value& second, uint32_t& split);
  uint32_t add_split();
  // While the result lives, a choice that is made text leaves out what cannot go with this alternative.
  [[nodiscard]] Restore<Sides> assume(const Value& value, const Value& alternative) {
    return {assumed_, sides_of(value, alternative).both(assumed_)};
  }
  // Joins what `combine` gives for each pair of alternatives that may occur together.
  Value join_pairs(const Value& left, const Value& right, FunctionRef<Value(const Value&, const Value&)> combine);
  [[nodiscard]] Restore<Sides> assume_nothing() { return {assumed_, Sides()}; }
  // While the result lives, older objects get no sides: they may also hold what another run of this code gave them.
  [[nodiscard]] Restore<uint32_t> begin_run() { return {run_began_, tick()}; }
  // Visits the alternatives that can go with what is assumed.
  void for_each_possible(const Value& value, FunctionRef<void(const Value&)> visit) const {
    for_each_beside(assumed_, value, visit);
  }
  // While it lives, one run of some code stands for several.
  class Repeating {
   public:
    explicit Repeating(Heap& heap);
    ~Repeating();
    Repeating(const Repeating&) = delete;
    Repeating& operator=(const Repeating&) = delete;

   private:
    Heap& heap_;
    Restore<uint32_t> run_;
  };

  // Any one of a container's items or values.
  Value any_item(Object& container);
  // Of a value whose known text was lost.
  Taint approximated() const { return approximated_; }

  void store(Object* object, Symbol key, const Value& value);
  // What the property would hold with this as one more alternative.
  Value gathered(Object& object, Symbol key, const Value& value);
  // What is stored in `source` from now on is added to `follower`.
  using Field = std::pair<Object*, Symbol>;
  void follow(Field source, Field follower);
  void store_unknown(Object* object, const Value& value);
  void store_item(Object* list, size_t index, const Value& value);
  void push(Object* list, const Value& value);
  // It holds such data somewhere, as a queue or a stream does.
  void absorb(Object* object, Taint labels);
  // From now on any item of the list may be at any place.
  void shuffle(Object* list) const { list->is_shuffled = list->is_shuffled || !keeps_order_; }
  // For code that is only read and not known to run: a list's changes cannot be undone, so it keeps its order.
  [[nodiscard]] Restore<bool> keep_order() { return {keeps_order_, true}; }
  // Whether a change made now certainly happens, as seen by later users of the object.
  bool is_certain(const Object* object) const { return object->born >= branch_.id && !object->is_many; }

  // The objects that the value leads to, and that were born in that span, stand for several from now on.
  void make_many(const Value& value, uint32_t first_born, uint32_t end);
  // Until the innermost result of `weaken_stores_before` ends.
  void weaken_more(uint32_t born) { weak_before_ = std::max(weak_before_, born); }
  // While the result lives, a store to an object that was born earlier adds to what the property holds.
  [[nodiscard]] Restore<uint32_t> weaken_stores_before(uint32_t born) {
    return {weak_before_, std::max(weak_before_, born)};
  }

  // One side of a branch runs between begin and end. `end` undoes its stores and returns them, and `merge` joins them.
  struct Branch {
    uint32_t id = 0;
    size_t trail_size = 0;
    Taint guard = 0;
    uint32_t level = 0;  // of the innermost branch that a probe decides
  };
  struct Change {
    Object* object;
    uint32_t slot;
    Value value;
    uint32_t level = 0;  // of the store
  };
  // How many calls deep the evaluator is.
  void set_level(uint32_t level) { level_ = level; }
  Branch begin_branch(Taint guard);
  std::vector<Change> end_branch(const Branch& outer);
  void merge(const std::vector<Change>& first, const std::vector<Change>& second, Taint guard, bool widen = false,
             uint32_t* split = nullptr);
  void apply(const std::vector<Change>& changes);
  uint32_t branch_id() const { return branch_.id; }
  // No object that is made from now on is born earlier.
  uint32_t clock() const { return clock_; }
  // The same, and every object so far is born earlier.
  uint32_t tick() { return ++clock_; }
  // Grows whenever a join or a push gives an older object data that it did not hold.
  uint64_t growth() const { return growth_; }

  // From such a moment on, the values that older variables lose are kept, for a path that has left and will rejoin.
  using Moment = uint32_t;
  Moment begin_keeping() { return kept_for_ = moments_.emplace_back(++clock_); }
  // Every value that was lost since, as an exception may leave any of them behind.
  std::vector<Change> take_all_lost(Moment moment) { return take_lost({&moment, 1}, true); }
  // Only those that the variables had at one of the moments, which ascend.
  std::vector<Change> take_lost(std::span<const Moment> moments, bool all = false);
  void join_lost(const std::vector<Change>& lost, Taint guard = 0);
  // Ends this moment and the later ones.
  void stop_keeping(Moment first);

  static constexpr uint32_t kWholeObject = UINT32_MAX;  // in place of a slot
  // While it lives, it lists what is read from and stored in the objects that exist already.
  class Watch {
   public:
    explicit Watch(Heap& heap);
    ~Watch();
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;

    std::span<const Change> reads() const { return std::span(heap_.watched_.reads).subspan(first_read_); }
    // Each watch inside this one notes a place again. This drops the repeats, for the watches outside it too.
    std::span<const Change> distinct_reads() const;
    std::span<const Change> stores() const { return std::span(heap_.watched_.stores).subspan(first_store_); }

   private:
    Heap& heap_;
    uint32_t outer_;
    size_t first_read_;
    size_t first_store_;
  };
  // Those of all watches.
  std::span<const Change> watched_stores() const { return watched_.stores; }
  // The innermost watch also takes in the objects that were made since it began.
  void extend_watch() { watch_ = watch_ != 0 ? ++clock_ : 0; }
  void note_read(Object* object, Property& property) {
    if (object->born < watch_ && std::exchange(property.read_in, watch_) != watch_) record_read(object, property);
  }
  void note_store(Object* object, uint32_t slot, const Value& value);
  // All of it was read, or a key that it does not have yet.
  void note_read(Object& object) {
    if (object.born < watch_ && std::exchange(object.read_in, watch_) != watch_)
      watched_.reads.push_back({&object, kWholeObject});
  }

  // After BudgetExceeded left branches open.
  void abandon_branches();

 private:
  // It pays first, so that a budget which runs out leaves no half-made object.
  template <typename Type>
  Type* add(Object::Type type) {
    reserve(sizeof(Type));
    Type* object = &all<Type>().emplace_back();
    object->type = type;
    object->born = clock_;
    return object;
  }
  Taint joined_labels(const Value& left, const Value& right);
  void record_read(Object* object, const Property& property);
  void forward(Field source, const Value& given);
  void note_growth(Taint before, Taint after);
  // The result's alternatives go to `draft` if there is one.
  Value join(const Value& a, const Value& b, bool widen, Draft* draft);
  Value join_unknown(const Value& a, const Value& b, Taint taint);
  void widen_texts(std::vector<Value>& choices, Taint taint);
  std::string_view keep(std::string_view text);
  void store_slot(Object* object, uint32_t slot, const Value& value, uint32_t level);
  Taint guard_of_store(Taint guard, uint32_t branch_level, uint32_t store_level);
  Taint guard_of_store() { return guard_of_store(branch_.guard, branch_.level, level_); }
  const Value* keep(std::span<const Value> choices);
  Value make_choice(std::vector<Value>& choices, Taint taint, uint8_t flags, bool widen, Draft* draft);

  struct Watched {
    std::vector<Change> reads;
    std::vector<Change> stores;
  };
  struct Lost {
    Change change;
    Moment at;
  };
  struct Units {
    std::string_view of;
    bool utf16 = false;
    std::u32string units;
  };

  void for_each_beside(Sides taken, const Value& value, FunctionRef<void(const Value&)> visit) const;

  Taint approximated_;
  Taint lost_operator_;  // the only such mark with a detail
  uint64_t steps_ = 0;
  uint64_t step_limit_ = UINT64_MAX;
  uint64_t spare_steps_ = 0;
  std::set<std::pair<const char*, size_t>> noted_texts_;
  bool is_limited_ = false;
  bool keeps_order_ = false;
  uint64_t bytes_ = 0;
  uint64_t byte_limit_;
  std::pmr::monotonic_buffer_resource arena_;
  FlatMap<const void*, size_t> room_after_;  // by the end of a text that can grow in place
  std::array<Units, 4> units_;
  size_t oldest_units_ = 0;
  std::tuple<std::deque<Object>, std::deque<Record>, std::deque<Scope>, std::deque<Class>, std::deque<Instance>,
             std::deque<Regex>, std::deque<Accessor>, std::deque<Function>, std::deque<Bound>, std::deque<Settler>>
      objects_;
  std::vector<Scope*> free_scopes_;
  std::vector<Object*> unvisited_;
  std::vector<Value> joined_;  // the alternatives of the join that is being made
  std::vector<Change> trail_;
  std::vector<Lost> lost_;
  std::vector<Moment> moments_;
  Moment kept_for_ = 0;  // the last of them
  Watched watched_;
  Splits splits_;
  Sides assumed_;
  uint32_t run_began_ = 0;
  uint32_t weak_before_ = 0;
  std::map<Field, std::vector<Field>> followers_;
  bool is_forwarding_ = false;
  uint32_t watch_ = 0;
  uint64_t growth_ = 0;
  Branch branch_;
  uint32_t clock_ = 0;
  uint32_t visit_ = 0;
  uint32_t level_ = 0;
};

// Apart from their labels and flags.
bool is_same(const Value& a, const Value& b);
// Whether a text is more than a name or a path: a command, code, or something encoded.
bool may_be_code(const Value& value);
bool holds_address(const Value& value);

}  // namespace pkgward
