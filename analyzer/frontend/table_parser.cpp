#include "analyzer/frontend/table_parser.h"

#include <optional>

#include "analyzer/frontend/token_reader.h"

namespace pkgward::frontend {
namespace {

constexpr size_t kMostReadings = 24;
constexpr size_t kUsualDepth = 32;
constexpr uint64_t kStepsForEachByte = 16;
constexpr uint64_t kStepsForAnyText = 10'000;

class TableParser {
 public:
  TableParser(const TSLanguage* grammar, std::string_view text)
      : tables_(ParseTables::of(grammar)),
        tokens_(tables_, text),
        budget_(kStepsForAnyText + kStepsForEachByte * text.size()) {
    levels_.reserve(kUsualDepth);
    nodes_.reserve(text.size() / 2 + 16);
    nodes_.push_back({.state = 1});
  }

  std::vector<SyntaxNode> parse(uint32_t base) {
    for (readings_.emplace_back(); !readings_.empty(); drop_twins()) {
      if (readings_.size() > kMostReadings || is_over_budget() || tokens_.is_beyond_reach()) return {};
      const auto hindmost = std::ranges::min_element(readings_, {}, [](const Reading& one) { return one.at.offset; });
      Reading reading = *hindmost;
      readings_.erase(hindmost);
      bool goes_on = step(reading);
      while (goes_on && readings_.empty() && !is_over_budget()) goes_on = step(reading);
      if (goes_on) readings_.push_back(reading);
    }
    if (!accepted_ || accepted_->is_tied || tokens_.is_beyond_reach()) return {};
    // The root spans the comments around it.
    Node root = nodes_[accepted_->top];
    root.begin = root.child_count != 0 ? std::min(root.begin, accepted_->begin) : accepted_->begin;
    root.end = accepted_->at.offset;
    return flatten(root, base);
  }

 private:
  // A node of the tree, and an entry of the stack. Nodes never change, so readings share the stack below their fork.
  struct Node {
    uint32_t below = 0;
    uint32_t last_child = 0;  // the others lie below it
    uint32_t begin = 0;
    uint32_t end = 0;
    TSSymbol symbol = 0;
    TSStateId state = 0;
    uint16_t production = 0;
    uint8_t child_count = 0;
    bool is_wrapped = false;  // in hidden rules that hold nothing else, which show only under an alias
  };
  // Where the grammar allows several actions, each goes on as a reading of its own until it fails.
  struct Reading {
    uint32_t top = 0;
    TokenReader::Position at;
    uint32_t begin = UINT32_MAX;  // of the first token, which may be a comment
    int64_t precedence = 0;
    bool is_tied = false;  // another tree was as good
  };

  struct Level {
    SyntaxNode node;  // its size is zero if it is hidden, and then it hands its field down
    uint32_t first_slot;
    uint32_t child;
    uint16_t children_left;
    uint16_t production;
  };

  bool is_over_budget() const { return nodes_.size() + compared_ + tokens_.bytes_read() / 4 > budget_; }

  // Most reductions are of this kind, and need no node of their own.
  void wrap(Reading& reading, TSSymbol rule) {
    if (!readings_.empty() || accepted_) nodes_.push_back(Node(nodes_[std::exchange(reading.top, nodes_.size())]));
    Node& top = nodes_[reading.top];
    top.state = tables_.state_after(nodes_[top.below].state, rule);
    top.is_wrapped = true;
  }

  void reduce(Reading& reading, const TSParseAction& action) {
    reading.precedence += action.reduce.dynamic_precedence;
    if (action.reduce.child_count == 1 && action.reduce.production_id == 0 &&
        !tables_.grammar.symbol_metadata[action.reduce.symbol].visible)
      return wrap(reading, action.reduce.symbol);
    uint32_t below = reading.top;
    uint32_t begin = reading.at.offset;
    for (uint32_t left = action.reduce.child_count; left > 0; --left) {
      begin = nodes_[below].begin;
      below = nodes_[below].below;
    }
    // Filled where it lies, as a copy of what was just written piece by piece would stall the processor.
    Node& parent = nodes_.emplace_back();
    parent.below = below;
    parent.last_child = reading.top;
    parent.begin = begin;
    parent.end = action.reduce.child_count != 0 ? nodes_[reading.top].end : reading.at.offset;
    parent.symbol = action.reduce.symbol;
    parent.state = tables_.state_after(nodes_[below].state, action.reduce.symbol);
    parent.production = action.reduce.production_id;
    parent.child_count = action.reduce.child_count;
    reading.top = nodes_.size() - 1;
  }

  void shift(Reading& reading, const TSParseAction& action, const TokenReader::Token& token, TSSymbol symbol) {
    reading.at = token.after;
    reading.begin = std::min(reading.begin, token.begin);
    if (action.shift.extra) return;
    Node& leaf = nodes_.emplace_back();
    leaf.below = std::exchange(reading.top, nodes_.size() - 1);
    leaf.begin = token.begin;
    leaf.end = token.after.offset;
    leaf.symbol = symbol;
    leaf.state = action.shift.state;
  }

  // Such readings may differ only in hidden rules, as those of Python's `f(*args)` do.
  bool look_alike(uint32_t top, uint32_t other_top) {
    for (; top != other_top; top = nodes_[top].below, other_top = nodes_[other_top].below) {
      const std::vector<SyntaxNode> nodes = flatten(nodes_[top], 0);
      compared_ += nodes.size();
      if (nodes_[top].end != nodes_[other_top].end || nodes != flatten(nodes_[other_top], 0)) return false;
    }
    return true;
  }

  void keep_better(Reading& kept, const Reading& other) {
    if (other.precedence == kept.precedence)
      kept.is_tied = kept.is_tied || other.is_tied || !look_alike(kept.top, other.top);
    if (other.precedence > kept.precedence) kept = other;
  }

  void accept(Reading reading, const TokenReader::Token& end) {
    reading.at = end.after;
    reading.begin = std::min(reading.begin, end.begin);
    accepted_ ? keep_better(*accepted_, reading) : void(accepted_ = reading);
  }

  // Takes one token. False if the reading ends there.
  bool step(Reading& reading) {
    const TokenReader::Token* token = tokens_.read(reading.at, nodes_[reading.top].state);
    if (token == nullptr) return false;
    for (TSSymbol symbol = token->symbol;;) {
      const TSStateId state = nodes_[reading.top].state;
      auto actions = tables_.actions(state, symbol);
      // Only a parser that reuses an older tree shifts in place of closing a repetition.
      if (!actions.empty() && actions.back().action.type == TSParseActionTypeShift &&
          actions.back().action.shift.repetition)
        actions = actions.first(actions.size() - 1);
      if (actions.empty()) {
        const TSSymbol word = tables_.grammar.keyword_capture_token;
        if (!token->is_keyword || symbol == word || tables_.is_reserved(state, symbol)) return false;
        symbol = word;
        continue;
      }
      // All but the last are reductions.
      for (const TSParseActionEntry& other : actions.first(actions.size() - 1))
        reduce(readings_.emplace_back(reading), other.action);
      const TSParseAction& action = actions.back().action;
      if (action.type == TSParseActionTypeShift) shift(reading, action, *token, symbol);
      if (action.type == TSParseActionTypeAccept) accept(reading, *token);
      if (action.type != TSParseActionTypeReduce) return action.type == TSParseActionTypeShift;
      reduce(reading, action);
    }
  }

  bool have_same_future(const Reading& a, const Reading& b) {
    if (!tokens_.is_same(a.at, b.at)) return false;
    for (uint32_t one = a.top, other = b.top; one != other; one = nodes_[one].below, other = nodes_[other].below) {
      ++compared_;
      if (one == 0 || other == 0 || nodes_[one].state != nodes_[other].state) return false;
    }
    return true;
  }

  void drop_twins() {
    for (size_t i = 0; i + 1 < readings_.size(); ++i) {
      if (!have_same_future(readings_[i], readings_.back())) continue;
      keep_better(readings_[i], readings_.back());
      return readings_.pop_back();
    }
  }

  // Children are linked from the last to the first, so the array is built backwards.
  std::vector<SyntaxNode> flatten(const Node& root, uint32_t base) {
    const TSLanguage& grammar = tables_.grammar;
    flat_.clear();
    flat_.reserve(std::min<size_t>(nodes_.size(), 2 * (root.end - root.begin)));
    const auto shown_as = [&](const Node& node, TSSymbol alias, TSFieldId field) {
      const TSSymbol symbol = alias != 0 ? alias : node.symbol;
      return SyntaxNode{.symbol = grammar.public_symbol_map[symbol],
                        .field = field,
                        .begin = base + node.begin,
                        .end = base + node.end,
                        .size = alias != 0 || grammar.symbol_metadata[symbol].visible,
                        .named = grammar.symbol_metadata[symbol].named};
    };
    const auto enter = [&](const Node& node, TSSymbol alias, TSFieldId field) {
      if (alias != 0 && node.is_wrapped)
        levels_.push_back(
            {shown_as(node, std::exchange(alias, 0), std::exchange(field, 0)), static_cast<uint32_t>(flat_.size())});
      const SyntaxNode own = shown_as(node, alias, field);
      if (node.child_count != 0)
        levels_.push_back(
            {own, static_cast<uint32_t>(flat_.size()), node.last_child, node.child_count, node.production});
      if (node.child_count == 0 && own.size != 0) flat_.push_back(own);
    };
    for (enter(root, 0, 0); !levels_.empty();) {
      Level& level = levels_.back();
      if (level.children_left == 0) {
        level.node.size = flat_.size() - level.first_slot + 1;
        flat_.push_back(level.node);
        levels_.pop_back();
        continue;
      }
      const Node& child = nodes_[level.child];
      const uint32_t place = --level.children_left;
      const TSSymbol alias = tables_.alias(level.production, place);
      const TSFieldId field = tables_.field(level.production, place);
      const TSFieldId handed_down = level.node.size == 0 ? level.node.field : 0;
      level.child = child.below;
      if (place == 0 && level.node.size == 0) levels_.pop_back();
      enter(child, alias, field != 0 ? field : handed_down);
    }
    return {flat_.rbegin(), flat_.rend()};
  }

  ParseTables& tables_;
  TokenReader tokens_;
  uint64_t budget_;
  uint64_t compared_ = 0;
  std::vector<Node> nodes_;
  std::vector<Reading> readings_;
  std::optional<Reading> accepted_;
  std::vector<Level> levels_;
  std::vector<SyntaxNode> flat_;
};

}  // namespace

std::vector<SyntaxNode> parse_by_tables(const TSLanguage* grammar, std::string_view text, uint32_t base) {
  return TableParser(grammar, text).parse(base);
}

}  // namespace pkgward::frontend
