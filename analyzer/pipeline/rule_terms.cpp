#include "analyzer/pipeline/rule_terms.h"

#include <algorithm>

#include "analyzer/model/toml_table.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {

std::span<const EmbeddedFile> embedded_rules();

RuleTerms rule_terms(const Analyzer& analyzer) {
  std::vector<EmbeddedFile> files(embedded_rules().begin(), embedded_rules().end());
  for (const RuleFile& file : analyzer.options().user_rules) files.push_back({file.path, file.content});
  RuleTerms terms;
  for (const EmbeddedFile& file : files) {
    if (folder_of(file.path) != "models") continue;
    const toml::table document = parse_rule_file(file);
    for (const auto& [name, node] : table_in(document, "effects")) {
      const toml::table& effect = table_at(node);
      terms.facts.push_back({std::string(name.str()), text_in(effect, "note"), texts_in(effect, "roles")});
    }
    for (const auto& [name, node] : table_in(document, "facts")) {
      terms.facts.push_back({std::string(name.str()), node.value_or(std::string()), {"subject", "detail"}});
    }
    for (const auto& [name, node] : table_in(document, "labels")) {
      terms.labels.push_back({std::string(name.str()), text_in(table_at(node), "what")});
    }
    const toml::table& patterns = table_in(document, "patterns");
    for (const auto& [name, node] : patterns) {
      terms.patterns.push_back({std::string(name.str()), join(texts_in(patterns, name.str()), "|")});
    }
  }
  for (auto* list : {&terms.facts, &terms.labels, &terms.patterns})
    std::ranges::sort(*list, {}, &RuleTerms::Term::name);
  return terms;
}

}  // namespace pkgward
