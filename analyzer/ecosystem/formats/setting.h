#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/archive/package.h"

namespace pkgward {

// A value in a manifest of any format, with its place in the file. Whatever is absent or of another kind reads as
// empty, because a package's author chooses the kinds.
struct Setting {
  enum class Kind : uint8_t { kAbsent, kScalar, kText, kList, kTable };

  Kind kind = Kind::kAbsent;
  std::string key;  // within its table
  std::string text;
  uint32_t offset = 0;
  std::vector<Setting> items;  // a table's are sorted by key

  explicit operator bool() const { return kind != Kind::kAbsent; }
  bool is_text() const { return kind == Kind::kText; }
  bool is_table() const { return kind == Kind::kTable; }
  const Setting& operator[](std::string_view name) const;
  // Itself if it is text, or else every text below it.
  std::vector<const Setting*> texts() const;
};

// Deeper documents are refused, which bounds every recursion over settings.
constexpr size_t kDeepestSetting = 128;

struct Document {
  std::string path;
  Setting root;
  std::string fault;                // why it could not be read; empty if it could
  std::vector<Setting> overridden;  // values that lost to a later one with the same key

  Location at(const Setting& setting) const { return {path, setting.offset}; }
  // Sorts a finished table. Of two items with one key, the later stays.
  void seal(Setting& table);
};

enum class Format : uint8_t {
  kJson,
  kToml,
  kIni,      // as Python's configparser reads it
  kHeaders,  // METADATA and PKG-INFO: lower-case keys, each with a list of its values
  kGyp,      // a Python literal
};

// Never throws on bad content: see Document::fault. A null file gives an empty document.
Document read_document(const File* file, Format format);

}  // namespace pkgward
