#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "analyzer/archive/byte_source.h"
#include "analyzer/archive/read_budget.h"

namespace pkgward {

enum class Compression : uint8_t { kNone, kGzip, kOther };

Compression compression_of(std::string_view head);

// Takes one layer of compression off a source, within the budget.
class Decompressor {
 public:
  Decompressor(const ByteSource& source, const ReadBudget& budget);
  ~Decompressor();

  // The next bytes, valid until the next call; none at the end. Throws Error for damaged data.
  std::string_view next();

  // Where npm stops and Python reads on: the unpacked offset of the first gzip member that follows zero padding.
  std::optional<uint64_t> padded_member() const;
  // Bytes after the last gzip member that are neither a member nor zeros. Known once next() has reached the end.
  uint64_t leftover_bytes() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pkgward
