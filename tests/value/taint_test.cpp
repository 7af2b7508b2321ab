#include "analyzer/value/taint.h"

#include <gmock/gmock.h>

#include "analyzer/model/hole.h"
#include "analyzer/value/heap.h"

namespace pkgward {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

class TaintSets : public testing::Test {
 protected:
  std::vector<std::string> details(Taint taint) const {
    std::vector<std::string> all;
    for (const Mark& mark : taints.marks(taint)) all.push_back(hole::spell(mark.detail));
    return all;
  }

  const Label secret{.name = "credential.variable"};
  const Label identity{.name = "identity.host"};
  const Label probe{.name = "probe.host", .controls = true};
  const Precision precision{.marks_of_label = 2, .variable_marks = 8};
  Taints taints{precision};
  const Taint token = taints.mark(&secret, {0, 1}, "TOKEN");
  const Taint host = taints.mark(&identity, {0, 2}, "host");
  const Taint check = taints.mark(&probe, {0, 3}, "check");
};

TEST_F(TaintSets, MergeIsUnion) {
  const Taint both = taints.merge(token, host);
  EXPECT_THAT(details(both), UnorderedElementsAre("TOKEN", "host"));
  EXPECT_EQ(taints.merge(host, token), both);
  EXPECT_EQ(taints.merge(both, token), both);
  EXPECT_EQ(taints.merge(both, 0), both);
  EXPECT_EQ(taints.merge(both, check), taints.merge(token, taints.merge(host, check)));
}

TEST_F(TaintSets, APrefixMatchesWholeWords) {
  const Taint both = taints.merge(token, host);
  EXPECT_TRUE(taints.has(both, "credential"));
  EXPECT_FALSE(taints.has(both, "credential.var"));
  EXPECT_EQ(taints.only(both, "credential"), token);
  EXPECT_EQ(taints.without(both, "credential"), host);
}

TEST_F(TaintSets, AGuessKeepsDataAndLowersItsCertainty) {
  const std::vector<Mark> marks = taints.marks(taints.possible(token));
  ASSERT_EQ(marks.size(), 1U);
  EXPECT_EQ(marks[0].label, &secret);
  EXPECT_EQ(marks[0].certainty, Certainty::kPossible);
  EXPECT_EQ(taints.possible(taints.possible(token)), taints.possible(token));
}

TEST_F(TaintSets, AProvenMarkAbsorbsItsPossibleTwin) {
  EXPECT_EQ(taints.merge(taints.possible(token), token), token);
  EXPECT_EQ(taints.minus(taints.possible(token), token), 0U);
}

TEST_F(TaintSets, MarksPastTheCapBecomeOneWithoutAName) {
  Taint all = token;
  for (const std::string_view name : {"B", "C", "D"}) all = taints.merge(all, taints.mark(&secret, {}, name));
  EXPECT_THAT(details(all), UnorderedElementsAre("TOKEN", "B", "{?}"));
  EXPECT_TRUE(taints.has(taints.merge(all, host), "identity"));
}

TEST_F(TaintSets, OnlyAProbeGuardsAndOnlyTheRestIsData) {
  const Taint both = taints.merge(token, check);
  EXPECT_THAT(details(taints.controls(both)), ElementsAre("check"));
  EXPECT_THAT(details(taints.data(both)), ElementsAre("TOKEN"));
}

TEST_F(TaintSets, AProbeKeepsOnlyTheConstantsThatItWasItselfComparedWith) {
  const Taint decision = taints.compared(check, "sandbox");
  const std::vector<Mark> marks = taints.marks(taints.compared(decision, "deflate"));
  ASSERT_EQ(marks.size(), 1U);
  EXPECT_TRUE(marks[0].decided);
  EXPECT_EQ(marks[0].compared, "sandbox");
}

TEST(Value, GetsOtherLabelsAndKeepsTheRest) {
  constexpr Taint kLast = (Taint{1} << kTaintBits) - 1;
  for (const Value& plain : {Value::boolean(true), Value::unknown(5), Heap::literal("text")}) {
    for (const Taint labels : {Taint{0}, Taint{1}, kLast}) {
      const Value marked = plain.with_taint(kLast).with_taint(labels);
      EXPECT_EQ(Taint{marked.taint}, labels);
      EXPECT_TRUE(marked.kind == plain.kind && marked.flags == plain.flags && marked.size == plain.size);
    }
  }
}

}  // namespace
}  // namespace pkgward
