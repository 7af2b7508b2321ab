#include "analyzer/archive/libarchive.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>

namespace pkgward {
namespace {

EntryType type_of(archive_entry* header) {
  if (archive_entry_hardlink(header) != nullptr) return EntryType::kHardLink;
  switch (archive_entry_filetype(header)) {
    case AE_IFREG:
      return EntryType::kFile;
    case AE_IFDIR:
      return EntryType::kFolder;
    case AE_IFLNK:
      return EntryType::kSymbolicLink;
    default:
      return EntryType::kDevice;
  }
}

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

}  // namespace

LibArchive::LibArchive(Format format, const ByteSource& source, uint64_t start)
    : LibArchive(format, [&source, offset = start, buffer = std::string()]() mutable {
        const std::string_view chunk = source.view(offset, kChunkBytes / 4, buffer);
        offset += chunk.size();
        return chunk;
      }) {}

LibArchive::LibArchive(Format format, NextChunk next)
    : archive_(archive_read_new(), archive_read_free), next_(std::move(next)) {
  open(format);
}

LibArchive::~LibArchive() = default;

void LibArchive::open(Format format) {
  archive* reader = archive_.get();
  switch (format) {
    case Format::kTar:
      archive_read_support_format_tar(reader);
      archive_read_set_options(reader, "tar:read_concatenated_archives,tar:!mac-ext");
      break;
    case Format::kStreamedZip:
      archive_read_support_format_zip_streamable(reader);
      break;
    case Format::kCompressedStream:
      archive_read_support_filter_bzip2(reader);
      archive_read_support_filter_xz(reader);
      archive_read_support_filter_zstd(reader);
      archive_read_support_format_raw(reader);
      break;
  }
  archive_read_set_callback_data(reader, this);
  archive_read_set_read_callback(reader, [](archive*, void* data, const void** bytes) -> la_ssize_t {
    auto& self = *static_cast<LibArchive*>(data);
    try {
      const std::string_view chunk = self.next_();
      *bytes = chunk.data();
      return static_cast<la_ssize_t>(chunk.size());
    } catch (...) {
      self.thrown_ = std::current_exception();
      return -1;
    }
  });
  if (archive_read_open1(reader) != ARCHIVE_OK) fail();
  // The count includes the input itself.
  if (archive_filter_count(reader) > 2) throw Error("compressed more than once, which no installer unpacks");
}

void LibArchive::fail() const {
  if (thrown_) std::rethrow_exception(thrown_);
  const char* cause = archive_error_string(archive_.get());
  throw DamagedArchive("damaged or truncated archive: {}", cause != nullptr ? cause : "it ends too early");
}

std::optional<ArchiveEntry> LibArchive::next_entry() {
  archive_entry* header = nullptr;
  int status = ARCHIVE_RETRY;
  // Each retry has passed a block with a bad checksum.
  while (status == ARCHIVE_RETRY) status = archive_read_next_header(archive_.get(), &header);
  if (thrown_ || status < ARCHIVE_WARN) fail();
  if (status == ARCHIVE_EOF) return std::nullopt;

  ArchiveEntry entry{.type = type_of(header), .offset = position()};
  sized_ = archive_entry_size_is_set(header) != 0;
  entry.file.path = text_or_empty(archive_entry_pathname(header));
  entry.file.size = std::max<int64_t>(archive_entry_size(header), 0);
  entry.link = text_or_empty(entry.type == EntryType::kHardLink ? archive_entry_hardlink(header)
                                                                : archive_entry_symlink(header));
  return entry;
}

size_t LibArchive::read(char* buffer, size_t size) {
  size_t done = 0;
  while (done < size) {
    const la_ssize_t got = archive_read_data(archive_.get(), buffer + done, size - done);
    if (got < 0) fail();
    if (got == 0) break;
    done += got;
  }
  return done;
}

void LibArchive::read_content(File& file, ReadBudget& budget, uint64_t packed_bytes) {
  // A streamed zip entry may state its size only after its data.
  if (!sized_) return read_unsized(file, budget, packed_bytes);
  unpacked_ += file.size;
  budget.check_unpacked(unpacked_, packed_bytes);
  std::array<char, kHeadBytes> buffer;
  const std::string_view head(buffer.data(), read(buffer.data(), std::min<uint64_t>(file.size, buffer.size())));
  file.content.resize(budget.bytes_to_hold(file.path, file.size, head));
  const size_t rest = file.content.size() - head.copy(file.content.data(), head.size());
  if (read(file.content.data() + head.size(), rest) != rest) fail();
}

void LibArchive::read_unsized(File& file, ReadBudget& budget, uint64_t packed_bytes) {
  std::array<char, 4 * kHeadBytes> buffer;
  file.size = 0;
  while (const size_t got = read(buffer.data(), buffer.size())) {
    if (file.size <= budget.limits().file_bytes) file.content.append(buffer.data(), got);
    file.size += got;
    unpacked_ += got;
    budget.check_unpacked(unpacked_, packed_bytes);
  }
  file.content.resize(budget.bytes_to_hold(file.path, file.size, std::string_view(file.content).substr(0, kHeadBytes)));
  file.content.shrink_to_fit();
}

uint64_t LibArchive::position() const { return archive_filter_bytes(archive_.get(), -1); }

}  // namespace pkgward
