#include "analyzer/report/rule_reference.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analyzer/report/escape.h"
#include "analyzer/report/json.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// A rule's prose may be written over several lines.
std::string one_paragraph(std::string_view prose) { return for_terminal(replace_all(trim(prose), "\n", " ")); }

}  // namespace

std::string rule_list_text(std::span<const RuleInfo> rules, const Palette& paint) {
  size_t width = 0;
  for (const RuleInfo& rule : rules) width = std::max(width, rule.id.size() + 2);
  std::string text;
  std::string_view category;
  for (const RuleInfo& rule : rules) {
    if (!text.empty() && rule.category != category) text += '\n';
    category = rule.category;
    text += fmt::format("{}{}{}\n", padded(for_terminal(rule.id), width),
                        paint(tone_of(rule.verdict), padded(name_of(rule.verdict), 9)),
                        wrapped(one_paragraph(rule.summary), width + 9));
  }
  return text + fmt::format("\n{}, each with the gravest verdict that it gives. `pkgward rules ID` explains one.\n",
                            counted(rules.size(), "rule"));
}

std::string rule_text(const RuleInfo& rule, const Palette& paint) {
  std::string text =
      fmt::format("{}\n{}\n\n", paint(Tone::kBold, for_terminal(rule.id)), wrapped(one_paragraph(rule.summary), 0));
  const auto row = [&](std::string_view name, std::string_view prose) {
    if (!prose.empty())
      text += fmt::format("  {}{}\n", paint(Tone::kDim, padded(name, 13)), wrapped(one_paragraph(prose), 15));
  };
  row("why", rule.why);
  row("look-alikes", rule.lookalikes);
  row("at worst", fmt::format("severity {}, verdict {}", name_of(rule.severity), name_of(rule.verdict)));
  row("ATT&CK", join(rule.attack, ", "));
  return text;
}

std::string rules_markdown(std::span<const RuleInfo> rules) {
  std::string text =
      "# Rules\n\n"
      "`pkgward rules --format markdown > docs/rules.md` makes this page from the files under `rules/`. A rule grades "
      "each\nfinding by when it runs and what it involves, so the severity and verdict here are the gravest that it "
      "gives.\n[Writing rules](writing-rules.md) shows how to add one.\n";
  std::string_view category;
  for (const RuleInfo& rule : rules) {
    if (rule.category != category) text += fmt::format("\n## {}\n", for_terminal(rule.category));
    category = rule.category;
    const auto prose = [](std::string_view words) { return wrapped(replace_all(one_paragraph(words), "<", "\\<"), 0); };
    text += fmt::format("\n### {}\n\n{}\n", markdown_code(rule.id), prose(rule.summary + ". " + rule.why));
    if (!rule.lookalikes.empty()) text += fmt::format("\n{}\n", prose("Look-alikes: " + rule.lookalikes));
    text += fmt::format("\nSeverity `{}`, verdict `{}`.", name_of(rule.severity), name_of(rule.verdict));
    text += rule.attack.empty() ? "\n" : fmt::format(" MITRE ATT&CK {}.\n", for_terminal(join(rule.attack, ", ")));
  }
  return text;
}

std::string rules_json(std::span<const RuleInfo> rules) {
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const RuleInfo& rule : rules) {
    list.push_back({{"id", rule.id},
                    {"category", rule.category},
                    {"summary", rule.summary},
                    {"why", rule.why},
                    {"lookalikes", rule.lookalikes},
                    {"attack", rule.attack},
                    {"severity", name_of(rule.severity)},
                    {"verdict", name_of(rule.verdict)}});
  }
  return json_text(list, 2) + '\n';
}

}  // namespace pkgward
