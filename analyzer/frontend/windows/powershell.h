#pragma once

#include <set>

#include "analyzer/frontend/windows/script_reader.h"

namespace pkgward::frontend::windows {

// Its members are defined in the file named above each group.
class PowerShellReader final : public ScriptReader {
 public:
  PowerShellReader(std::string_view source, SymbolTable& symbols, const LoweringOptions& options);

 private:
  // powershell_statements.cpp
  void skip_space();
  void skip_lines();
  bool accept_after_lines(std::string_view keyword);
  void expect(std::string_view token);
  Ir statements(char closer);
  Ir braces();
  Ir condition();
  Ir statement();
  Ir if_statement(uint32_t begin);
  Ir try_statement(uint32_t begin);
  Ir loop_statement(uint32_t begin);
  Ir switch_statement(uint32_t begin);
  Ir function(uint32_t begin);
  Ir parameters();
  Ir pipeline();
  Ir stage(bool is_first, Ir* items = nullptr);
  Ir assignment(Ir place, std::string_view spelled, Ir assigned, char oper);
  bool ends_command() const;

  // powershell_commands.cpp
  Ir command(Ir* items);
  Ir each_item(Ir* items, bool filters);
  void add_argument(Operands& words);
  void order_named_arguments(Operands& words);
  Ir method_call(Ir receiver, Ir method, const Operands& arguments);

  // powershell_values.cpp
  bool starts_value() const;
  Ir value_of(Ir producer);
  Ir output_of(Ir value);
  Ir as_text(Ir value);
  Ir expression(int level = 0);
  Ir combine(std::string_view token, Ir left, Ir right);
  Ir format(Ir pattern, Ir arguments);
  Ir list();
  Ir unary();
  Ir postfix(Ir value, bool is_static = false);
  Ir field_of(Ir table, std::string_view key);
  Ir primary();
  Ir hash_table();
  std::string type_name();

  // powershell_words.cpp
  Ir argument();
  Ir bare_word(Ir start);
  Ir variable();
  void add_string(Word& word);
  void add_expandable(Word& word);

  std::vector<Symbol> parameters_;           // of the function that is being read
  TextMap<std::vector<Symbol>> signatures_;  // of those that were read
  // Each field of a hash table that a variable holds is also a variable, named `table.key`.
  struct Table {
    Ir value = nullptr;
    std::vector<std::pair<std::string, Ir>> fields;
  } last_table_;
  std::unordered_map<Symbol, std::set<std::string>> keys_;
  bool in_arguments_ = false;  // where a comma builds no list
};

}  // namespace pkgward::frontend::windows
