#pragma once

#include "analyzer/model/hole.h"
#include "analyzer/support/text.h"
#include "analyzer/world/builtins/builtins.h"

namespace pkgward {

// The receiver of a command's call is the list of all its words.
inline std::span<const Value> words_of(const Call& call) { return std::span(call.self.object->items).subspan(1); }
inline std::string_view word_text(const Value& word) { return word.is_text() ? word.text() : hole::kUnknown; }

// The text of the files, or the command's input if there are none.
Value files_or_input(World& world, const Call& call, std::span<const Value> paths);

inline Value any_line(Heap& heap, const Value& text) {
  Value any;
  if (text.is_choice()) {
    for (const Value& one : text.alternatives()) any = heap.join(any, any_line(heap, one));
    return heap.tainted(any, text.taint);
  }
  if (!text.is_text()) return text;
  for (const std::string_view line : split(text.text(), '\n')) {
    heap.step();
    if (!line.empty()) heap.gather(any, Heap::literal(line));
  }
  return heap.tainted(any.is_undefined() ? Value::unknown() : any, text.taint);
}

}  // namespace pkgward
