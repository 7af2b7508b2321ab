#include "analyzer/match/rule.h"

#include <algorithm>

#include "analyzer/model/fact.h"
#include "analyzer/model/toml_table.h"
#include "analyzer/support/error.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr auto kCategories =
    std::to_array<std::string_view>({"evasion", "credential", "fetch-exec", "exfiltration", "obfuscation", "escape",
                                     "remote-shell", "persistence", "tampering", "manifest", "archive", "coverage"});
constexpr auto kRolesOfEveryFact = std::to_array<std::string_view>({kGuardRole, kRouteRole, "file", "any"});

template <typename Term>
Term term_at(const toml::node& node) {
  const auto term = parse_term<Term>(text_at(node));
  if (!term) refuse(node, fmt::format("'{}' is not one of {}", text_at(node), join(kTermNames<Term>, ", ")));
  return *term;
}

Condition::Own own_of(std::string_view pattern) {
  using Own = Condition::Own;
  if (pattern == "own-host") return Own::kHost;
  if (pattern == "own-name") return Own::kName;
  return pattern == "own-version" ? Own::kVersion : Own::kNone;
}

class RuleReader {
 public:
  explicit RuleReader(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {}

  Rule read(const EmbeddedFile& file) {
    const toml::table document = parse_rule_file(file);
    allow_keys(document, {"summary", "why", "lookalikes", "attack", "message", "incomplete", "match"});
    const std::string_view category = folder_of(file.path);
    if (std::ranges::count(kCategories, category) == 0) {
      refuse(document, "a rule lies in the folder of its category: " + join(kCategories, ", "));
    }
    for (const std::string_view key : {"summary", "why", "match"}) {
      if (!document.contains(key)) refuse(document, fmt::format("a rule needs '{}'", key));
    }
    Rule rule{.incomplete = document["incomplete"].value_or(false)};
    RuleInfo& info = rule.info;
    info.id = replace_all(file.path.substr(0, file.path.rfind('.')), "/", ".");
    info.category = category;
    info.summary = text_in(document, "summary");
    info.why = text_in(document, "why");
    info.lookalikes = text_in(document, "lookalikes");
    info.attack = texts_in(document, "attack");
    for (const toml::node* node : nodes_in(document, "match")) {
      RuleMatch& match = rule.matches.emplace_back(read_match(table_at(*node), rule));
      if (match.message.empty()) match.message = document["message"].value_or(info.summary);
      info.severity = std::max(info.severity, match.severity);
      info.verdict = std::max(info.verdict, match.verdict);
    }
    return rule;
  }

 private:
  RuleMatch read_match(const toml::table& table, Rule& rule) {
    allow_keys(table, {"fact", "phase", "when", "unless", "severity", "verdict", "message"});
    RuleMatch match{.facts = texts_in(table, "fact"), .message = text_in(table, "message")};
    if (match.facts.empty() || !table.contains("severity")) refuse(table, "a match needs 'fact' and 'severity'");
    roles_.assign(kRolesOfEveryFact.begin(), kRolesOfEveryFact.end());
    for (const toml::node* node : nodes_in(table, "fact")) {
      const FactKind* kind = vocabulary_.fact(text_at(*node));
      if (kind == nullptr) refuse(*node, fmt::format("unknown fact '{}'", text_at(*node)));
      roles_.insert(roles_.end(), kind->roles.begin(), kind->roles.end());
    }
    for (const toml::node* node : nodes_in(table, "phase")) match.phases.push_back(term_at<Phase>(*node));
    for (const toml::node* node : nodes_in(table, "when")) match.when.push_back(read_line(*node, rule));
    for (const toml::node* node : nodes_in(table, "unless")) match.unless.push_back(read_line(*node, rule));
    match.severity = term_at<Severity>(*table.get("severity"));
    if (const toml::node* node = table.get("verdict")) {
      match.verdict = term_at<Verdict>(*node);
      if (match.verdict == Verdict::kError) refuse(*node, "a rule cannot give the verdict 'error'");
    }
    return match;
  }

  AnyOf read_line(const toml::node& node, Rule& rule) const {
    AnyOf conditions;
    std::vector<std::string_view> words;
    const std::string line = replace_all(text_at(node), "\n", " ") + " or";
    for (const std::string_view word : split(line, ' ')) {
      if (word == "or") {
        conditions.push_back(read_condition(words, node));
        rule.follows_others |= conditions.back().kind == Condition::Kind::kFlagged;
        words.clear();
      } else if (!word.empty()) {
        words.push_back(word);
      }
    }
    return conditions;
  }

  Condition read_condition(const std::vector<std::string_view>& words, const toml::node& node) const {
    using Filter = Condition::Filter;
    if (words.size() == 2 && words[0] == "flagged") {
      if (!parse_term<Verdict>(words[1]) && std::ranges::count(kCategories, words[1]) == 0) {
        refuse(node, fmt::format("'{}' is neither a verdict nor a category", words[1]));
      }
      return {.kind = Condition::Kind::kFlagged, .name = std::string(words[1])};
    }
    if (words.size() >= 3 && std::ranges::count(roles_, words[0]) == 0) {
      refuse(node, fmt::format("unknown role '{}'; expected one of {}", words[0], join(roles_, ", ")));
    }
    const Condition::Own own = own_of(words.empty() ? "" : words.back());
    if (words.size() == 3 && (words[1] == "is" || words[1] == "is-only")) {
      return {.role = std::string(words[0]), .pattern = pattern(words[2], node), .own = own, .only = words[1] != "is"};
    }
    if (words.size() >= 3 && words[1] == "from") {
      if (!vocabulary_.has_label_below(words[2])) refuse(node, fmt::format("unknown label '{}'", words[2]));
      Condition condition{Condition::Kind::kFrom, std::string(words[0]), std::string(words[2])};
      condition.own = own;
      if (words.size() == 4 && words[3] == "foreign") condition.filter = Filter::kForeign;
      if (words.size() == 4 && words[3] == "faint") condition.filter = Filter::kFaint;
      if (words.size() == 5) {
        if (words[3] == "where") condition.filter = Filter::kWhere;
        if (words[3] == "outside") condition.filter = Filter::kOutside;
        if (words[3] == "compared") condition.filter = Filter::kCompared;
        condition.pattern = pattern(words[4], node);
      }
      if (words.size() == 3 || condition.filter != Filter::kNone) return condition;
    }
    refuse(node, fmt::format("cannot read '{}'; expected 'ROLE is PATTERN', 'ROLE from LABEL' or 'flagged NAME'",
                             join(words, " ")));
  }

  const Pattern* pattern(std::string_view name, const toml::node& node) const {
    const Pattern* found = vocabulary_.pattern(name);
    if (found == nullptr && own_of(name) == Condition::Own::kNone)
      refuse(node, fmt::format("unknown pattern '{}'", name));
    return found;
  }

  const Vocabulary& vocabulary_;
  std::vector<std::string_view> roles_;  // of the match being read
};

}  // namespace

std::vector<Rule> load_rules(std::span<const EmbeddedFile> files, const Vocabulary& vocabulary) {
  RuleReader reader(vocabulary);
  std::vector<Rule> rules;
  for (const EmbeddedFile& file : files) {
    if (file.path.starts_with("models/")) continue;
    Rule rule = reader.read(file);
    if (std::ranges::any_of(rules, [&](const Rule& other) { return other.info.id == rule.info.id; })) {
      throw Error("{}:1: there is already a rule {}", file.path, rule.info.id);
    }
    rules.push_back(std::move(rule));
  }
  std::ranges::sort(rules, {}, [](const Rule& rule) -> const std::string& { return rule.info.id; });
  return rules;
}

}  // namespace pkgward
