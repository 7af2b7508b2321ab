#pragma once

#include "analyzer/ecosystem/formats/setting.h"

namespace pkgward {

// Each fills the document's root, or throws Error with the cause.
void parse_json_document(std::string_view text, Document& document);
void parse_toml_document(std::string_view text, Document& document);
void parse_ini_document(std::string_view text, Document& document);
void parse_header_document(std::string_view text, Document& document);
void parse_gyp_document(std::string_view text, Document& document);

// The offset of `part`, which is a view into `text`.
inline uint32_t offset_in(std::string_view text, std::string_view part) {
  return static_cast<uint32_t>(part.data() - text.data());
}

// The lines that are not empty, as views into `text`. A lone CR ends a line too, as it does for Python.
std::vector<std::string_view> lines_of(std::string_view text);

}  // namespace pkgward
