#include "analyzer/frontend/frontend.h"

#include "analyzer/frontend/javascript/unit.h"
#include "analyzer/frontend/parser_arena.h"
#include "analyzer/frontend/python/python.h"
#include "analyzer/frontend/shell/shell.h"
#include "analyzer/frontend/table_parser.h"
#include "analyzer/frontend/windows/windows.h"
#include "analyzer/support/error.h"

extern "C" const TSLanguage* tree_sitter_bash();
extern "C" const TSLanguage* tree_sitter_javascript();
extern "C" const TSLanguage* tree_sitter_python();

namespace pkgward {

std::unique_ptr<ir::Unit> lower(Language language, std::string_view source, SymbolTable& symbols,
                                const LoweringOptions& options) {
  switch (language) {
    case Language::kJavaScript:
    case Language::kTypeScript:
      return frontend::lower_javascript(language, source, symbols, options);
    case Language::kPython:
      return frontend::lower_python(source, symbols, options);
    case Language::kShell:
      return frontend::lower_shell(source, symbols, options);
    case Language::kPowerShell:
      return frontend::lower_powershell(source, symbols, options);
    case Language::kCmd:
      return frontend::lower_cmd(source, symbols, options);
  }
  throw Error("there is no front end for language {}", static_cast<int>(language));
}

bool is_faultless(Language language, std::string_view source) {
  const frontend::ParserArena arena;
  const TSLanguage* grammar = language == Language::kJavaScript ? tree_sitter_javascript()
                              : language == Language::kPython   ? tree_sitter_python()
                                                                : tree_sitter_bash();
  return !frontend::parse_by_tables(grammar, source, 0).empty();
}

}  // namespace pkgward
