#pragma once

#include <string>
#include <string_view>

#include "analyzer/archive/entry.h"
#include "analyzer/archive/oddities.h"
#include "analyzer/archive/read_budget.h"
#include "analyzer/archive/tar_header.h"

namespace pkgward {

// Follows the headers of a tar stream as one installer does. It notes where each content lies, and copies none.
class TarWalker {
 public:
  TarWalker(TarDialect dialect, ReadBudget& budget, Oddities& oddities)
      : dialect_(dialect), budget_(budget), oddities_(oddities) {}

  void feed(std::string_view bytes);
  // Whether the bytes so far end inside a header or a content.
  bool cut_short() const;
  ArchiveEntries& entries() { return entries_; }

 private:
  void take_block(std::string_view block);
  void take_zero_block();
  void refuse_block();
  void start_metadata(const TarHeader& header);
  void take_metadata(std::string_view body);
  TarOverrides read_pax(std::string_view body);
  void take_entry(TarHeader header);
  void note(std::string_view kind, std::string_view detail);

  const TarDialect dialect_;
  ReadBudget& budget_;
  Oddities& oddities_;
  ArchiveEntries entries_;
  uint64_t position_ = 0;
  uint64_t to_skip_ = 0;
  size_t wanted_ = kTarBlockBytes;  // the size of the header or metadata that comes next
  std::string gathered_;            // its start, when it spans two feeds
  char metadata_type_ = 0;          // 0 when a header comes next
  TarOverrides pending_;
  TarOverrides global_;
  uint64_t headers_ = 0;
  bool after_zero_block_ = false;
  bool ended_ = false;
};

}  // namespace pkgward
