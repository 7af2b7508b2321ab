#pragma once

#include <cstdint>
#include <vector>

#include "analyzer/frontend/builder.h"
#include "analyzer/ir/unit.h"

namespace pkgward::frontend {

// The gaps of one unit, and the bound on nesting that causes some of them.
class GapLog {
 public:
  explicit GapLog(uint64_t max_depth) : max_depth_(max_depth) {}

  // Counts `levels` of nesting while it lives. If that is too many, it records the range as a gap and is false.
  class Descent {
   public:
    Descent(GapLog& log, uint32_t begin, uint32_t end, size_t levels = 1) : log_(log), levels_(levels) {
      log_.depth_ += levels_;
      if (!*this) log_.add(ir::Gap::Kind::kTooDeep, begin, end);
    }
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;
    ~Descent() { log_.depth_ -= levels_; }
    explicit operator bool() const { return log_.depth_ <= log_.max_depth_; }

   private:
    GapLog& log_;
    size_t levels_;
  };

  void add(ir::Gap::Kind kind, uint32_t begin, uint32_t end) {
    const bool is_covered =
        !gaps_.empty() && gaps_.back().kind == kind && gaps_.back().begin <= begin && end <= gaps_.back().end;
    if (!is_covered) gaps_.push_back({kind, begin, end});
  }
  const std::vector<ir::Gap>& gaps() const { return gaps_; }

 private:
  uint64_t max_depth_;
  uint64_t depth_ = 0;
  std::vector<ir::Gap> gaps_;
};

// Joins one or more operands of an associative operation in a tree of logarithmic depth.
inline const ir::Node* join_balanced(Builder& builder, ir::Op op, ir::Operator oper,
                                     std::span<const ir::Node* const> operands) {
  if (operands.size() == 1) return operands.front();
  const size_t half = (operands.size() + 1) / 2;
  return builder.operation(op, oper, operands.front()->offset,
                           {join_balanced(builder, op, oper, operands.first(half)),
                            join_balanced(builder, op, oper, operands.subspan(half))});
}

// Nests alternating conditions and bodies into if / else if, ending in `otherwise`.
inline const ir::Node* join_branches(Builder& builder, const Operands& branches, const ir::Node* otherwise) {
  for (size_t i = branches.size(); i >= 2; i -= 2) {
    otherwise = builder.make(ir::Op::kIf, branches[i - 2]->offset, {branches[i - 2], branches[i - 1], otherwise});
  }
  return otherwise;
}

}  // namespace pkgward::frontend
