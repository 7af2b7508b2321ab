#include <unistd.h>

#include <nlohmann/json.hpp>

#include "analyzer/pipeline/rule_terms.h"
#include "analyzer/report/escape.h"
#include "analyzer/report/json.h"
#include "analyzer/report/rule_reference.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/cli/analysis_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "tools/cli/rule_examples.h"

namespace pkgward {
namespace {

struct RulesFlags {
  AnalysisFlags analysis;
  std::string id;
  std::string format = "text";
  bool test = false;
  bool facts = false;
};

std::vector<RuleInfo> rules_named(const std::vector<RuleInfo>& rules, std::string_view name) {
  const std::string wanted = lowercase(trim(name));
  std::vector<RuleInfo> named;
  std::vector<std::string> similar;
  for (const RuleInfo& rule : rules) {
    if (wanted.empty() || lowercase(rule.id) == wanted || rule.category == wanted) named.push_back(rule);
    if (contains(rule.id, wanted)) similar.push_back(rule.id);
  }
  if (!named.empty()) return named;
  throw Error("no rule or category is called '{}'; {}", printable(name),
              similar.empty() ? "`pkgward rules` lists them" : "did you mean " + join(similar, " or ") + "?");
}

std::string terms_json(const RuleTerms& terms) {
  nlohmann::ordered_json json;
  for (const auto& [name, note, roles] : terms.facts) json["facts"][name] = {{"roles", roles}, {"note", note}};
  for (const RuleTerms::Term& label : terms.labels) json["labels"][label.name] = label.meaning;
  for (const RuleTerms::Term& pattern : terms.patterns) json["patterns"][pattern.name] = pattern.meaning;
  return json_text(json) + '\n';
}

std::string terms_text(const RuleTerms& terms) {
  std::string text = "Facts, with their roles. Each also has guard, route, file and any.\n";
  for (const auto& [name, note, roles] : terms.facts) {
    text +=
        fmt::format("  {}\n      {}\n", for_terminal(name + ": " + join(roles, ", ")), wrapped(for_terminal(note), 6));
  }
  text += "\nLabels, as in ROLE from LABEL\n";
  for (const RuleTerms::Term& label : terms.labels) {
    text += fmt::format("  {}\n", for_terminal(trim(fmt::format("{:<32} {}", label.name, label.meaning))));
  }
  std::vector<std::string> patterns;
  for (const RuleTerms::Term& pattern : terms.patterns) patterns.push_back(for_terminal(pattern.name));
  return text + "\nPatterns, as in ROLE is PATTERN\n  " + wrapped(join(patterns, ", "), 2) + "\n";
}

int run_rules(const RulesFlags& flags) {
  if (flags.test) return run_rule_examples(flags.analysis, lowercase(trim(flags.id)));
  const Analyzer analyzer({.user_rules = flags.analysis.user_rules()});
  if (flags.facts) {
    write_output(flags.format == "json" ? terms_json(rule_terms(analyzer)) : terms_text(rule_terms(analyzer)));
    return kExitPassed;
  }
  const std::vector<RuleInfo> rules = rules_named(analyzer.rules(), flags.id);
  if (flags.format == "text") {
    const Palette paint(wants_colour(STDOUT_FILENO));
    write_output(contains(flags.id, ".") ? rule_text(rules[0], paint) : rule_list_text(rules, paint));
  } else {
    write_output(flags.format == "json" ? rules_json(rules) : rules_markdown(rules));
  }
  return kExitPassed;
}

}  // namespace

void add_rules_command(Command& root) {
  const auto flags = std::make_shared<RulesFlags>();
  Command command = root.subcommand("rules", "List the rules, or explain one");
  command.option("id", "ID", flags->id, "A rule to explain, or a category to list")
      .choice("-f,--format", {"text", "json", "markdown"}, flags->format, "The output's format")
      .flag("--facts", flags->facts, "List the facts with their roles, and the labels and patterns, instead")
      .flag("--test", flags->test, "Run the .cases files of the --rules folders; exit with 1 if a case fails");
  flags->analysis.add_rules_to(command);
  command.run([flags] { return run_rules(*flags); });
}

}  // namespace pkgward
