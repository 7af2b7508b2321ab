#pragma once

#include <span>
#include <string>

#include "analyzer/report/terminal.h"
#include "analyzer/verdict/rule_info.h"

namespace pkgward {

// A line for each rule, under its category.
std::string rule_list_text(std::span<const RuleInfo> rules, const Palette& paint);
// All that one rule says about itself.
std::string rule_text(const RuleInfo& rule, const Palette& paint);
// The page docs/rules.md.
std::string rules_markdown(std::span<const RuleInfo> rules);
std::string rules_json(std::span<const RuleInfo> rules);

}  // namespace pkgward
