#include <gmock/gmock.h>

#include <array>
#include <random>

#include "analyzer/frontend/javascript/outline.h"
#include "analyzer/frontend/skim.h"
#include "analyzer/support/text.h"
#include "tests/frontend/outline.h"

namespace pkgward {
namespace {

// Statements that would mislead a careless skimmer. Each @ is a place for more statements.
constexpr auto kTrickyStatements = std::to_array<std::string_view>({
    R"(a = /[/}'"`]\/{/g.test(b);)",
    R"(a = b / c; d = '/}'; e = (f) / 2 + "/{";)",
    R"(if (a) /}'/.test(b);)",
    R"(for await (a of b) /}'/.test(b);)",
    R"(a.if (b) / 2 + '/}'; a.return / 2 + '/}'; a?.in / 2 + '/}';)",
    R"(if (a) { @ } /}'/.test(b);)",
    R"(function named() { @ } /}'/.test(b);)",
    R"(a++ / 2 + '/}'; ++/}'/.lastIndex;)",
    R"(a = typeof /}'/; b = [...(/}'/).c];)",
    R"(a = 1. / 2 + '/}'; b = 1.5.in / 2 + '/}'; c = 1e+5. in / 2 + '/}';)",
    "a = b\n/ 2 + '/}';",
    R"(a = `}${ { b: `${ () => { @ } }{` } }\`\${`;)",
    R"(a = tag`{\n${b}}`;)",
    "a = '\\\r\n}\\\\'; /* } ' */ // } `\n",
    "a = b /* \n */ ++c; /*/ } */",
    "// }\u2028 a();",
    R"(\u{61}b = 1 << 2 < 3;)",
    R"(class A extends f(1) { method() { @ } static { @ } get = 1; ['a computed key']() { @ } })",
    "call()\n{ a(); @ }",
    R"(a = { catch(b) { @ }, async *c() { @ }, ['a computed key']: 1, [ 'another one' ] : 2 };)",
    R"(a = async (b = () => { @ }) => { @ };)",
    R"(a = function* () { yield /}'/; @ };)",
    R"(a = [1, -2.5e3, , 0xFF, 'b\x41', !0, null, /* } */ {c: true, "d": [], 3: {}},];)",
    R"(a = [[1, 2, 3, 4, 5, 6], 7 - 8, 1_0, !!0, {e: false, f}];)",
    R"(a = b['a long enough member']; ({first: {}, second: []} = a);)",
    "switch (a) { case 1: { label: 'only a statement' } default: @ }",
    "a = 1 <!-- } '\n;\n--> } '\n",
});

void expect_same_in_both_modes(const std::string& source) {
  const std::string whole = outline_with_offsets(Language::kJavaScript, source);
  EXPECT_THAT(whole, testing::Not(testing::HasSubstr(" !"))) << source;
  EXPECT_EQ(outline_with_offsets(Language::kJavaScript, source, {.lazy = true}), whole) << source;
}

std::string mixed_statements(std::mt19937& random, int depth) {
  std::string text = "planted(" + std::to_string(random() % 1000) + ");";
  for (int count = 0; count < 2 && depth > 0; ++count) {
    for (const char c : kTrickyStatements[random() % kTrickyStatements.size()]) {
      text += c == '@' ? mixed_statements(random, depth - 1) : std::string(1, c);
    }
  }
  return text;
}

TEST(LazyJavaScript, LowersEachTrickyStatementAlike) {
  for (const std::string_view statement : kTrickyStatements) {
    const std::string filled = replace_all(statement, "@", "planted('inside');");
    expect_same_in_both_modes(filled);
    expect_same_in_both_modes("before(); function outer() { " + filled + " } after();");
  }
}

TEST(LazyJavaScript, ParsesEverythingAfterAWrongGuess) {
  for (const std::string operand : {"function () {}", "{}", "of"}) {
    expect_same_in_both_modes("function outer() { a = " + operand + " / 2 + '/'; planted(); '// and more' }");
    expect_same_in_both_modes("function outer() { a = " + operand + " / 2 + '/'; planted(); //'\n }");
  }
}

TEST(LazyJavaScript, LowersSeededMixturesAlike) {
  std::mt19937 random(1);
  for (int round = 0; round < 80 && !HasFailure(); ++round) expect_same_in_both_modes(mixed_statements(random, 3));
}

TEST(LazyJavaScript, VerifiesAfterSeededDamage) {
  std::mt19937 random(2);
  for (int round = 0; round < 80; ++round) {
    std::string source = mixed_statements(random, 2);
    source.erase(random() % source.size(), 1 + random() % 4);
    for (const bool lazy : {false, true}) {
      SymbolTable symbols;
      EXPECT_EQ(ir::verify(*lower(Language::kJavaScript, source, symbols, {.lazy = lazy})), "") << source;
    }
  }
}

TEST(LazyJavaScript, ParsesABodyOnlyWhenAsked) {
  SymbolTable symbols;
  const std::string_view source = "(function () { this is no code; })";
  const auto unit = lower(Language::kJavaScript, source, symbols, {.lazy = true});
  EXPECT_THAT(unit->gaps(), testing::IsEmpty());
  unit->body(*unit->top_level()[0].function);
  ASSERT_THAT(unit->gaps(), testing::Not(testing::IsEmpty()));
  EXPECT_GE(unit->gaps()[0].begin, source.find("this"));
}

TEST(LazyJavaScript, DoesNotSkimWhatItCannotFollow) {
  for (const char* source : {"a = <b>'</b>", "'a", "/* a", "`${a", "(]", "a = /b"})
    EXPECT_FALSE(frontend::js::skim(source)) << source;
}

TEST(JavaScriptComments, AreFoundWithoutParsing) {
  using testing::Pair;
  EXPECT_THAT(inert_ranges(Language::kJavaScript, "/*a*/ '//' + /[/*]/ + `//${b/**/}` //c\nd"),
              testing::ElementsAre(Pair(0, 5), Pair(7, 9), Pair(23, 25), Pair(28, 32), Pair(35, 38)));
}

TEST(JavaScriptComments, AreNotGuessed) {
  EXPECT_THAT(inert_ranges(Language::kJavaScript, "/*a*/ b = {} / 2 // c /"), testing::IsEmpty());
}

}  // namespace
}  // namespace pkgward
