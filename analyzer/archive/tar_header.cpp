#include "analyzer/archive/tar_header.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>

#include "analyzer/support/text.h"

namespace pkgward {
namespace {

struct TarField {
  size_t offset;
  size_t size;
  std::string_view in(std::string_view block) const { return block.substr(offset, size); }
};

constexpr TarField kTarName{0, 100}, kTarMode{100, 8}, kTarUser{108, 8}, kTarGroup{116, 8}, kTarSize{124, 12},
    kTarTime{136, 12}, kTarChecksum{148, 8}, kTarLink{157, 100}, kTarMagic{257, 8}, kTarMajor{329, 8},
    kTarMinor{337, 8}, kTarPrefix{345, 155};
constexpr size_t kTarTypeOffset = 156;
// JavaScript's numbers are exact up to here, and no archive is as large.
constexpr uint64_t kLargestTarNumber = uint64_t{1} << 53;

struct TarNumber {
  uint64_t value = 0;  // of the leading digits, which is what node-tar takes
  bool plain = false;  // nothing follows them
  bool binary = false;
};

TarNumber leading_number(std::string_view text, int base) {
  TarNumber number;
  const auto [rest, failure] = std::from_chars(text.data(), text.data() + text.size(), number.value, base);
  number.plain = rest == text.data() + text.size() && failure != std::errc::result_out_of_range &&
                 number.value < kLargestTarNumber;
  number.value = std::min(number.value, kLargestTarNumber);
  return number;
}

TarNumber octal_number(std::string_view text, TarDialect dialect) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const TarNumber number = leading_number(text, 8);
  if (number.plain || dialect == TarDialect::kNpm) return number;
  // Python takes whatever would be an octal literal in its source code.
  if (text.starts_with("0o") || text.starts_with("0O")) text.remove_prefix(2);
  return leading_number(replace_all(text, "_", ""), 8);
}

TarNumber tar_number(std::string_view field, TarDialect dialect = TarDialect::kNpm) {
  const auto first = static_cast<unsigned char>(field[0]);
  if (first < 0x80) return octal_number(trim(field.substr(0, field.find('\0'))), dialect);
  const unsigned char sign = first == 0xff ? 0xff : 0;
  uint64_t magnitude = 0;
  for (const unsigned char byte : field.substr(1)) {
    magnitude = std::min(magnitude << 8 | (byte ^ sign), kLargestTarNumber);
  }
  return {sign != 0 ? 0 : magnitude, (first == 0x80 || sign != 0) && magnitude < kLargestTarNumber, true};
}

template <typename Byte>
uint64_t tar_sum(std::string_view block) {
  const auto add = [](int sum, char byte) { return sum + static_cast<Byte>(byte); };
  const std::string_view own = kTarChecksum.in(block);
  return std::accumulate(block.begin(), block.end(), int{' '} * 8, add) -
         std::accumulate(own.begin(), own.end(), 0, add);
}

bool accepts_numbers(std::string_view block, TarDialect dialect) {
  const auto accepted = [&](const TarField& field) {
    const TarNumber number = tar_number(field.in(block), dialect);
    return number.plain || (dialect == TarDialect::kNpm && !number.binary);
  };
  if (!std::ranges::all_of(std::array{kTarMode, kTarUser, kTarGroup, kTarSize, kTarTime, kTarMajor, kTarMinor},
                           accepted))
    return false;
  if (dialect == TarDialect::kPython) return has_tar_checksum(block);
  // node-tar reads the checksum from twelve bytes, four more than the field has.
  return tar_number(block.substr(kTarChecksum.offset, 12)).value == tar_sum<unsigned char>(block);
}

void take_pax_record(std::string_view record, TarDialect dialect, PaxRecords& records) {
  const size_t equals = record.find('=');
  records.malformed |= equals == std::string_view::npos;
  const std::string_view key = record.substr(0, equals);
  const std::string_view raw = record.substr(std::min(key.size() + 1, record.size()));
  const auto text = [&] { return dialect == TarDialect::kNpm ? tar_text(raw, dialect) : std::string(raw); };
  records.sparse |= key.starts_with("GNU.sparse.");
  if (key == "path" || (key == "GNU.sparse.name" && dialect == TarDialect::kPython)) records.overrides.path = text();
  if (key == "linkpath") records.overrides.link = text();
  if (key == "size") {
    const TarNumber size = leading_number(raw, 10);
    records.malformed |= !size.plain;
    records.overrides.size = size.value;
  }
}

}  // namespace

bool has_tar_checksum(std::string_view block) {
  if (block.size() < kTarBlockBytes) return false;
  block = block.substr(0, kTarBlockBytes);
  const TarNumber stated = tar_number(kTarChecksum.in(block), TarDialect::kPython);
  return stated.plain && (stated.value == tar_sum<unsigned char>(block) || stated.value == tar_sum<signed char>(block));
}

std::string tar_text(std::string_view field, TarDialect dialect) {
  const size_t end = field.find('\0');
  std::string text(field.substr(0, end));
  // node-tar cuts with the pattern /\0.*/, which stops at a line end and keeps the rest.
  if (dialect == TarDialect::kNpm && end != std::string_view::npos) {
    text += field.substr(std::min({field.find('\n', end), field.find('\r', end), field.size()}));
  }
  return text;
}

std::optional<TarHeader> parse_tar_header(std::string_view block, TarDialect dialect) {
  if (!accepts_numbers(block, dialect)) return std::nullopt;
  const TarNumber size = tar_number(kTarSize.in(block), dialect);
  TarHeader header{
      .path = tar_text(kTarName.in(block), dialect),
      .link = tar_text(kTarLink.in(block), dialect),
      .size = size.value,
      .type = block[kTarTypeOffset],
      .plain_size = size.plain && (size.binary || kTarSize.in(block).find_first_of("+_oO") == std::string_view::npos)};
  const bool posix = kTarMagic.in(block) == std::string_view("ustar\00000", 8);
  if (dialect == TarDialect::kNpm ? posix : !contains("LKS", {&header.type, 1})) {
    // node-tar reads a shorter field unless the byte after that is set, and then takes even an empty prefix.
    constexpr size_t kShortPrefixBytes = 130;
    const bool forced = dialect == TarDialect::kNpm && block[kTarPrefix.offset + kShortPrefixBytes] != '\0';
    const size_t size_read = dialect == TarDialect::kNpm && !forced ? kShortPrefixBytes : kTarPrefix.size;
    const std::string prefix = tar_text(block.substr(kTarPrefix.offset, size_read), dialect);
    if (!prefix.empty() || forced) header.path = prefix + '/' + header.path;
  }
  return header;
}

void TarOverrides::fill_from(const TarOverrides& other) {
  if (!path) path = other.path;
  if (!link) link = other.link;
  if (!size) size = other.size;
}

PaxRecords parse_pax(std::string_view body, TarDialect dialect) {
  PaxRecords records;
  while (!body.empty() && (body[0] != '\0' || dialect == TarDialect::kNpm)) {
    const size_t line_bytes = std::min(body.find('\n'), body.size()) + 1;
    const std::string_view digits = body.substr(0, body.substr(0, line_bytes).find(' '));
    const TarNumber stated = leading_number(digits, 10);
    // Python goes by each record's stated length. node-tar splits at line ends, and drops a record whose stated length
    // differs from its line's.
    const size_t length = dialect == TarDialect::kNpm ? line_bytes : stated.value;
    if (stated.plain && stated.value == length && length > digits.size() + 2 && length <= body.size() + 1) {
      take_pax_record(body.substr(digits.size() + 1, length - digits.size() - 2), dialect, records);
    } else if (dialect == TarDialect::kPython) {
      records.malformed = true;
      break;
    } else {
      // JavaScript's parseInt also takes a sign, leading spaces or a tail, which no writer produces.
      const std::string_view line = body.substr(0, line_bytes);
      records.malformed |= contains(line, "path=") || contains(line, "size=");
    }
    body.remove_prefix(std::min(length, body.size()));
  }
  return records;
}

}  // namespace pkgward
