#include <gmock/gmock.h>

#include "tests/frontend/outline.h"

namespace pkgward {
namespace {

std::string python(std::string_view source) { return outline(Language::kPython, source); }

TEST(Python, Imports) {
  EXPECT_EQ(python("import a.b, c.d as e"), "block(assign(a import:+top-level('a.b')) assign(e import('c.d')))");
  EXPECT_EQ(python("from ..a import b as c, d"),
            "block(assign(c import-name:b(import('..a'))) assign(d import-name:d(import('..a'))))");
  EXPECT_EQ(python("from . import x"), "assign(x import-name:x(import('.')))");
  EXPECT_EQ(python("from a import *"), "import-all(import('a'))");
  EXPECT_EQ(python("from __future__ import annotations"), "");
}

TEST(Python, Strings) {
  EXPECT_EQ(python(R"('a' 'b\n' r'\n')"), R"('ab\n\n')");
  EXPECT_EQ(python(R"(b'\xff\101\u0041')"), R"(bytes:"\xffA\u0041")");
  EXPECT_EQ(python(R"('\x65v\141\u006c\N{LATIN SMALL LETTER S}\N{solidus}')"), "'evals/' +escaped");
  EXPECT_EQ(python("'''a\r\nb\\\r\nc'''"), R"('a\nbc')");
  EXPECT_EQ(python(R"(f'{{a}}{b}\t{c!r:>{w}}' 'd')"),
            R"(concat('{a}' b '\t' call(member:format(concat('{!r:>' w '}')) c) 'd'))");
  EXPECT_EQ(python("f'{x=}'"), "concat(concat('x=' x))");
  EXPECT_EQ(python(R"(f"{d["k"]}{f'{y}'}")"), "concat(index(d 'k') concat(y))");
  EXPECT_EQ(python(R"(rf'\{a}')"), R"(concat('\' a))");
}

TEST(Python, Numbers) {
  EXPECT_EQ(python("[0x1f, 0o17, 017, 0b11, 1_000, 10L, 1.5e3, 2j]"), "list(31 15 15 3 1000 10 1500:+float opaque)");
}

TEST(Python, OperatorsFollowPythonsPrecedence) {
  EXPECT_EQ(python("a ^ b & 255"), "bit-xor(a bit-and(b 255))");
  EXPECT_EQ(python("a - b - c * d"), "subtract(subtract(a b) multiply(c d))");
  EXPECT_EQ(python("a ** b ** c"), "power(a power(b c))");
  EXPECT_EQ(python("-a ** b"), "negate(power(a b))");
  EXPECT_EQ(python("not a or b and c"), "or(not(a) and(b c))");
  EXPECT_EQ(python("a not in b"), "not(in(a b))");
  EXPECT_EQ(python("a is not b"), "not-equal(a b)");
  EXPECT_EQ(python("a < f() <= c"), "and(less(a assign(<operand:4>:+declaring call(f))) less-equal(<operand:4> c))");
  EXPECT_EQ(python("a @ b"), "opaque(a b)");
}

TEST(Python, CallsAndCollections) {
  EXPECT_EQ(python("f(a, *b.c(), k=1, **d.e)"),
            "call(f a spread(call(member:c(b))) keyword:k(1) spread:+keywords(member:e(d)))");
  EXPECT_EQ(python("x = *a.b(), c"), "assign(x list(spread(call(member:b(a))) c))");
  EXPECT_EQ(python("{1: 2, **a}"), "record(pair(1 2) spread(a))");
  EXPECT_EQ(python("a[1:], a[::-1], a[1, 2]"), "list(slice(a 1 _ _) slice(a _ _ negate(1)) index(a list(1 2)))");
  EXPECT_EQ(python("f(x for x in y if x)"), "call(f collect(for-each(x:+declaring y if(x yield(x) _))))");
  EXPECT_EQ(python("{k: v for k, v in d}"),
            "collect:+keyed(for-each(list(k:+declaring v:+declaring) d yield(list(k v))))");
  EXPECT_EQ(python("super(A, self).f()"), "call(member:f(call(super A self)))");
}

TEST(Python, Assignments) {
  EXPECT_EQ(python("a = b.c = 1"), "assign(a assign(member:c(b) 1))");
  EXPECT_EQ(python("a, (b), *c = d"), "assign(list(a b spread(c)) d)");
  EXPECT_EQ(python("a[0] += 1"), "assign(index(a 0) add:+in-place(index(a 0) 1))");
  EXPECT_EQ(python("a: int"), "");
  EXPECT_EQ(python("a: f() = 1"), "block(call(f) assign(a 1))");
  EXPECT_EQ(python("(x := a if b else c)"), "assign(x if(b a c))");
  EXPECT_EQ(python("del a, b.c, d[1:]"), "block(delete(a) delete(member:c(b)) assign(slice(d 1 _ _) list))");
  EXPECT_EQ(python("type(a).b = f()"), "assign(member:b(a) call(f))");
  EXPECT_EQ(python("type A = B"), "assign(A B)");
}

TEST(Python, FunctionsDeclareTheirLocals) {
  EXPECT_EQ(python("def f(a, /, b=1, *c, d, **e):\n  global g\n  g = x = 1\n  import os\n  [y := i for i in a]"),
            "assign(f function(a:+declaring default(b:+declaring 1) spread(c:+declaring) d:+declaring "
            "spread:+keywords(e:+declaring)){declare:x; declare:os; declare:y; assign(g assign(x 1)); "
            "assign(os import:+top-level('os')); collect(for-each(i:+declaring a yield(assign(y i))))})");
  EXPECT_EQ(python("def f():\n  x = 1\n  def g():\n    nonlocal x\n    x = 2"),
            "assign(f function(){declare:x; declare:g; assign(x 1); assign(g function(){assign(x 2)})})");
  EXPECT_EQ(python("async def f(*, a: int):\n  yield from await a"),
            "assign(f generator(spread(_) a:+declaring){yield(spread(await(a)))})");
  EXPECT_EQ(python("f = lambda *a: (yield)"), "assign(f generator(spread(a:+declaring)){return(yield(null))})");
}

TEST(Python, DefinitionsRunDefaultsAndDecorators) {
  EXPECT_EQ(python("def f(a=g(), b: h() = 1) -> i(): pass"),
            "assign(f scope(assign(<default:6>:+declaring call(g)) call(h) call(i) "
            "function(default(a:+declaring <default:6>) default(b:+declaring 1)){}))");
  EXPECT_EQ(python("@a\n@b(1)\ndef f(): pass"),
            "assign(f call:+decorating(a call:+decorating(call(b 1) function(){})))");
  EXPECT_EQ(python("class A(B, metaclass=M):\n  x = 1\n  def m(self, y=x): return y"),
            "assign(A class:A(list(B keyword:metaclass(M)) block(declare:x declare:m assign(x 1) assign(m "
            "block(assign(<default:47>:+declaring x) function(self:+declaring default(y:+declaring "
            "<default:47>)){return(y)})))))");
}

TEST(Python, ControlFlow) {
  EXPECT_EQ(python("if a: b\nelif c: d\nelse: e"), "if(a block(b) if(c block(d) block(e)))");
  EXPECT_EQ(python("for a in b:\n  while c: break\n  break\nelse: d"),
            "label:<loop:0>(block(for-each(a b block(loop(c block(break) _) break:<loop:0>)) block(d)))");
  EXPECT_EQ(python("try: a\nexcept E as e: b\nexcept: c\nelse: d\nfinally: f"),
            "try(block(a) <error>:+declaring if(opaque block(assign(e <error>) block(b)) block(c)) block(d) "
            "block(f))");
  EXPECT_EQ(python("try: a\nexcept* E: b"), "try(block(a) <error>:+declaring block(b) _ _)");
  EXPECT_EQ(python("with a as b, c: d"), "block(assign(b enter(a)) enter(c) block(d))");
  EXPECT_EQ(python("with (a as b, c as (d, e)): f"), "block(assign(b enter(a)) assign(list(d e) enter(c)) block(f))");
  EXPECT_EQ(python("with a if b else c as d: e"), "block(assign(d enter(if(b a c))) block(e))");
  EXPECT_EQ(python("with a:\n  raise E from e"), "block(enter(a) try(block(throw(opaque(E e))) _ block _ _))");
  EXPECT_EQ(python("assert a, b"), "if(a block throw(b))");
}

TEST(Python, Match) {
  EXPECT_EQ(python("match a:\n  case 1 | 'x': b\n  case [x, *y] if x: c\n  case {'k': v}: d\n  case P(n=m) as p: e\n  "
                   "case _: f"),
            "block(assign(<subject:0>:+declaring a) if(or(equal(<subject:0> 1) equal(<subject:0> 'x')) "
            "block(b) if(and(opaque(<subject:0> block(assign(x index(<subject:0> 0)) true) block(assign(y "
            "slice(<subject:0> 1 _ _)) true)) x) block(c) if(opaque(<subject:0> block(assign(v "
            "index(<subject:0> 'k')) true)) block(d) if(and(opaque(<subject:0> block(assign(m "
            "member:n(<subject:0>)) true)) block(assign(p <subject:0>) true)) block(e) if(true block(f) "
            "_))))))");
}

TEST(Python, Python2Statements) {
  EXPECT_EQ(python("print a, b"), "call(print a b)");
  EXPECT_EQ(python("print >>f, a"), "call(print a keyword:file(f))");
  EXPECT_EQ(python("exec 'a' in g"), "call(exec 'a' g)");
  EXPECT_EQ(python("exec z.decompress(a) in g"), "call(exec call(member:decompress(z) a) g)");
}

TEST(Python, DocstringsAreKeptOnlyIfUsed) {
  EXPECT_EQ(python("'doc'\ndef f():\n  'doc'\n  return 1"), "assign(f function(){return(1)})");
  EXPECT_EQ(python("'doc'\ndef f():\n  # note\n  'inner'\nexec(f.__doc__)"),
            "assign(__doc__ 'doc'); block(assign(f function(){}) assign(member:__doc__(f) 'inner')); "
            "call(exec member:__doc__(f))");
  EXPECT_EQ(python("'only'"), "'only'");
}

TEST(Python, SourceAsItIsSaved) {
  EXPECT_EQ(python("\uFEFFa = 1\r\nb = 2\r\n"), "assign(a 1); assign(b 2)");
  EXPECT_EQ(python("# note\ra()\r"), "call(a)");
  EXPECT_EQ(python("\uFF45\U0001D42Fal(a.\uFB01le)"), "call(eval member:file(a))");
  EXPECT_EQ(python("def f():\n  return (a.\nb)"), "assign(f function(){return(member:b(a))})");
  EXPECT_EQ(python("# coding: utf-7\n#+AAo-run()\n"), "call(run)");
  EXPECT_EQ(python("#!/bin/python\n# -*- coding: unicode_escape -*-\n#\\x0arun()\n"), "call(run)");
  EXPECT_EQ(python("# coding=raw_unicode_escape\n#\\u000arun('\\x41')\n"), "call(run 'A')");
  EXPECT_EQ(python("a\n# coding: utf-7\n#+AAo-run()\n"), "a");
  EXPECT_EQ(python("# coding: no-such\nrun()"), "call(run) !encoding");
  EXPECT_EQ(python("# coding: utf-16\nrun()\n "), "call(run) !encoding");
}

TEST(Python, KeepsWhatParses) {
  EXPECT_EQ(python("a()\nb = = 1\nc()\n"), "call(a); assign(b 1); call(c) !syntax");
  EXPECT_EQ(python("def f():\n  a(\nb()\n"), "assign(f function(){}) !syntax");
}

TEST(Python, DeepNestingIsAGap) {
  EXPECT_THAT(python(repeated("[", 1000) + repeated("]", 1000)), testing::HasSubstr("!deep"));
  EXPECT_THAT(python("a" + repeated(".b()", 1000)), testing::HasSubstr("!deep"));
  EXPECT_THAT(python("a" + repeated(" - b", 1000)), testing::HasSubstr("!deep"));
  EXPECT_THAT(python(repeated("not ", 1000) + "a"), testing::HasSubstr("!deep"));
  EXPECT_THAT(python(repeated("@a\n", 1000) + "def f(): pass"), testing::HasSubstr("!deep"));
  EXPECT_THAT(python("[a" + repeated(" for a in b", 1000) + "]"), testing::HasSubstr("!deep"));
}

TEST(Python, ALongChainOfElifIsReadToItsEnd) {
  EXPECT_THAT(python("if a: b\n" + repeated("elif a: b\n", 450) + "else: last"), testing::EndsWith("block(last)))"));
}

TEST(Python, LongFlatChainsAreNoGap) {
  EXPECT_THAT(python("a" + repeated(" + chr(1)", 1000)), testing::Not(testing::HasSubstr("!")));
  EXPECT_THAT(python("a" + repeated(" or b", 1000)), testing::Not(testing::HasSubstr("!")));
  EXPECT_THAT(python("a" + repeated(" < b", 1000)), testing::Not(testing::HasSubstr("!")));
}

TEST(Python, SaysWhichEncodingChangedTheText) {
  SymbolTable symbols;
  const auto unit = lower(Language::kPython, "# coding: latin-1\n'\xE9'", symbols);
  EXPECT_EQ(unit->text(), "# coding: latin-1\n'\u00E9'");
  EXPECT_EQ(unit->transcoded_from(), "latin-1");
  EXPECT_EQ(lower(Language::kPython, "# coding: latin-1\n'e'", symbols)->transcoded_from(), "");
}

}  // namespace
}  // namespace pkgward
