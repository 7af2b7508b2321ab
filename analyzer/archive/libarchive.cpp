#include "analyzer/archive/libarchive.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <clocale>
#include <cstdio>

namespace pkgward {
namespace {

// libarchive converts names to the thread's locale, and loses those that the locale cannot spell.
class Utf8Locale {
 public:
  Utf8Locale() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    previous_ = uselocale(utf8);
  }
  ~Utf8Locale() { uselocale(previous_); }

 private:
  locale_t previous_;
};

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

LibArchive::LibArchive(Format format, const ByteSource& source)
    : archive_(archive_read_new(), archive_read_free), source_(&source) {
  next_ = [this] {
    // Small reads, because the zip reader seeks for every entry.
    const std::string_view chunk = source_->view(offset_, kChunkBytes / 4, input_);
    offset_ += static_cast<int64_t>(chunk.size());
    return chunk;
  };
  archive_read_set_seek_callback(archive_.get(), [](archive*, void* data, la_int64_t offset, int whence) {
    auto& self = *static_cast<LibArchive*>(data);
    const auto size = static_cast<int64_t>(self.source_->size());
    const int64_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? self.offset_ : size;
    self.offset_ = base + std::clamp(offset, -base, size - base);
    return self.offset_;
  });
  open(format);
}

LibArchive::LibArchive(Format format, NextChunk next)
    : archive_(archive_read_new(), archive_read_free), next_(std::move(next)) {
  open(format);
}

LibArchive::~LibArchive() = default;

void LibArchive::open(Format format) {
  const Utf8Locale locale;
  archive* reader = archive_.get();
  switch (format) {
    case Format::kTar:
      archive_read_support_format_tar(reader);
      archive_read_set_options(reader, "tar:read_concatenated_archives,tar:!mac-ext");
      break;
    case Format::kSeekableZip:
      archive_read_support_format_zip_seekable(reader);
      archive_read_set_options(reader, "zip:!mac-ext");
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
  throw Error("damaged or truncated archive: {}", cause != nullptr ? cause : "it ends too early");
}

std::optional<ArchiveEntry> LibArchive::next_entry() {
  const Utf8Locale locale;
  archive_entry* header = nullptr;
  int status = ARCHIVE_RETRY;
  // Each retry has passed a block with a bad checksum.
  while (status == ARCHIVE_RETRY) status = archive_read_next_header(archive_.get(), &header);
  if (thrown_ || status < ARCHIVE_WARN) fail();
  if (status == ARCHIVE_EOF) return std::nullopt;

  ArchiveEntry entry{.type = type_of(header)};
  entry.file.path = text_or_empty(archive_entry_pathname(header));
  entry.file.size = std::max<int64_t>(archive_entry_size(header), 0);
  entry.file.executable = (archive_entry_perm(header) & 0111) != 0;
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
  budget.check_unpacked(unpacked_ + file.size, packed_bytes);
  scratch_.resize(kChunkBytes / 4);
  std::string_view chunk(scratch_.data(), read(scratch_.data(), scratch_.size()));
  // A streamed zip entry may state its size only after its data.
  const bool sized = file.size >= chunk.size();
  const uint64_t expected = sized ? file.size : chunk.size() < scratch_.size() ? chunk.size() : 4 * kMiB;
  const uint64_t kept = budget.bytes_to_hold(file.path, expected, chunk.substr(0, kHeadBytes));
  if (sized) file.content.reserve(kept);
  file.size = 0;
  while (!chunk.empty()) {
    file.content += chunk.substr(0, kept - file.content.size());
    file.size += chunk.size();
    unpacked_ += chunk.size();
    budget.check_unpacked(unpacked_, packed_bytes);
    chunk = {scratch_.data(), read(scratch_.data(), scratch_.size())};
  }
}

uint64_t LibArchive::position() const { return archive_filter_bytes(archive_.get(), -1); }

}  // namespace pkgward
