#include <gmock/gmock.h>

#include "analyzer/frontend/python/skimmer.h"
#include "analyzer/frontend/skim.h"
#include "analyzer/support/text.h"
#include "tests/frontend/outline.h"

namespace pkgward {
namespace {

using testing::ElementsAre;

std::vector<std::string_view> skipped_python_bodies(std::string_view source) {
  std::vector<std::string_view> bodies;
  for (const auto& cut : frontend::python::skim(source, source.size() - without_bom(source).size(), true)
                             .value_or(std::vector<frontend::python::Cut>())) {
    if (cut.kind == frontend::python::Cut::Kind::kBody) bodies.push_back(source.substr(cut.begin, cut.end - cut.begin));
  }
  return bodies;
}

std::vector<std::string_view> python_comments(std::string_view source) {
  std::vector<std::string_view> comments;
  for (const auto& [begin, end] : inert_ranges(Language::kPython, source))
    comments.push_back(source.substr(begin, end - begin));
  return comments;
}

TEST(LazyPython, LowersAsEagerDoesAndHidesNothingInABody) {
  for (const std::string_view function : {
           "def f(): return 1; g()",
           "async def f(a={1: 2}, *b: 'x:') -> c[1:2]:  # note\n  await a\n  # after\n\n# outer",
           "def f():\n  '''a\ndef g():\n'''\n  return 'a long string \\' # with a quote'",
           "def f():\n  a = [\n1,  # )\n]\n  b = 1 + \\\n2",
           "def f():\n  a  # \\",
           "def f():\n  return r'\\\\', r'\\''",
           "def f():\n  return f'{a['b']:{c}} {{ {d!r} \\N{DIGIT ONE}' f\"{f'{e}'}#\"",
           "def f():\n  return f'''{a  # '''\n}'''",
           "def f():\n  return 1 if'{'else 2",
           "class A:\n\t@d\n\tdef f(self):\n\t\tdef g():\n\t\t\tyield\n\t\treturn g\n\tx = 1",
           "def f():\r\n  a = 'b\\\r\nc'\r\n\r\n  return a\r",
           "def f():\r  a\r",
           "\uFEFFdef f():\n  a\n\f",
           "def f():\n  'a docstring that is read'\n  return f.__doc__",
           "def f():\n  exec a.b() in c",
       }) {
    const std::string source = std::string(function) + "\nrun()\n";
    EXPECT_EQ(skipped_python_bodies(source).size(), 1) << source;
    EXPECT_EQ(outline_with_offsets(Language::kPython, source, {.lazy = true}),
              outline_with_offsets(Language::kPython, source))
        << source;
    EXPECT_THAT(outline(Language::kPython, source, {.lazy = true}), testing::EndsWith("; call(run)")) << source;
  }
}

TEST(LazyPython, ParsesABodyOnlyWhenItIsAskedFor) {
  SymbolTable symbols;
  const auto unit = lower(Language::kPython, "def f():\n  a = = 1\n", symbols, {.lazy = true});
  EXPECT_TRUE(unit->gaps().empty());
  unit->body(*unit->top_level()[0][1].function);
  ASSERT_EQ(unit->gaps().size(), 1);
  EXPECT_EQ(unit->text()[unit->gaps()[0].begin], '=');
}

TEST(LazyPython, SkipsNothingWhenUnsure) {
  EXPECT_THAT(skipped_python_bodies("def f():\n  a\n  # b\nc"), ElementsAre("\n  a"));
  for (const std::string_view source :
       {"def f():\n  'a\nb'", "def f():\n  (a\n", "def f():\n  a)\n", "def f():\n  a\n  \\\nb",
        "def f() -> lambda: a: b", "def f():\nb", "def f():\n  f'{a'"}) {
    EXPECT_THAT(skipped_python_bodies(source), testing::IsEmpty()) << source;
  }
}

TEST(PythonComments, ComeWithLongStrings) {
  EXPECT_THAT(python_comments("# a\nb = '# short'  # c\ndef f():\n  '''a long docstring'''\n  f'a long {field}'\n"),
              ElementsAre("# a", "# c", "a long docstring"));
}

TEST(PythonComments, AreUnknownWhereDecodingCouldEndThem) {
  EXPECT_THAT(python_comments("# coding: utf-7\n#+AAo-run()\n"), testing::IsEmpty());
  EXPECT_THAT(python_comments("# a\rrun()\n"), testing::IsEmpty());
}

}  // namespace
}  // namespace pkgward
