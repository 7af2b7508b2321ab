#include "analyzer/archive/zip.h"

#define ZLIB_CONST
#include <libdeflate.h>
#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>

#include "analyzer/archive/libarchive.h"
#include "analyzer/archive/zip_directory.h"

namespace pkgward {
namespace {

constexpr uint16_t kZipStored = 0, kZipDeflated = 8;

// Takes contents from where the directory says. Of a file that is not held, only the first bytes are unpacked.
class ZipUnpacker {
 public:
  ZipUnpacker(const ByteSource& source, ReadBudget& budget) : source_(source), budget_(budget) {
    if (!inflater_ || inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~ZipUnpacker() { inflateEnd(&stream_); }
  ZipUnpacker(const ZipUnpacker&) = delete;
  ZipUnpacker& operator=(const ZipUnpacker&) = delete;

  File unpack(const ZipMember& member) {
    if (member.encrypted()) throw Error("{} is encrypted, which no installer unpacks", member.name);
    File file{member.name.substr(0, member.name.find('\0')), "", member.size};
    // A source file is held whatever it starts with, and so is a small one while there is room.
    const bool head_matters = !budget_.holds(file.path, file.size, std::string_view("\0", 1));
    if (head_matters) file.content = first_bytes(member, std::min<uint64_t>(file.size, kHeadBytes));
    const uint64_t kept = budget_.bytes_to_hold(file.path, file.size, file.content);
    if (kept == file.size) {
      file.content = whole(member);
      if (file.content.size() != file.size || libdeflate_crc32(0, file.content.data(), kept) != member.crc)
        fail(member);
    } else if (member.method == kZipDeflated && member.sizes_follow_data()) {
      // A reader that streams looks for the next member wherever the deflate data ends.
      inflate_member(member, member.size, nullptr);
    }
    return file;
  }

 private:
  [[noreturn]] static void fail(const ZipMember& member) {
    throw Error("damaged archive: {} does not match its stated size or checksum", member.name);
  }

  std::string whole(const ZipMember& member) {
    if (member.method == kZipStored && member.packed_size != member.size) fail(member);
    if (member.method != kZipDeflated) return first_bytes(member, member.size);
    // Deflate adds little to what it cannot shrink, so more than this is padding.
    if (member.packed_size > 2 * member.size + kHeadBytes) fail(member);
    const std::string_view packed = source_.view(member.data_offset, member.packed_size, buffer_);
    std::string content(member.size, '\0');
    size_t used = 0;
    const libdeflate_result result = libdeflate_deflate_decompress_ex(inflater_.get(), packed.data(), packed.size(),
                                                                      content.data(), content.size(), &used, nullptr);
    if (!packed.empty() && (result != LIBDEFLATE_SUCCESS || used != packed.size())) fail(member);
    return content;
  }

  std::string first_bytes(const ZipMember& member, uint64_t count) {
    if (member.method == kZipStored) return source_.copy(member.data_offset, std::min(count, member.packed_size));
    std::string content;
    if (member.method == kZipDeflated) {
      inflate_member(member, count, &content);
      return content;
    }
    LibArchive reader(LibArchive::Format::kStreamedZip, source_, member.header_offset);
    if (!reader.next_entry()) fail(member);
    content.resize(count);
    content.resize(reader.read(content.data(), count));
    return content;
  }

  // Keeps the first `count` bytes; or, with nowhere to keep them, checks that the data ends after exactly that many.
  void inflate_member(const ZipMember& member, uint64_t count, std::string* kept) {
    std::string output(std::min<uint64_t>(count, kChunkBytes), '\0');
    inflateReset(&stream_);
    int status = Z_OK;
    while (status == Z_OK && stream_.total_out < count + (kept == nullptr ? 1 : 0)) {
      const uint64_t offered = std::min<uint64_t>(member.packed_size - stream_.total_in, 4 * kHeadBytes);
      const std::string_view input = source_.view(member.data_offset + stream_.total_in, offered, buffer_);
      stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
      stream_.avail_in = input.size();
      stream_.next_out = reinterpret_cast<Bytef*>(output.data());
      stream_.avail_out = output.size();
      status = inflate(&stream_, Z_NO_FLUSH);
      if (kept != nullptr) kept->append(output, 0, std::min(output.size() - stream_.avail_out, count - kept->size()));
    }
    const bool ended = status == Z_STREAM_END && stream_.total_in == member.packed_size && stream_.total_out == count;
    if (kept != nullptr ? kept->size() != count : !ended) fail(member);
  }

  const ByteSource& source_;
  ReadBudget& budget_;
  std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater_{
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
  z_stream stream_{};
  std::string buffer_;
};

// The entries that a streaming reader sees by following local headers, up to the first damage.
ArchiveEntries stream_zip(const ByteSource& source, ReadBudget& budget) {
  ArchiveEntries entries;
  try {
    LibArchive reader(LibArchive::Format::kStreamedZip, source);
    while (std::optional<ArchiveEntry> entry = reader.next_entry()) {
      budget.check_entries(entries.size() + 1);
      reader.read_content(entry->file, budget, source.size());
      entries.push_back(std::move(*entry));
    }
  } catch (const DamagedArchive&) {
    return entries;
  }
  return entries;
}

ArchiveEntries with_unicode_names(ArchiveEntries entries, const std::vector<ZipMember>& members, ReadBudget& budget) {
  for (size_t i = 0; i < members.size(); ++i) {
    budget.hold(entries[i].file.content.size());
    if (!members[i].unicode_name.empty()) entries[i].file.path = members[i].unicode_name;
  }
  return entries;
}

}  // namespace

Listings read_zip(const ByteSource& source, ReadBudget& budget, Oddities& oddities) {
  const std::vector<ZipMember> members = read_zip_directory(source, budget, oddities);
  uint64_t unpacked = 0;
  for (const ZipMember& member : members) {
    budget.check_unpacked(member.size, source.size());
    budget.check_unpacked(unpacked += member.size, source.size());
  }
  Listings listings{.pip_unzips = true};
  ArchiveEntries& entries = listings.all.emplace_back();
  entries.reserve(members.size());
  ZipUnpacker unpacker(source, budget);
  for (const ZipMember& member : members) {
    if (S_ISLNK(member.mode))
      oddities.note(kUnusualEntry, member.name, "marked as a link, but pip writes it as a file");
    File file = unpacker.unpack(member);
    const EntryType type = file.path.ends_with('/') ? EntryType::kFolder : EntryType::kFile;
    entries.push_back({std::move(file), type});
  }
  if (std::ranges::any_of(members, [](const ZipMember& member) { return !member.unicode_name.empty(); })) {
    listings.all.push_back(with_unicode_names(entries, members, budget));
  }
  if (!oddities.empty()) listings.all.push_back(stream_zip(source, budget));
  return listings;
}

}  // namespace pkgward
