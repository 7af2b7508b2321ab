#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>

#include "analyzer/archive/byte_source.h"
#include "analyzer/archive/entry.h"
#include "analyzer/archive/read_budget.h"

struct archive;

namespace pkgward {

// Gives the next bytes, which stay valid until the next call; none at the end.
using NextChunk = std::function<std::string_view()>;

// One pass of libarchive over an input. What the input throws comes out of these methods.
class LibArchive {
 public:
  enum class Format : uint8_t { kTar, kSeekableZip, kStreamedZip, kCompressedStream };

  LibArchive(Format format, const ByteSource& source);
  LibArchive(Format format, NextChunk next);
  ~LibArchive();
  LibArchive(const LibArchive&) = delete;
  LibArchive& operator=(const LibArchive&) = delete;

  // The next header, without content. Throws Error for a damaged archive.
  std::optional<ArchiveEntry> next_entry();
  // Reads the current entry to its end, keeps what the budget allows and corrects the size.
  void read_content(File& file, ReadBudget& budget, uint64_t packed_bytes);
  // Fills the buffer from the current entry as far as it goes.
  size_t read(char* buffer, size_t size);
  // How far the input has been consumed.
  uint64_t position() const;

 private:
  void open(Format format);
  [[noreturn]] void fail() const;

  std::unique_ptr<archive, int (*)(archive*)> archive_;
  NextChunk next_;
  const ByteSource* source_ = nullptr;
  int64_t offset_ = 0;
  std::string input_;
  std::string scratch_;
  std::exception_ptr thrown_;
  uint64_t unpacked_ = 0;
};

}  // namespace pkgward
