#include <toml++/toml.h>

#include <algorithm>

#include "analyzer/ecosystem/formats/parsers.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// toml++ bounds the nesting of brackets but not of dotted keys, over which it recurses too.
void refuse_endless_keys(const std::vector<std::string_view>& lines) {
  constexpr ptrdiff_t kOrdinaryDots = 16;
  constexpr ptrdiff_t kMostExtraDots = 2000;
  ptrdiff_t extra = 0;
  for (const std::string_view line : lines)
    extra += std::max<ptrdiff_t>(std::ranges::count(line, '.') - kOrdinaryDots, 0);
  if (extra > kMostExtraDots) throw Error("its keys may nest too deeply");
}

Setting setting_of_toml(const toml::node& node, const std::vector<uint32_t>& line_starts, size_t depth) {
  if (depth == kDeepestSetting) throw Error("it nests more than {} levels deep", kDeepestSetting);
  Setting setting{.kind = Setting::Kind::kScalar};
  if (const toml::source_position start = node.source().begin; start && start.line <= line_starts.size()) {
    setting.offset = line_starts[start.line - 1] + start.column - (node.is_string() ? 0 : 1);
  }
  if (const auto* table = node.as_table()) {
    setting.kind = Setting::Kind::kTable;
    for (const auto& [key, value] : *table) {  // in the order of their keys
      setting.items.emplace_back(setting_of_toml(value, line_starts, depth + 1)).key = key.str();
    }
  } else if (const auto* list = node.as_array()) {
    setting.kind = Setting::Kind::kList;
    for (const toml::node& item : *list) setting.items.push_back(setting_of_toml(item, line_starts, depth + 1));
  } else if (const auto* text = node.as_string()) {
    setting.kind = Setting::Kind::kText;
    setting.text = text->get();
  }
  return setting;
}

}  // namespace

void parse_toml_document(std::string_view text, Document& document) {
  const std::vector<std::string_view> lines = split(without_bom(text), '\n');
  refuse_endless_keys(lines);
  std::vector<uint32_t> line_starts;
  line_starts.reserve(lines.size());
  for (const std::string_view line : lines) line_starts.push_back(offset_in(text, line));
  try {
    document.root = setting_of_toml(toml::parse(text), line_starts, 0);
  } catch (const toml::parse_error& error) {
    throw Error("it is not valid TOML at line {}", error.source().begin.line);
  }
}

}  // namespace pkgward
