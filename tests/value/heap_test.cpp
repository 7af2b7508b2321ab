#include "analyzer/value/heap.h"

#include <gmock/gmock.h>

#include "analyzer/model/hole.h"
#include "analyzer/support/limits.h"

namespace pkgward {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

std::vector<std::string> texts_of(const Value& value) {
  std::vector<std::string> texts;
  for (const Value& one : value.alternatives()) texts.push_back(one.is_text() ? hole::spell(one.text()) : "no text");
  return texts;
}

// Whether the value is that object, or holds it among those that were too many to keep apart.
bool leads_to(const Value& value, const Object* object) {
  return std::ranges::any_of(value.alternatives(), [&](const Value& one) {
    if (one.is_object()) return one.object == object;
    return one.is_unknown() && one.object != nullptr &&
           std::ranges::any_of(one.object->items, [&](const Value& item) { return leads_to(item, object); });
  });
}

class SmallHeap : public testing::Test {
 protected:
  std::vector<Heap::Change> store_in_branch(std::string_view text) {
    const Heap::Branch outer = heap.begin_branch(guard);
    heap.store(record, key, Heap::literal(text));
    return heap.end_branch(outer);
  }
  const Value& stored() const { return record->find(key)->value; }

  const Label approximated{.name = "approximated.text", .bookkeeping = true};
  const Label secret{.name = "credential.variable"};
  const Label probe{.name = "probe.host", .controls = true};
  const Precision precision{.choices = 4, .joined_items = 4};
  Heap heap{kMiB, precision, &approximated};
  const Taint token = heap.taints.mark(&secret, {0, 1}, "TOKEN");
  const Taint guard = heap.taints.mark(&probe, {0, 2});
  Object* const record = heap.record();
  const Symbol key = heap.symbols.intern("key");
};

TEST_F(SmallHeap, ConcatenatesEachAlternative) {
  const Value either = heap.join(Heap::literal("a"), Heap::literal("b"));
  EXPECT_THAT(texts_of(heap.concat(either, Heap::literal("-long-ending"))),
              UnorderedElementsAre("a-long-ending", "b-long-ending"));
  EXPECT_THAT(texts_of(heap.concat(Heap::literal("a"), Value::api(900))), ElementsAre("a{?}"));
}

TEST_F(SmallHeap, GatheredAlternativesOutliveTheirGathering) {
  const auto gathered = [&](std::initializer_list<std::string_view> texts) {
    Heap::Gathering all(heap);
    for (const std::string_view text : texts) all.add(Heap::literal(text));
    return all.result();
  };
  const Value first = gathered({"a", "b", "c", "a"});
  const Value second = gathered({"x", "y", "z"});
  EXPECT_THAT(texts_of(first), UnorderedElementsAre("a", "b", "c"));
  EXPECT_THAT(texts_of(second), UnorderedElementsAre("x", "y", "z"));
  EXPECT_TRUE(gathered({}).is_undefined());
}

TEST_F(SmallHeap, AJoinKeepsAFewTextsApartWithTheirLabels) {
  const Value joined = heap.join(Heap::literal("a"), Heap::literal("b", token));
  EXPECT_THAT(texts_of(joined), ElementsAre("a", "b"));
  EXPECT_EQ(joined.taint, token);
  EXPECT_THAT(texts_of(heap.join(joined, Heap::literal("a"))), ElementsAre("a", "b"));
}

TEST_F(SmallHeap, AJoinOfTwoNumbersIsUnknown) {
  EXPECT_TRUE(heap.join(Value::of(1.0), Value::of(1.0)).is_number());
  const Value joined = heap.join(Value::of(1.0), Value::of(2.0, token));
  EXPECT_TRUE(joined.is_unknown());
  EXPECT_EQ(joined.taint, token);
}

TEST_F(SmallHeap, AJoinWithNullKeepsTheText) {
  const Value joined = heap.join(Value::null(), Heap::literal("a"));
  EXPECT_THAT(texts_of(joined), ElementsAre("a"));
  EXPECT_TRUE(joined.has(Value::kMaybeAbsent));
}

TEST_F(SmallHeap, WideningKeepsTheCommonStartAndSaysThatTextWasLost) {
  const Value joined = heap.join(Heap::literal("make all"), Heap::literal("make test", token), true);
  EXPECT_THAT(texts_of(joined), ElementsAre("make {?}"));
  EXPECT_TRUE(heap.taints.has(joined.taint, "credential"));
  EXPECT_TRUE(heap.taints.has(joined.taint, "approximated"));
}

TEST_F(SmallHeap, EveryFunctionOfALargeTableStaysReachable) {
  std::vector<Value> functions(20);
  Value joined;
  for (Value& function : functions) {
    function = Value::of(heap.make<Function>());
    joined = heap.join(joined, function);
  }
  EXPECT_LE(joined.alternatives().size(), precision.choices);
  const Value any = heap.any_item(*heap.list(functions).object);
  for (const Value& function : functions) {
    EXPECT_TRUE(leads_to(joined, function.object));
    EXPECT_TRUE(leads_to(any, function.object));
  }
}

TEST_F(SmallHeap, AnyItemOfALongListHasTheLabelsOfTheLast) {
  std::vector<Value> items(20, Heap::literal("a"));
  items.push_back(Value::unknown(token));
  EXPECT_TRUE(heap.taints.has(heap.any_item(*heap.list(items).object).taint, "credential"));
}

TEST_F(SmallHeap, DeepTaintEndsOnACycle) {
  heap.store(record, key, heap.list({Value::of(record), Value::unknown(token)}));
  EXPECT_EQ(heap.deep_taint(Value::of(record)), token);
}

TEST_F(SmallHeap, ABranchIsUndoneUntilItIsMerged) {
  heap.store(record, key, Heap::literal("before"));
  const std::vector<Heap::Change> changes = store_in_branch("then");
  EXPECT_THAT(texts_of(stored()), ElementsAre("before"));
  heap.merge(changes, {}, guard);
  EXPECT_THAT(texts_of(stored()), UnorderedElementsAre("before", "then"));
  EXPECT_EQ(stored().taint, guard);
}

TEST_F(SmallHeap, AValueThatBothBranchesReplaceIsGone) {
  heap.store(record, key, Heap::literal("before", token));
  const std::vector<Heap::Change> first = store_in_branch("then");
  heap.merge(first, store_in_branch("else"), guard);
  EXPECT_THAT(texts_of(stored()), UnorderedElementsAre("then", "else"));
  EXPECT_EQ(stored().taint, guard);
}

TEST_F(SmallHeap, APathThatLeftGetsBackOnlyTheValueThatItLeftWith) {
  heap.store(record, key, Heap::literal("left with"));
  const Heap::Moment moment = heap.begin_keeping();
  for (const std::string_view text : {"between", "last"}) heap.store(record, key, Heap::literal(text));
  heap.join_lost(heap.take_lost({&moment, 1}), guard);
  EXPECT_THAT(texts_of(stored()), UnorderedElementsAre("left with", "last"));
  EXPECT_EQ(stored().taint, guard);
}

TEST_F(SmallHeap, NestedAttemptsKeepEachLostValueOnce) {
  heap.store(record, key, Heap::literal("first"));
  const Heap::Moment outer = heap.begin_keeping();
  const Heap::Moment inner = heap.begin_keeping();
  for (const std::string_view text : {"second", "third"}) heap.store(record, key, Heap::literal(text));
  heap.join_lost(heap.take_all_lost(inner));
  EXPECT_THAT(texts_of(stored()), UnorderedElementsAre("first", "second", "third"));
  EXPECT_EQ(heap.take_all_lost(outer).size(), 2U);
}

TEST_F(SmallHeap, AnOuterWatchKeepsOnlyTheReadsOfWhatIsOlderThanItself) {
  heap.store(record, key, Heap::literal("older"));
  const Heap::Watch outer(heap);
  Object* newer = heap.record();
  {
    const Heap::Watch inner(heap);
    for (Object* object : {static_cast<Object*>(record), newer}) heap.note_read(*object);
    EXPECT_EQ(inner.reads().size(), 2U);
  }
  ASSERT_EQ(outer.reads().size(), 1U);
  EXPECT_EQ(outer.reads()[0].object, record);
}

TEST_F(SmallHeap, AWatchDropsTheReadsThatInnerWatchesRepeated) {
  const Heap::Watch outer(heap);
  for (int i = 0; i < 3; ++i) {
    const Heap::Watch inner(heap);
    heap.note_read(*record);
  }
  EXPECT_EQ(outer.distinct_reads().size(), 1U);
}

TEST_F(SmallHeap, APushInABranchOpensAnOlderListOnly) {
  Object* older = heap.list({}).object;
  const Heap::Branch outer = heap.begin_branch(guard);
  Object* newer = heap.list({}).object;
  for (Object* list : {older, newer}) heap.push(list, Heap::literal("a"));
  heap.end_branch(outer);
  EXPECT_TRUE(older->open);
  EXPECT_EQ(older->taint, guard);
  EXPECT_FALSE(newer->open);
}

TEST_F(SmallHeap, KeepsNoObjectThatItCouldNotPayFor) {
  heap.allow_steps(0);
  EXPECT_THROW(heap.make<Function>(), BudgetExceeded);
  EXPECT_TRUE(heap.all<Function>().empty());
}

TEST_F(SmallHeap, ThrowsPastItsStepsOrBytes) {
  heap.allow_steps(10);
  heap.step(10);
  EXPECT_THROW(heap.step(), BudgetExceeded);
  heap.allow_steps(kMiB);
  EXPECT_THROW(heap.reserve(kMiB + 1), BudgetExceeded);
}

}  // namespace
}  // namespace pkgward
