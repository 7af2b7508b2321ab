#include "analyzer/match/rule.h"

#include <algorithm>

#include "analyzer/model/toml_table.h"
#include "analyzer/support/error.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

class RuleReader {
 public:
  explicit RuleReader(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {}

  Rule read(const EmbeddedFile& file) {
    const toml::table document = parse_rule_file(file);
    allow_keys(document, {"summary", "why", "lookalikes", "attack", "message", "incomplete", "match"});
    const std::string_view category = folder_of(file.path);
    if (category.empty() || category.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
      refuse(document, "a rule lies in the folder of its category: " + join(kCategories, ", ") +
                           ", or a name of your own in lower-case letters, digits and dashes");
    }
    for (const std::string_view key : {"summary", "why"}) {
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
    rule.message = document["message"].value_or(info.summary);
    for (const toml::node* node : nodes_in(document, "match")) {
      RuleMatch& match = rule.matches.emplace_back(read_match(table_at(*node), rule));
      if (match.message.empty()) match.message = rule.message;
      info.severity = std::max(info.severity, match.severity);
      info.verdict = std::max(info.verdict, match.verdict);
    }
    return rule;
  }

 private:
  RuleMatch read_match(const toml::table& table, Rule& rule) {
    allow_keys(table, {"fact", "phase", "when", "unless", "severity", "verdict", "message", "notable", "certainty"});
    if (!table.contains("fact") || !table.contains("severity")) refuse(table, "a match needs 'fact' and 'severity'");
    RuleMatch match{.predicate = read_predicate(table, vocabulary_), .message = text_in(table, "message")};
    if (const toml::node* node = table.get("certainty"))
      match.only_proven = term_at<Certainty>(*node) == Certainty::kProven;
    rule.follows_others = rule.follows_others || match.predicate.asks_what_is_flagged();
    match.notable = table["notable"].value_or(false);
    for (const toml::node* node : nodes_in(table, "phase")) match.phases.push_back(term_at<Phase>(*node));
    match.severity = term_at<Severity>(*table.get("severity"));
    if (const toml::node* node = table.get("verdict")) {
      match.verdict = term_at<Verdict>(*node);
      if (match.verdict == Verdict::kError) refuse(*node, "a rule cannot give the verdict 'error'");
    }
    return match;
  }

  const Vocabulary& vocabulary_;
};

}  // namespace

std::vector<Rule> load_rules(std::span<const EmbeddedFile> files, const Vocabulary& vocabulary) {
  RuleReader reader(vocabulary);
  std::vector<Rule> rules;
  for (const EmbeddedFile& file : files) {
    if (file.path.starts_with("models/") || file.path.starts_with("table/")) continue;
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
