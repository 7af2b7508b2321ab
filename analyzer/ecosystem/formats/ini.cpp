#include <map>

#include "analyzer/ecosystem/formats/parsers.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"

namespace pkgward {

void parse_ini_document(std::string_view text, Document& document) {
  std::map<std::string, std::vector<Setting>> sections;
  std::vector<Setting>* section = nullptr;
  size_t key_indent = std::string_view::npos;
  for (const std::string_view line : lines_of(text)) {
    const std::string_view body = trim(line);
    if (body.empty() || body.starts_with('#') || body.starts_with(';')) continue;
    const size_t indent = offset_in(line, body);
    const size_t separator = body.find_first_of("=:");
    if (section != nullptr && indent > key_indent) {
      section->back().text.append("\n").append(body);
    } else if (body.starts_with('[') && contains(body, "]")) {
      section = &sections[std::string(body.substr(1, body.rfind(']') - 1))];
      key_indent = std::string_view::npos;
    } else if (section != nullptr && separator != std::string_view::npos) {
      section->push_back({.kind = Setting::Kind::kText,
                          .key = std::string(trim(body.substr(0, separator))),
                          .text = std::string(trim(body.substr(separator + 1))),
                          .offset = offset_in(text, body)});
      key_indent = indent;
    } else {
      throw Error("'{}' is neither a section nor a setting in one", shortened(body, 60));
    }
  }
  document.root.kind = Setting::Kind::kTable;
  for (auto& [name, items] : sections) {
    document.root.items.push_back({.kind = Setting::Kind::kTable, .key = name, .items = std::move(items)});
    document.seal(document.root.items.back());
  }
}

void parse_header_document(std::string_view text, Document& document) {
  const size_t body = std::min(text.find("\n\n"), text.find("\n\r\n"));
  std::map<std::string, std::vector<Setting>> headers;
  Setting* last = nullptr;
  for (const std::string_view line : lines_of(text.substr(0, body))) {
    const size_t colon = line.find(':');
    if (last != nullptr && (line.starts_with(' ') || line.starts_with('\t'))) {
      last->text += line;
    } else if (colon != std::string_view::npos) {
      last = &headers[lowercase(line.substr(0, colon))].emplace_back();
      *last = {.kind = Setting::Kind::kText,
               .text = std::string(trim(line.substr(colon + 1))),
               .offset = offset_in(text, line)};
    }
  }
  document.root.kind = Setting::Kind::kTable;
  for (auto& [name, values] : headers) {
    document.root.items.push_back({.kind = Setting::Kind::kList, .key = name, .items = std::move(values)});
  }
}

}  // namespace pkgward
