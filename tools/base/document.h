#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pkgward {

// A value in a JSON, YAML or TOML file, with its line number. A missing member reads as an empty node.
struct DocumentNode {
  enum class Kind : uint8_t { kAbsent, kScalar, kList, kMap };

  Kind kind = Kind::kAbsent;
  uint32_t line = 1;  // of its key, if it has one
  std::string key;
  std::string text;
  std::vector<DocumentNode> items;

  // Of two members with one key, the last.
  const DocumentNode& operator[](std::string_view name) const;
  const DocumentNode& at(size_t index) const;
  bool present() const { return kind != Kind::kAbsent; }
  bool is_map() const { return kind == Kind::kMap; }
  bool is_true() const { return text == "true"; }
};

// A fault at a line of the file that is being read. Its reader adds the file's name.
struct LineFault {
  uint32_t line;
  std::string cause;
};

// These throw LineFault.
DocumentNode parse_json_document(std::string_view text, bool trailing_commas = false);
DocumentNode parse_toml_document(std::string_view text);
// Throws LineFault for a line with very many dots. toml++ bounds the nesting of values but not of dotted keys, and it
// walks its tables recursively, so such a key would overflow the stack.
void refuse_endless_keys(std::string_view text);
// A list of the stream's documents. With `aliases`, as in a file that people write, an alias may stand for a scalar.
DocumentNode parse_yaml_documents(std::string_view text, bool aliases = false);

// UTF-8 with plain line ends and no byte order mark, from UTF-8 or from UTF-16 with a mark.
std::string decode_text(std::string_view bytes);

}  // namespace pkgward
