#include "analyzer/model/toml_table.h"

#include <algorithm>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"

namespace pkgward {

toml::table parse_rule_file(const EmbeddedFile& file) {
  try {
    return toml::parse(file.content, file.path);
  } catch (const toml::parse_error& error) {
    throw Error("{}:{}: {}", file.path, error.source().begin.line, error.description());
  }
}

void refuse(const toml::node& node, std::string_view cause) {
  const toml::source_region& source = node.source();
  throw Error("{}:{}: {}", source.path ? *source.path : "", std::max<uint32_t>(source.begin.line, 1), cause);
}

const toml::table& table_at(const toml::node& node) {
  if (!node.is_table()) refuse(node, "expected a table");
  return *node.as_table();
}

const std::string& text_at(const toml::node& node) {
  if (!node.is_string()) refuse(node, "expected a string");
  return node.as_string()->get();
}

void allow_keys(const toml::table& table, std::initializer_list<std::string_view> keys) {
  for (const auto& [key, value] : table) {
    if (std::ranges::find(keys, key.str()) == keys.end()) {
      refuse(value, fmt::format("unknown key '{}'; expected one of {}", key.str(), join(keys, ", ")));
    }
  }
}

std::string text_in(const toml::table& table, std::string_view key) {
  const toml::node* node = table.get(key);
  return node != nullptr ? text_at(*node) : "";
}

std::vector<const toml::node*> nodes_in(const toml::table& table, std::string_view key) {
  const toml::node* node = table.get(key);
  if (node == nullptr) return {};
  if (!node->is_array()) return {node};
  std::vector<const toml::node*> nodes;
  for (const toml::node& item : *node->as_array()) nodes.push_back(&item);
  return nodes;
}

std::vector<std::string> texts_in(const toml::table& table, std::string_view key) {
  std::vector<std::string> texts;
  for (const toml::node* node : nodes_in(table, key)) texts.push_back(text_at(*node));
  return texts;
}

const toml::table& table_in(const toml::table& table, std::string_view key) {
  static const toml::table empty;
  const toml::node* node = table.get(key);
  return node != nullptr ? table_at(*node) : empty;
}

}  // namespace pkgward
