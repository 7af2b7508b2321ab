#include <unistd.h>

#include "analyzer/report/rule_reference.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/cli/analysis_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"

namespace pkgward {
namespace {

struct RulesFlags {
  AnalysisFlags analysis;
  std::string id;
  std::string format = "text";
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

int run_rules(const RulesFlags& flags) {
  const Analyzer analyzer({.user_rules = flags.analysis.user_rules()});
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
      .choice("-f,--format", {"text", "json", "markdown"}, flags->format, "The output's format");
  flags->analysis.add_rules_to(command);
  command.run([flags] { return run_rules(*flags); });
}

}  // namespace pkgward
