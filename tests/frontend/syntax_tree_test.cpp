// The table parser and the copy of a faulty tree, against tree-sitter's own parser and cursor.

#include "analyzer/frontend/syntax_tree.h"

#include <gtest/gtest.h>
#include <tree_sitter/api.h>

#include <memory>
#include <random>
#include <string>
#include <tuple>

#include "analyzer/frontend/table_parser.h"

extern "C" {
const TSLanguage* tree_sitter_bash();
const TSLanguage* tree_sitter_javascript();
const TSLanguage* tree_sitter_python();
const TSLanguage* tree_sitter_typescript();
}

namespace pkgward::frontend {
namespace {

using Row = std::tuple<uint16_t, uint16_t, uint32_t, uint32_t, uint32_t, bool, bool>;

void add_rows(TSTreeCursor& cursor, std::vector<Row>& rows) {
  const TSNode node = ts_tree_cursor_current_node(&cursor);
  const bool faulty = ts_node_is_error(node) || ts_node_is_missing(node);
  if (ts_node_is_extra(node) && !faulty) return;
  const size_t own = rows.size();
  rows.emplace_back(ts_node_symbol(node), ts_tree_cursor_current_field_id(&cursor), ts_node_start_byte(node),
                    ts_node_end_byte(node), 0, ts_node_is_named(node), faulty);
  if (ts_tree_cursor_goto_first_child(&cursor)) {
    for (bool more = true; more; more = ts_tree_cursor_goto_next_sibling(&cursor)) add_rows(cursor, rows);
    ts_tree_cursor_goto_parent(&cursor);
  }
  std::get<4>(rows[own]) = rows.size() - own;
}

std::vector<Row> rows_by_cursor(const TSLanguage* language, const std::string& text) {
  const std::unique_ptr<TSParser, void (*)(TSParser*)> parser(ts_parser_new(), ts_parser_delete);
  ts_parser_set_language(parser.get(), language);
  const std::unique_ptr<TSTree, void (*)(TSTree*)> tree(
      ts_parser_parse_string(parser.get(), nullptr, text.data(), text.size()), ts_tree_delete);
  TSTreeCursor cursor = ts_tree_cursor_new(ts_tree_root_node(tree.get()));
  std::vector<Row> rows;
  add_rows(cursor, rows);
  ts_tree_cursor_delete(&cursor);
  return rows;
}

std::vector<Row> copied_rows(const TSLanguage* language, const std::string& text) {
  const SyntaxTree tree(language, text);
  std::vector<Row> rows;
  for (const SyntaxNode& node : tree.root().subtree())
    rows.emplace_back(node.symbol, node.field, node.begin, node.end, +node.size, node.named != 0, node.faulty != 0);
  return rows;
}

// Cutting pieces out makes ERROR and MISSING nodes of every kind.
void expect_same_rows(const TSLanguage* language, const std::string& whole) {
  std::mt19937 random(whole.size());
  std::string text = whole;
  for (int round = 0; round < 200; ++round) {
    ASSERT_EQ(copied_rows(language, text), rows_by_cursor(language, text)) << text;
    text = whole;
    text.erase(random() % whole.size(), random() % 12);
  }
}

constexpr const char* kScript = R"(  // first
import a, {b as c} from "m"; /* between */ export default class D extends a { static #x = 1; get y() { return this.#x } }
for (const [k, v = 2] of Object.entries({p, ...q})) { if (k) continue; else f?.(`t${v}`, /r+/g, async x => await x) }
label: switch (n) { case 1: /* inside */ break label; default: try { g() } catch ({message}) {} finally { h`z` } }
)";

TEST(SyntaxTree, HoldsWhatACursorVisitsInJavaScript) { expect_same_rows(tree_sitter_javascript(), kScript); }

TEST(SyntaxTree, HoldsWhatACursorVisitsInTypeScript) {
  expect_same_rows(tree_sitter_typescript(), std::string(kScript) + "enum E { A } function f<T>(a?: T[]): void {}");
}

TEST(SyntaxTree, HoldsWhatACursorVisitsInPython) {
  expect_same_rows(tree_sitter_python(), R"(
# first
from . import a as b
@wrap(1)
class C(B, metaclass=M):
    async def f(self, x: int = 1, *rest, **more):  # beside
        with open(x) as y, z: return [f"{k!r:>{w}}" for k in y if k not in \
            more]
match v:
    case [1, *others] | {"k": _}: print(lambda: 0 if v else -v)
)");
}

TEST(SyntaxTree, HoldsWhatACursorVisitsInShell) {
  expect_same_rows(tree_sitter_bash(), R"sh(# first
f() { A=1 tool "$1" ${B:-c} $(date) 2>&1 | tee log; }
for x in a b; do [[ -f $x ]] && case $x in a|b) f ;; esac; done  # beside
cat <<END
text $x
END
)sh");
}

TEST(TableParser, ReadsOrdinaryCode) {
  EXPECT_FALSE(parse_by_tables(tree_sitter_javascript(), kScript, 0).empty());
  EXPECT_FALSE(parse_by_tables(tree_sitter_python(), "def f(*a):\n    if a:\n        g(*a, é=1)\n", 0).empty());
}

TEST(TableParser, LeavesFaultsAndTiesToTheRuntime) {
  for (const char* text : {"let = = 1", "f('\xFF')", "async () => await (a)"})
    EXPECT_TRUE(parse_by_tables(tree_sitter_javascript(), text, 0).empty()) << text;
}

TEST(TableParser, GivesUpWhereReadingsMultiply) {
  std::string text;
  for (int i = 0; i < 2000; ++i) text += "({a = ";
  EXPECT_TRUE(parse_by_tables(tree_sitter_javascript(), text, 0).empty());
}

}  // namespace
}  // namespace pkgward::frontend
