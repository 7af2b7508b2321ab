#pragma once

#include <string>

#include "analyzer/frontend/builder.h"

namespace pkgward::frontend {

// Collects the literal and computed pieces of one word of any shell.
class Word {
 public:
  Word(Builder& builder, uint32_t offset) : builder_(builder), offset_(offset) {}

  void add(char byte) { pending_ += byte; }
  void add(std::string_view text) { pending_ += text; }
  void add(const ir::Node* part) {
    if (part->op == ir::Op::kText && part->flags == 0) return add(part->text);
    flush();
    parts_.push_back(part);
  }
  // Counts a letter or digit that was written as an escape.
  void note_escape() { ++escapes_; }

  const ir::Node* finish() {
    flush();
    if (parts_.empty()) return builder_.text(offset_, "");
    return parts_.size() == 1 ? parts_[0] : builder_.make(ir::Op::kConcat, offset_, parts_);
  }

  bool has_bare_expansion = false;  // whose value is split at white space
  bool has_quoted_space = false;    // or a quoted expansion, which may hold some

 private:
  void flush() {
    constexpr size_t kFewestTellingEscapes = 4;
    if (pending_.empty()) return;
    parts_.push_back(flagged(builder_.text(offset_, pending_), escapes_ >= kFewestTellingEscapes ? ir::kEscaped : 0));
    pending_.clear();
    escapes_ = 0;
  }

  Builder& builder_;
  uint32_t offset_;
  Operands parts_;
  std::string pending_;
  size_t escapes_ = 0;
};

}  // namespace pkgward::frontend
