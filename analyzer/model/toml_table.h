#pragma once

#include <toml++/toml.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/support/embedded_file.h"

namespace pkgward {

// Checked reading of a rule or model file. Each of these throws Error with the file and line.

toml::table parse_rule_file(const EmbeddedFile& file);
[[noreturn]] void refuse(const toml::node& node, std::string_view cause);
const toml::table& table_at(const toml::node& node);
const std::string& text_at(const toml::node& node);
void allow_keys(const toml::table& table, std::initializer_list<std::string_view> keys);

// An absent key reads as empty, and one string as a list of one.
std::string text_in(const toml::table& table, std::string_view key);
std::vector<const toml::node*> nodes_in(const toml::table& table, std::string_view key);
std::vector<std::string> texts_in(const toml::table& table, std::string_view key);
const toml::table& table_in(const toml::table& table, std::string_view key);

}  // namespace pkgward
