#include <gmock/gmock.h>

#include "tests/frontend/outline.h"

namespace pkgward {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

// Every case is a differential one too.
std::string js(std::string_view source) {
  const std::string whole = outline(Language::kJavaScript, source);
  EXPECT_EQ(outline(Language::kJavaScript, source, {.lazy = true}), whole) << source;
  return whole;
}

std::string ts(std::string_view source) { return outline(Language::kTypeScript, source); }

TEST(JavaScript, ReadsNumbersInEveryBase) {
  EXPECT_EQ(js("f(0x1F, 0o17, 017, 089, 0b11, 1_000, .5, 1e3, 7n, -2, 1e999)"),
            "call(f 31 15 15 89 3 1000 0.5 1000 7 -2 inf)");
}

TEST(JavaScript, ResolvesEscapes) {
  EXPECT_EQ(js(R"('\x41\u0042\u{43}\q\'')"), "'ABCq''");
  EXPECT_EQ(js(R"('\x65\166\u0061\u{6c}')"), "'eval' +escaped");
  EXPECT_EQ(js(R"('\ud83d\ude00')"), "'\U0001F600'");
  EXPECT_EQ(js("'a\\\r\nb'"), "'ab'");
  EXPECT_EQ(js(R"(\u0065v\u{61}l(a.\u0062))"), "call(eval member:b(a))");
}

TEST(JavaScript, JoinsTemplatesAndCallsTags) {
  EXPECT_EQ(js("`a${b}c${`${d}`}`"), "concat('a' b 'c' concat(d))");
  EXPECT_THAT(js(R"(tag`\x41${b}`)"),
              testing::AllOf(HasSubstr("list('A' '')"), HasSubstr("member:raw"), EndsWith(" b)")));
}

TEST(JavaScript, KeepsReceiversAndDropsOptionalChaining) {
  EXPECT_EQ(js("a?.['b']?.(...c)[0]"), "index(call(member:b(a) spread(c)) 0)");
  EXPECT_EQ(js("(0, a.b)()"), "call(block(0 member:b(a)))");
  EXPECT_EQ(js("new A; import('m'); import.meta.url"), "new(A); import('m'); member:url(<import.meta>)");
}

TEST(JavaScript, LowersLiteralsOfArraysAndObjects) {
  EXPECT_EQ(js("f([, a, , ...b], {c, [d]: 1, get e() {}, set e(v) {}, ...g})"),
            "call(f list(_ a _ spread(b)) record(pair('c' c) pair(d 1) pair:+getter('e' function(){}) "
            "pair:+setter('e' function(v:+declaring){}) spread(g)))");
}

TEST(JavaScript, HoistsVariablesAndFunctions) {
  EXPECT_EQ(js("f(); if (a) { var b = 1 } function f() {}"),
            "declare:b; declare:f; assign(f function(){}); call(f); if(a block(assign(b 1)) _)");
}

TEST(JavaScript, GivesAScopeOnlyToBlocksThatNeedOne) {
  EXPECT_EQ(js("{ a() } { let b = 1 }"), "block(call(a)); scope(declare:b assign(b:+declaring 1))");
}

TEST(JavaScript, KeepsABlocksFunctionInsideOnlyInStrictMode) {
  EXPECT_EQ(js("{ function f() {} }"), "declare:f; block(assign(f function(){}))");
  EXPECT_EQ(js("'use strict'; { function f() {} }"),
            "'use strict'; scope(declare:f assign(f:+declaring function(){}))");
  EXPECT_EQ(js("if (a) function f() {}"), "declare:f; if(a block(assign(f function(){})) _)");
}

TEST(JavaScript, LowersPatterns) {
  EXPECT_EQ(js("[a, , b.c = 1, ...d] = e"), "assign(list(a _ default(member:c(b) 1) spread(d)) e)");
  EXPECT_EQ(js("({a = 1, b: {c}, ...d} = e)"),
            "assign(record(pair('a' default(a 1)) pair('b' record(pair('c' c))) spread(d)) e)");
}

TEST(JavaScript, EvaluatesATargetOnceAndFirst) {
  EXPECT_EQ(js("a.b += 1"), "assign(member:b(a) add(member:b(a) 1))");
  EXPECT_EQ(js("a[f()] ^= 1"),
            "block(assign(<key:0-11>:+declaring call(f)) assign(index(a <key:0-11>) bit-xor(index(a <key:0-11>) 1)))");
  EXPECT_EQ(js("a.b = a = c"), "block(assign(<object:0-11>:+declaring a) assign(member:b(<object:0-11>) assign(a c)))");
  EXPECT_EQ(js("a ?\?= b"), "coalesce(a assign(a b))");
  EXPECT_EQ(js("f(i++, --j)"), "call(f subtract(assign(i subtract(i -1)) 1) assign(j subtract(j 1)))");
}

TEST(JavaScript, LowersLoopsAndLabels) {
  EXPECT_EQ(js("for (;;) break"), "loop(_ break _)");
  EXPECT_EQ(js("do a(); while (undefined)"), "loop:+body-first(void(_) call(a) _)");
  EXPECT_EQ(js("x: y: for (const k in o) continue y"), "for-each:x:+keyed(k:+declaring o continue:x)");
  EXPECT_EQ(js("x: { break x }"), "label:x(block(break:x))");
}

TEST(JavaScript, LowersSwitchAndTry) {
  EXPECT_EQ(js("switch (a) { case undefined: b(); default: c() }"),
            "switch(a pair(void(_) block(call(b))) pair(_ block(call(c))))");
  EXPECT_EQ(js("try { a() } catch (e) {} finally { b() }"), "try(block(call(a)) e:+declaring block _ block(call(b)))");
}

TEST(JavaScript, LooksUpNamesInTheObjectOfWith) {
  EXPECT_THAT(js("with (o) (() => { run('a long enough body') })()"),
              HasSubstr("if(in('run' <with:0-48>) member:run(<with:0-48>) run)"));
}

TEST(JavaScript, TellsKeywordsFromNamesOfTheSameSpelling) {
  EXPECT_THAT(js("async () => await (a).b"), HasSubstr("member:b(await(a))"));
  EXPECT_THAT(js("await => await (a)"), HasSubstr("call(await a)"));
  EXPECT_THAT(js("(function (undefined) { return () => undefined(a) })"), HasSubstr("call(undefined a)"));
}

TEST(JavaScript, LowersClasses) {
  EXPECT_EQ(js("(class A extends B { static s = f(); x = 1; get #p() {} [k]() { super.m() } })"),
            "class:A(list(B) block(assign(.#p:+declaring:+getter function(){}) assign(index(this k) "
            "function(){call(member:m(super))}) "
            "assign(.<fields>:+declaring function(){assign(member:x(this) 1)}) assign(.s:+declaring "
            "call(function(){return(call(f))}))))");
  EXPECT_THAT(js("@d class A { @m f() {} static { g() } }"),
              testing::AllOf(HasSubstr("call(d "), HasSubstr("call(m this"), HasSubstr("{call(g)}")));
}

TEST(JavaScript, RunsImportsFirst) {
  EXPECT_EQ(js("f(); import a, {b as c} from 'm' assert {type: 'json'}"),
            "declare:a; declare:c; assign(<module:12-23>:+declaring import('m')); assign(a:+declaring "
            "import-name:default(<module:12-23>)); "
            "assign(c:+declaring import-name:b(<module:12-23>)); call(f)");
}

TEST(JavaScript, AssignsExports) {
  // A listed export is assigned before the imports too, for a module in a cycle with this one.
  EXPECT_EQ(js("export {a as b}; export * from 'm'; export default 1"),
            "assign(member:b(<exports>) a); import-all(import('m')); assign(member:default(<exports>) 1); "
            "assign(member:b(<exports>) a)");
  EXPECT_EQ(js("export function f() {}"), "declare:f; assign(f function(){}); assign(member:f(<exports>) f)");
}

TEST(JavaScript, TakesReservedWordsAsNamesOfExports) {
  EXPECT_EQ(js("export {a as null, b as in}"),
            "assign(member:null(<exports>) a); assign(member:in(<exports>) b); "
            "assign(member:null(<exports>) a); assign(member:in(<exports>) b)");
}

TEST(JavaScript, ReportsAnHtmlCommentThatItCannotPlace) {
  EXPECT_THAT(js("<a/>; b <!--c"), EndsWith("!syntax"));
  EXPECT_THAT(js("<a/>;\n<!-- c\rrun()"), EndsWith("!syntax"));
}

TEST(JavaScript, KeepsTheCodeInsideJsx) {
  EXPECT_THAT(js("<A b={c()}>it's {d()}</A>"), testing::AllOf(HasSubstr("call(c)"), EndsWith("call(d))")));
}

TEST(JavaScript, ReadsWhatEnginesTakeAsCommentsAndSpace) {
  EXPECT_EQ(js("#!/usr/bin/env node\na()"), "call(a)");
  EXPECT_EQ(js("\uFEFFa()\rb()\u00A0\nin_use()"), "call(a); call(b); call(in_use)");
  EXPECT_EQ(js("a <!--b + `\nrun()\n--> `"), "a; call(run)");
  EXPECT_EQ(js("while (a-->0);"), "loop(greater(subtract(assign(a subtract(a 1)) -1) 0) _ _)");
  EXPECT_EQ(js(std::string("/*\0*/ a()", 9)), "call(a)");
}

TEST(JavaScript, ReportsABlockThatTheGrammarTakesForAnObject) { EXPECT_THAT(js("{ run()\n{} }"), EndsWith("!syntax")); }

TEST(JavaScript, KeepsWhatParsesAroundAnError) {
  for (const char* source : {"a(); let = = ; run()", "f(1 2 run())", "if (a { run() }", "function f( { run(); "}) {
    EXPECT_THAT(outline(Language::kJavaScript, source), testing::AllOf(HasSubstr("run"), EndsWith("!syntax")))
        << source;
  }
}

TEST(JavaScript, FlattensLongChains) {
  for (const char* link : {"a + ", "a && ", "a, ", "a.b().", "a ? b : ", "a.b = ", "if (a) b; else "}) {
    EXPECT_THAT(js(repeated(link, 450) + "run()"), testing::AllOf(HasSubstr("run"), Not(HasSubstr("!")))) << link;
  }
}

TEST(JavaScript, MakesAGapOfDeepNesting) {
  EXPECT_THAT(js(repeated("f(", 2000) + repeated(")", 2000) + "; run()"),
              testing::AllOf(HasSubstr("call(run)"), EndsWith("!deep")));
}

TEST(JavaScript, StopsAParseThatRereadsItsText) {
  // JSX keeps the skimmer away, and the grammar looks past all the comments that follow each one.
  EXPECT_THAT(js("run(<a/>); a\n" + repeated("/**/\n", 4000) + ".b"),
              testing::AllOf(HasSubstr("call(run"), EndsWith("!syntax")));
}

TEST(TypeScript, DropsTypes) {
  EXPECT_EQ(
      ts("import type A from 'm'; interface B {} type C = D; declare const e: F; g<H>(<I>j, k! as L satisfies M)"),
      "call(g j k)");
  EXPECT_EQ(ts("(function (this: A, b?: B, c: C = 1): D {})"), "function(b:+declaring default(c:+declaring 1)){}");
}

TEST(TypeScript, ReadsVarianceMarksAndAccessors) {
  EXPECT_EQ(ts("interface A<in T, out U = B, in out V, /* c */\n out W> {} f(', out T')"), "call(f ', out T')");
  EXPECT_EQ(ts("class A { accessor b = f(); static accessor #c: D = g() }"),
            ts("class A { b = f(); static #c: D = g() }"));
}

TEST(TypeScript, ReadsATypedUsingAndATypeOnlyExportOfEverything) {
  EXPECT_EQ(ts("using a: T = f(); await using b: U = g()"), ts("const a = f(); const b = g()"));
  EXPECT_EQ(ts("export type * as A from 'm';\nexport type * from 'n';\nf('using a: T')"), "call(f 'using a: T')");
}

TEST(TypeScript, LowersItsCommonJsForms) {
  EXPECT_EQ(ts("import a = require('m'); export = a"),
            "declare:a; assign(a:+declaring call(require 'm')); assign(member:exports(module) a)");
}

TEST(TypeScript, NumbersEnumMembers) {
  EXPECT_THAT(ts("enum E { A = 4, B }"),
              testing::AllOf(HasSubstr("assign(A:+declaring 4)"), HasSubstr("assign(B:+declaring add(A 1))")));
}

TEST(TypeScript, ExportsIntoANamespace) {
  EXPECT_THAT(ts("namespace A.B { export const c = 1 }"),
              EndsWith("call(function(<exports>:+declaring){declare:c; block(assign(c:+declaring 1) "
                       "assign(member:c(<exports>) c))} member:B(A)))"));
}

TEST(TypeScript, StoresParameterProperties) {
  EXPECT_THAT(ts("class A extends B<C> { constructor(private d: D, e: E) {} }"),
              HasSubstr("list(B) block(assign(.constructor:+declaring function(d:+declaring "
                        "e:+declaring){assign(member:d(this) d)}"));
}

TEST(TypeScript, ReadsTsx) {
  EXPECT_EQ(outline(Language::kTypeScript, "<a>{b as C}</a>", {.jsx = true}), "opaque(opaque b)");
}

}  // namespace
}  // namespace pkgward
