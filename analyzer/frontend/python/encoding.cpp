#include "analyzer/frontend/python/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <memory>

#include "analyzer/frontend/python/literals.h"
#include "analyzer/support/text.h"

namespace pkgward::frontend::python {
namespace {

// PEP 263: a comment on one of the first two lines, with no code before it.
std::string_view declared_encoding(std::string_view source) {
  static constexpr std::string_view kMarker = "coding";
  static constexpr std::string_view kNameCharacters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
  for (int number = 0; number < 2; ++number) {
    const size_t start = source.find_first_not_of(" \t\f");
    if (start == std::string_view::npos || !contains("#\r\n", source.substr(start, 1))) return {};
    std::string_view line = source.substr(0, source.find_first_of("\r\n"));
    source.remove_prefix(line.size());
    source.remove_prefix(std::min<size_t>(source.size(), source.starts_with("\r\n") ? 2 : 1));
    for (size_t found = line.find(kMarker); found != std::string_view::npos; found = line.find(kMarker)) {
      line.remove_prefix(found + kMarker.size());
      if (!line.starts_with(':') && !line.starts_with('=')) continue;
      line.remove_prefix(std::min(line.size(), line.find_first_not_of(" \t", 1)));
      const std::string_view name = line.substr(0, line.find_first_not_of(kNameCharacters));
      if (!name.empty()) return name;
    }
  }
  return {};
}

// The C library's names for the codecs that Python spells otherwise. A name here has no hyphen or underscore.
constexpr auto kCharsets = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"u7", "UTF-7"},
    {"utf7", "UTF-7"},
    {"unicode11utf7", "UTF-7"},
    {"shiftjis", "SHIFT_JIS"},
    {"sjis", "SHIFT_JIS"},
    {"cp932", "CP932"},
    {"ms932", "CP932"},
    {"eucjp", "EUC-JP"},
    {"iso2022jp", "ISO-2022-JP"},
    {"gbk", "GBK"},
    {"cp936", "GBK"},
    {"gb2312", "EUC-CN"},
    {"gb18030", "GB18030"},
    {"big5", "BIG5"},
    {"cp950", "BIG5"},
    {"euckr", "EUC-KR"},
    {"cp949", "UHC"},
    {"koi8r", "KOI8-R"},
    {"koi8u", "KOI8-U"},
    {"macroman", "MACINTOSH"},
    {"cp437", "IBM437"},
    {"cp850", "IBM850"},
    {"cp866", "IBM866"},
    {"cp1250", "CP1250"},
    {"cp1251", "CP1251"},
    {"cp1252", "CP1252"},
    {"cp1253", "CP1253"},
    {"cp1254", "CP1254"},
    {"cp1255", "CP1255"},
    {"cp1256", "CP1256"},
    {"cp1257", "CP1257"},
    {"iso88592", "ISO-8859-2"},
    {"latin2", "ISO-8859-2"},
    {"iso88595", "ISO-8859-5"},
    {"iso88597", "ISO-8859-7"},
    {"iso88599", "ISO-8859-9"},
    {"iso885915", "ISO-8859-15"},
    {"latin9", "ISO-8859-15"},
    {"tis620", "TIS-620"},
});

std::atomic<bool> has_missed_charset;

std::optional<std::string> convert_charset(std::string_view source, const std::string& charset) {
  iconv_t opened = iconv_open("UTF-8", charset.c_str());
  if (reinterpret_cast<intptr_t>(opened) == -1) {
    has_missed_charset = true;
    return std::nullopt;
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string text;
  std::array<char, 4096> buffer{};
  char* input = const_cast<char*>(source.data());  // iconv only reads it
  size_t input_left = source.size();
  while (input_left > 0) {
    char* output = buffer.data();
    size_t output_left = buffer.size();
    const size_t result = iconv(opened, &input, &input_left, &output, &output_left);
    if (result == static_cast<size_t>(-1) && errno != E2BIG) return std::nullopt;
    text.append(buffer.data(), output);
  }
  return text;
}

std::string from_latin1(std::string_view source) {
  std::string text;
  for (const char byte : source) append_utf8(text, static_cast<unsigned char>(byte));
  return text;
}

std::string without_escapes(std::string_view source) {
  StringValue value;
  value.append(source, {});
  return std::move(value.text);
}

std::string without_unicode_escapes(std::string_view source) {
  std::string text;
  while (!source.empty()) {
    size_t size = source.starts_with("\\\\") ? 2 : 1;
    if (source.starts_with("\\u")) size = 6;
    if (source.starts_with("\\U")) size = 10;
    const std::string_view piece = source.substr(0, size);
    text += size > 2 ? without_escapes(piece) : std::string(piece);
    source.remove_prefix(piece.size());
  }
  return text;
}

// `name` is in lower case, with hyphens for underscores.
std::optional<std::string> decode_as(std::string_view source, const std::string& name) {
  const std::string compact = replace_all(name, "-", "");
  if (compact == "unicodeescape") return without_escapes(from_latin1(source));
  if (compact == "rawunicodeescape") return without_unicode_escapes(from_latin1(source));
  if (compact == "latin1" || compact == "latin" || compact == "iso88591" || name.starts_with("latin-1-"))
    return from_latin1(source);
  const auto known =
      std::ranges::find(kCharsets, replace_all(compact, "windows", "cp"), [](const auto& row) { return row.first; });
  return convert_charset(source, known != kCharsets.end() ? std::string(known->second) : name);
}

}  // namespace

void load_charsets() {
  // They stay open, since the C library unloads a converter that nobody uses.
  for (const auto& [name, charset] : kCharsets) iconv_open("UTF-8", std::string(charset).c_str());
}

bool missed_charset() { return has_missed_charset; }

DecodedSource decode_source(std::string_view source) {
  DecodedSource decoded;
  const std::string_view declared = declared_encoding(source);
  const std::string name = replace_all(lowercase(declared), "_", "-");
  const bool is_utf8 = name.empty() || name == "utf-8" || name == "utf8" || name == "u8" || name == "utf" ||
                       name.starts_with("utf-8-") || name == "ascii" || name == "us-ascii";
  if (!is_utf8) {
    std::optional<std::string> text = decode_as(source, name);
    // An encoding that garbles its own declaration, such as UTF-16, is not one that the file is in.
    decoded.undecodable = !text || !contains(*text, declared);
    if (text && !decoded.undecodable && *text != source) {
      decoded.text = std::move(text);
      decoded.transcoded_from = declared;
    }
  }
  const std::string_view text = decoded.text ? std::string_view(*decoded.text) : source;
  for (size_t at = text.find('\r'); at != std::string_view::npos; at = text.find('\r', at + 1)) {
    if (text.substr(at).starts_with("\r\n")) continue;
    if (!decoded.text) decoded.text = source;
    (*decoded.text)[at] = '\n';
  }
  return decoded;
}

}  // namespace pkgward::frontend::python
