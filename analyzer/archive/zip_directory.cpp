#include "analyzer/archive/zip_directory.h"

#include <algorithm>

#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kZipEndBytes = 22, kZip64LocatorBytes = 20, kZip64EndBytes = 56, kZipRecordBytes = 46,
                 kZipLocalBytes = 30;
constexpr uint32_t kSeeZip64 = 0xffffffff;

uint64_t little_endian(std::string_view bytes, size_t offset, size_t size) {
  if (offset + size > bytes.size()) throw Error("damaged or truncated archive: a zip header is cut short");
  uint64_t value = 0;
  for (size_t i = size; i-- > 0;) value = value << 8 | static_cast<unsigned char>(bytes[offset + i]);
  return value;
}

std::optional<uint64_t> find_zip_end(const ByteSource& source) {
  constexpr uint64_t kLongestComment = 1 << 16;
  if (source.size() < kZipEndBytes) return std::nullopt;
  const uint64_t start = source.size() - std::min(source.size(), kLongestComment + kZipEndBytes);
  std::string buffer;
  const std::string_view tail = source.view(start, source.size(), buffer);
  std::optional<uint64_t> found;
  for (size_t at = 0; (at = tail.find("PK\x05\x06", at)) <= tail.size() - kZipEndBytes; ++at) found = start + at;
  return found;
}

std::string from_code_page_437(std::string_view name) {
  constexpr std::u16string_view kUpperHalf =
      u"ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐"
      u"└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00a0";
  static_assert(kUpperHalf.size() == 128);
  std::string text;
  for (const unsigned char byte : name) append_utf8(text, byte < 128 ? byte : kUpperHalf[byte - 128]);
  return text;
}

// `fixed` starts at the flags, from where both kinds of header have one layout. Only the directory has an offset.
ZipHeader parse_zip_header(std::string_view fixed, std::string_view name, std::string_view extra, uint64_t& offset) {
  constexpr uint16_t kUtf8Flag = 0x800, kZip64Field = 1, kUnicodePathField = 0x7075;
  ZipHeader header{.flags = static_cast<uint16_t>(little_endian(fixed, 0, 2)),
                   .method = static_cast<uint16_t>(little_endian(fixed, 2, 2)),
                   .crc = static_cast<uint32_t>(little_endian(fixed, 8, 4)),
                   .packed_size = little_endian(fixed, 12, 4),
                   .size = little_endian(fixed, 16, 4)};
  header.name = (header.flags & kUtf8Flag) != 0 || is_ascii(name) ? std::string(name) : from_code_page_437(name);
  while (extra.size() >= 4) {
    const uint64_t id = little_endian(extra, 0, 2);
    std::string_view field = extra.substr(4, little_endian(extra, 2, 2));
    extra.remove_prefix(4 + field.size());
    if (id == kUnicodePathField && field.size() > 5 && field.substr(5) != header.name) {
      header.unicode_name = field.substr(5);
    }
    if (id != kZip64Field) continue;
    for (uint64_t* number : {&header.size, &header.packed_size, &offset}) {
      if (*number != kSeeZip64) continue;
      *number = little_endian(field, 0, 8);
      field.remove_prefix(8);
    }
  }
  return header;
}

struct ZipExtent {
  uint64_t start = 0;  // of the central directory
  uint64_t size = 0;
  uint64_t count = 0;
  uint64_t shift = 0;  // what Python adds to every offset, modulo 2^64
};

ZipExtent locate_zip_directory(const ByteSource& source, Oddities& oddities) {
  const std::optional<uint64_t> found = find_zip_end(source);
  if (!found) throw Error("damaged or truncated archive: the zip directory is missing");
  uint64_t end = *found;
  const std::string record = source.copy(end, kZipEndBytes);
  if (end + kZipEndBytes + little_endian(record, 20, 2) != source.size()) {
    oddities.note(kHiddenData, "", "data follows the zip directory");
  }
  ZipExtent extent{.size = little_endian(record, 12, 4), .count = little_endian(record, 10, 2)};
  uint64_t stated_start = little_endian(record, 16, 4);
  constexpr size_t kZip64Bytes = kZip64EndBytes + kZip64LocatorBytes;
  const std::string large = end >= kZip64Bytes ? source.copy(end - kZip64Bytes, kZip64Bytes) : "";
  const bool located = !large.empty() && large.compare(kZip64EndBytes, 4, "PK\x06\x07") == 0;
  if (located && little_endian(large, kZip64EndBytes + 8, 8) != end - kZip64Bytes) {
    oddities.note(kAmbiguousHeader, "", "the zip64 directory is not where its locator says");
  }
  if (located && large.starts_with("PK\x06\x06")) {
    end -= kZip64Bytes;
    extent = {.size = little_endian(large, 40, 8), .count = little_endian(large, 32, 8)};
    stated_start = little_endian(large, 48, 8);
  }
  if (extent.size > end) throw Error("damaged archive: the zip directory is larger than the file");
  extent.start = end - extent.size;
  extent.shift = extent.start - stated_start;
  if (extent.shift != 0) oddities.note(kHiddenData, "", "other data precedes the zip archive");
  return extent;
}

ZipMember read_zip_record(const ByteSource& source, uint64_t& position) {
  const std::string fixed = source.copy(position, kZipRecordBytes);
  if (!fixed.starts_with("PK\x01\x02")) throw Error("damaged archive: a record of the zip directory is invalid");
  const uint64_t name_size = little_endian(fixed, 28, 2);
  const uint64_t extra_size = little_endian(fixed, 30, 2);
  uint64_t offset = little_endian(fixed, 42, 4);
  position += kZipRecordBytes;
  ZipHeader header = parse_zip_header(std::string_view(fixed).substr(8), source.copy(position, name_size),
                                      source.copy(position + name_size, extra_size), offset);
  position += name_size + extra_size + little_endian(fixed, 32, 2);
  return {std::move(header), static_cast<uint32_t>(little_endian(fixed, 40, 2)), offset};
}

void check_local_header(ZipMember& member, const ByteSource& source, Oddities& oddities) {
  const std::string fixed = source.copy(member.header_offset, kZipLocalBytes);
  if (!fixed.starts_with("PK\x03\x04")) throw Error("damaged archive: {} has no local header", member.name);
  const uint64_t name_offset = member.header_offset + kZipLocalBytes;
  const uint64_t name_size = little_endian(fixed, 26, 2);
  const uint64_t extra_size = little_endian(fixed, 28, 2);
  uint64_t no_offset = 0;
  const ZipHeader local = parse_zip_header(std::string_view(fixed).substr(6), source.copy(name_offset, name_size),
                                           source.copy(name_offset + name_size, extra_size), no_offset);
  member.data_offset = name_offset + name_size + extra_size;
  if (member.data_offset > source.size() || member.packed_size > source.size() - member.data_offset) {
    throw Error("damaged or truncated archive: {} runs past the end", member.name);
  }
  const auto note = [&](const std::string& detail) { oddities.note(kAmbiguousHeader, member.name, detail); };
  if (local.name != member.name) note("its local header names it " + local.name);
  for (const std::string& other : {member.unicode_name, local.unicode_name}) {
    if (!other.empty()) note("a Unicode Path field renames it to " + other);
  }
  if (member.name.find('\0') != std::string::npos) note("Python cuts its name at a zero byte");
  const auto agree = [&](uint64_t stated, uint64_t listed) {
    return stated == listed || (stated == 0 && local.sizes_follow_data());
  };
  if (local.method != member.method || local.sizes_follow_data() != member.sizes_follow_data() ||
      !agree(local.packed_size, member.packed_size) || !agree(local.size, member.size) ||
      !agree(local.crc, member.crc)) {
    note("its local header and the zip directory describe different content");
  }
}

// Notes gaps between the listed members, where a streaming reader could find more entries. Throws Error for an overlap.
void check_zip_coverage(std::vector<ZipMember>& members, const ZipExtent& extent, const ByteSource& source,
                        Oddities& oddities) {
  std::vector<ZipMember*> in_file_order;
  in_file_order.reserve(members.size());
  for (ZipMember& member : members) in_file_order.push_back(&member);
  std::ranges::sort(in_file_order, {}, &ZipMember::header_offset);
  uint64_t covered = extent.shift < extent.start ? extent.shift : 0;
  bool descriptor = false;
  const auto continue_at = [&](uint64_t start) {
    if (start < covered) throw Error("damaged archive: zip members overlap, as in a compression bomb");
    const uint64_t gap = start - covered;
    // A data descriptor has an optional signature, a checksum and two sizes of four or eight bytes.
    if (descriptor ? gap < 12 || gap > 24 : gap != 0) {
      oddities.note(kHiddenData, "", "it holds data that the zip directory does not list");
    }
  };
  for (ZipMember* member : in_file_order) {
    continue_at(member->header_offset);
    check_local_header(*member, source, oddities);
    covered = member->data_offset + member->packed_size;
    descriptor = member->sizes_follow_data();
  }
  continue_at(extent.start);
}

}  // namespace

bool ends_like_zip(const ByteSource& source) { return find_zip_end(source).has_value(); }

bool zip_names_python_build(const ByteSource& source, const ReadBudget& budget) try {
  Oddities unused;
  const ZipExtent extent = locate_zip_directory(source, unused);
  for (uint64_t position = extent.start, count = 0; position < extent.start + extent.size;) {
    if (++count > budget.limits().entries) return true;
    const std::string name = read_zip_record(source, position).name;
    if (contains(name, "setup.py") || contains(name, "pyproject.toml")) return true;
  }
  return false;
} catch (const Error&) {
  return false;
}

std::vector<ZipMember> read_zip_directory(const ByteSource& source, ReadBudget& budget, Oddities& oddities) {
  const ZipExtent extent = locate_zip_directory(source, oddities);
  std::vector<ZipMember> members;
  for (uint64_t position = extent.start; position < extent.start + extent.size;) {
    budget.check_entries(members.size() + 1);
    ZipMember& member = members.emplace_back(read_zip_record(source, position));
    member.header_offset += extent.shift;
    budget.hold(member.name.size() + member.unicode_name.size());
  }
  // Old writers let the count wrap.
  if (static_cast<uint16_t>(members.size()) != static_cast<uint16_t>(extent.count) && extent.count != 0xffff) {
    oddities.note(kHiddenData, "", "the zip directory states a wrong number of entries");
  }
  check_zip_coverage(members, extent, source, oddities);
  return members;
}

}  // namespace pkgward
