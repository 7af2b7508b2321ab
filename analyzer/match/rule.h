#pragma once

#include <string>
#include <vector>

#include "analyzer/model/vocabulary.h"
#include "analyzer/verdict/rule_info.h"

namespace pkgward {

// One question about a fact. docs/writing-rules.md gives the grammar.
struct Condition {
  enum class Kind : uint8_t { kIs, kFrom, kFlagged };
  enum class Filter : uint8_t { kNone, kWhere, kOutside, kCompared, kForeign, kFaint };
  enum class Own : uint8_t { kNone, kHost, kName, kVersion };

  Kind kind = Kind::kIs;
  std::string role;
  std::string name;  // kFrom: a label or its prefix. kFlagged: a category or a verdict
  Filter filter = Filter::kNone;
  const Pattern* pattern = nullptr;
  Own own = Own::kNone;  // in place of a pattern
  bool only = false;     // every text that the role may have must fit
};

using AnyOf = std::vector<Condition>;

struct RuleMatch {
  std::vector<std::string> facts;
  std::vector<Phase> phases;  // empty for all
  std::vector<AnyOf> when;
  std::vector<AnyOf> unless;
  Severity severity = Severity::kInfo;
  Verdict verdict = Verdict::kAllow;
  std::string message;
};

struct Rule {
  RuleInfo info;
  std::vector<RuleMatch> matches;
  bool follows_others = false;  // asks what other rules found, so it runs after them
  bool incomplete = false;      // what it reports was left unanalysed
};

// Reads every file that is not under models/, sorted by id. Throws Error with the file and line of a fault.
std::vector<Rule> load_rules(std::span<const EmbeddedFile> files, const Vocabulary& vocabulary);

}  // namespace pkgward
