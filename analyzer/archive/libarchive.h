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

// libarchive gave up on the bytes that it was given.
class DamagedArchive : public Error {
 public:
  using Error::Error;
};

// One pass of libarchive over an input. What the input throws comes out of these methods.
class LibArchive {
 public:
  enum class Format : uint8_t { kTar, kStreamedZip, kCompressedStream };

  LibArchive(Format format, const ByteSource& source, uint64_t start = 0);
  LibArchive(Format format, NextChunk next);
  ~LibArchive();
  LibArchive(const LibArchive&) = delete;
  LibArchive& operator=(const LibArchive&) = delete;

  // The next header, without content. Throws DamagedArchive.
  std::optional<ArchiveEntry> next_entry();
  // Keeps as much of the current entry as the budget allows.
  void read_content(File& file, ReadBudget& budget, uint64_t packed_bytes);
  // Fills the buffer from the current entry as far as it goes.
  size_t read(char* buffer, size_t size);
  // How far the input has been consumed.
  uint64_t position() const;

 private:
  void open(Format format);
  void read_unsized(File& file, ReadBudget& budget, uint64_t packed_bytes);
  [[noreturn]] void fail() const;

  std::unique_ptr<archive, int (*)(archive*)> archive_;
  NextChunk next_;
  std::exception_ptr thrown_;
  uint64_t unpacked_ = 0;
  bool sized_ = false;
};

}  // namespace pkgward
