#include "analyzer/archive/tar_walker.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr uint64_t kNpmMetadataBytes = kMiB;
// The first size that a header's eleven octal digits cannot spell.
constexpr uint64_t kOctalSizeEnd = uint64_t{1} << 33;

bool all_zeros(std::string_view bytes) {
  return bytes.empty() || (bytes[0] == '\0' && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

uint64_t padded_to_block(uint64_t size) { return (size + kTarBlockBytes - 1) / kTarBlockBytes * kTarBlockBytes; }

EntryType tar_entry_type(const TarHeader& header, TarDialect dialect) {
  switch (header.type) {
    case '\0':
      return header.path.ends_with('/') ? EntryType::kFolder : EntryType::kFile;
    case '0':
      return header.path.ends_with('/') && dialect == TarDialect::kNpm ? EntryType::kFolder : EntryType::kFile;
    case '7':
      return EntryType::kFile;
    case '1':
      return EntryType::kHardLink;
    case '2':
      return EntryType::kSymbolicLink;
    case '3':
    case '4':
    case '6':
      return EntryType::kDevice;
    case '5':
      return EntryType::kFolder;
    default:
      return EntryType::kUnknown;
  }
}

}  // namespace

void TarWalker::feed(std::string_view bytes) {
  while (!bytes.empty() && !ended_) {
    const std::string_view part = bytes.substr(0, to_skip_ != 0 ? to_skip_ : wanted_ - gathered_.size());
    bytes.remove_prefix(part.size());
    position_ += part.size();
    if (to_skip_ != 0) {
      to_skip_ -= part.size();
      continue;
    }
    if (part.size() < wanted_) {
      gathered_ += part;
      if (gathered_.size() < wanted_) return;
    }
    const std::string_view whole = gathered_.empty() ? part : gathered_;
    metadata_type_ != 0 ? take_metadata(whole) : take_block(whole);
    gathered_.clear();
  }
  // Python stops at the first zero block and npm at the second, so only the npm walker checks for trailing data.
  if (dialect_ == TarDialect::kNpm && !all_zeros(bytes)) note(kHiddenData, "data follows the end-of-archive mark");
}

bool TarWalker::cut_short() const { return to_skip_ != 0 || metadata_type_ != 0 || !all_zeros(gathered_); }

void TarWalker::note(std::string_view kind, std::string_view detail) { oddities_.note(kind, "", detail); }

void TarWalker::take_block(std::string_view block) {
  if (all_zeros(block)) return take_zero_block();
  if (std::exchange(after_zero_block_, false)) {
    note(kHiddenData, "entries follow a single zero block, where pip stops and npm reads on");
  }
  // An entry may have several headers, and refused blocks count too.
  budget_.check_entries(++headers_ / 4);
  std::optional<TarHeader> header = parse_tar_header(block, dialect_);
  if (!header) return refuse_block();
  if (!header->plain_size) oddities_.note(kAmbiguousHeader, header->path, "its size is not a plain number");
  const std::string_view metadata_types = dialect_ == TarDialect::kNpm ? "xXgLKN" : "xXgLK";
  if (!contains(metadata_types, {&header->type, 1})) return take_entry(std::move(*header));
  const bool pax = header->type == 'x' || header->type == 'g';
  if (dialect_ == TarDialect::kNpm && (header->path.empty() || (!pax && !header->link.empty()))) return refuse_block();
  start_metadata(*header);
}

void TarWalker::take_zero_block() {
  ended_ = dialect_ == TarDialect::kPython || after_zero_block_;
  after_zero_block_ = true;
}

void TarWalker::refuse_block() {
  ended_ = dialect_ == TarDialect::kPython;
  if (!ended_) note(kHiddenData, "a header is invalid, and npm looks for entries in the data after it");
}

void TarWalker::start_metadata(const TarHeader& header) {
  if (pending_.size) note(kAmbiguousHeader, "a pax size precedes other metadata, to which older npm applies it");
  if (header.size > kNpmMetadataBytes) {
    note(kAmbiguousHeader, "npm ignores a metadata entry above 1 MiB, and pip obeys it");
    if (dialect_ == TarDialect::kNpm) {
      to_skip_ = padded_to_block(header.size);
      return;
    }
    budget_.hold(header.size);
  }
  if (header.size == 0) return;
  metadata_type_ = header.type;
  wanted_ = header.size;
}

TarOverrides TarWalker::read_pax(std::string_view body) {
  const PaxRecords npm = parse_pax(body, TarDialect::kNpm);
  const PaxRecords python = parse_pax(body, TarDialect::kPython);
  if (python.sparse) {
    note(kAmbiguousHeader, "pax records describe a sparse file, which npm ignores and pip obeys");
  } else if (npm.malformed || python.malformed || npm.overrides != python.overrides) {
    note(kAmbiguousHeader, "npm and pip split a pax header into different records");
  }
  return (dialect_ == TarDialect::kNpm ? npm : python).overrides;
}

void TarWalker::take_metadata(std::string_view body) {
  const char type = std::exchange(metadata_type_, 0);
  to_skip_ = padded_to_block(body.size()) - body.size();
  wanted_ = kTarBlockBytes;
  TarOverrides given;
  if (type == 'L' || type == 'N') {
    given.path = tar_text(body, dialect_);
  } else if (type == 'K') {
    given.link = tar_text(body, dialect_);
  } else {
    given = read_pax(body);
  }
  if (type == 'g') {
    if (given != TarOverrides()) note(kAmbiguousHeader, "a global pax header sets a name or size for all entries");
    if (dialect_ == TarDialect::kNpm) given.path.reset();
    given.fill_from(global_);
    global_ = std::move(given);
    return;
  }
  if (given.path && pending_.path && given.path != pending_.path) {
    oddities_.note(kAmbiguousHeader, *pending_.path, "it has a second long name, which npm prefers: " + *given.path);
  }
  // With npm the last header wins, and with Python the first.
  if (dialect_ == TarDialect::kNpm) std::swap(given, pending_);
  pending_.fill_from(given);
}

void TarWalker::take_entry(TarHeader header) {
  const bool npm = dialect_ == TarDialect::kNpm;
  const bool has_link = !header.link.empty();
  TarOverrides overrides = pending_;
  overrides.fill_from(global_);
  if (overrides.path) header.path = std::move(*overrides.path);
  if (overrides.link) header.link = std::move(*overrides.link);
  budget_.hold(header.path.size() + header.link.size());
  if (overrides.size && *overrides.size != header.size && *overrides.size < kOctalSizeEnd) {
    oddities_.note(kAmbiguousHeader, header.path, "its pax header and its own header state different sizes");
  }
  const EntryType type = tar_entry_type(header, dialect_);
  const bool is_link = type == EntryType::kHardLink || type == EntryType::kSymbolicLink;
  if (npm && (header.path.empty() || is_link != has_link)) return refuse_block();
  pending_ = {};

  uint64_t size = overrides.size.value_or(header.size);
  const bool has_content = type == EntryType::kFile || type == EntryType::kUnknown;
  if (!has_content && size != 0) {
    oddities_.note(kAmbiguousHeader, header.path, "it is no file, yet has content, which some read as headers");
    if (!npm || type == EntryType::kFolder) size = 0;
  }
  if (type == EntryType::kDevice) oddities_.note(kUnusualEntry, header.path, "a device or a named pipe");
  if (type == EntryType::kUnknown) oddities_.note(kUnusualEntry, header.path, "of a type that only pip unpacks");
  to_skip_ = padded_to_block(size);
  entries_.push_back(
      {{std::move(header.path), "", has_content ? size : 0}, type, is_link ? std::move(header.link) : "", position_});
  budget_.check_entries(entries_.size());
}

}  // namespace pkgward
