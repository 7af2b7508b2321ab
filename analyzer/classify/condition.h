#pragma once

#include <string>
#include <vector>

#include "analyzer/model/toml_table.h"
#include "analyzer/model/vocabulary.h"
#include "analyzer/support/text.h"

namespace pkgward {

inline constexpr auto kCategories =
    std::to_array<std::string_view>({"evasion", "credential", "fetch-exec", "exfiltration", "obfuscation", "escape",
                                     "remote-shell", "persistence", "tampering", "manifest", "archive", "coverage"});

// One question about a fact. docs/writing-rules.md gives the grammar.
struct Condition {
  enum class Kind : uint8_t { kIs, kFrom, kFlagged };
  enum class Filter : uint8_t { kNone, kWhere, kOutside, kCompared, kForeign, kUnrelated, kNamed, kPossible };
  enum class Own : uint8_t { kNone, kHost, kName, kSetting, kWholeName, kVersion, kFolder, kPlace };

  Kind kind = Kind::kIs;
  std::string role;
  std::string name;  // kFrom: a label or its prefix. kFlagged: a category or a verdict
  Filter filter = Filter::kNone;
  const Pattern* pattern = nullptr;
  Own own = Own::kNone;  // in place of a pattern
  bool only = false;     // every text that the role may have must fit
};

using AnyOf = std::vector<Condition>;

// Holds for a fact of one of these kinds if every line of `when` does, and none of `unless`.
struct Predicate {
  std::vector<std::string> facts;  // empty for all
  std::vector<AnyOf> when;
  std::vector<AnyOf> unless;

  bool asks_what_is_flagged() const;
};

// From the keys `fact`, `when` and `unless`. Throws Error with the file and line of a fault.
Predicate read_predicate(const toml::table& table, const Vocabulary& vocabulary);

template <typename Term>
Term term_at(const toml::node& node) {
  const auto term = parse_term<Term>(text_at(node));
  if (!term) refuse(node, "'" + std::string(text_at(node)) + "' is not one of " + join(kTermNames<Term>, ", "));
  return *term;
}

}  // namespace pkgward
