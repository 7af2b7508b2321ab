#include "analyzer/match/table.h"

#include <fmt/core.h>

#include <algorithm>

namespace pkgward {

Table::Table(std::span<const EmbeddedFile> files, const Vocabulary& vocabulary, std::vector<Rule>& rules)
    : classifier_(vocabulary) {
  std::vector<toml::table> documents;
  for (const EmbeddedFile& file : files) {
    if (!file.path.starts_with("table/")) continue;
    const toml::table& document = documents.emplace_back(parse_rule_file(file));
    allow_keys(document, {"effect", "data", "target", "guard", "manner", "rows", "aggravating", "trait"});
    classifier_.read(document);
  }
  for (const toml::table& document : documents) {
    for (const toml::node* node : nodes_in(document, "rows")) read_row(table_at(*node), rules);
    for (const toml::node* node : nodes_in(document, "trait")) read_trait(table_at(*node), vocabulary);
    for (const toml::node* node : nodes_in(document, "aggravating")) {
      allow_keys(table_at(*node), {"trigger", "effect", "data", "target", "guard", "manner"});
      aggravations_.push_back(read_cells(table_at(*node)));
    }
  }
}

Table::Cells Table::read_cells(const toml::table& fields) const {
  Cells cells;
  for (size_t column = 0; column < cells.size(); ++column) {
    const auto attribute = static_cast<Attribute>(column);
    for (const toml::node* node : nodes_in(fields, name_of(attribute))) {
      for (const std::string_view value : split(text_at(*node), ' ')) {
        if (!classifier_.has(attribute, value))
          refuse(*node, fmt::format("unknown {} '{}'", name_of(attribute), value));
        cells[column].emplace_back(value);
      }
    }
  }
  return cells;
}

void Table::read_row(const toml::table& fields, std::vector<Rule>& rules) {
  allow_keys(fields, {"rule", "trigger", "effect", "data", "target", "guard", "manner", "certainty", "grade", "message",
                      "fallback"});
  const std::string id = text_in(fields, "rule");
  const auto rule = std::ranges::find_if(rules, [&](const Rule& one) { return one.info.id == id; });
  if (rule == rules.end()) refuse(fields, fmt::format("unknown rule '{}'", id));
  const std::string grade = text_in(fields, "grade");
  if (grade != "block" && grade != "review" && grade != "notable" && grade != "note")
    refuse(fields, "a row's grade is block, review, notable or note");
  const Row& row = rows_.emplace_back(Row{
      .rule = &*rule,
      .cells = read_cells(fields),
      .verdict = parse_term<Verdict>(grade).value_or(Verdict::kAllow),
      .severity = grade == "block"     ? Severity::kCritical
                  : grade == "review"  ? Severity::kHigh
                  : grade == "notable" ? Severity::kLow
                                       : Severity::kInfo,
      .notable = grade == "notable",
      .only_proven = fields.contains("certainty") && term_at<Certainty>(*fields.get("certainty")) == Certainty::kProven,
      .message = fields["message"].value_or(rule->message),
      .is_fallback = fields["fallback"].value_or(false)});
  rule->info.severity = std::max(rule->info.severity, row.severity);
  rule->info.verdict = std::max(rule->info.verdict, row.verdict);
}

void Table::read_trait(const toml::table& fields, const Vocabulary& vocabulary) {
  allow_keys(fields, {"what", "trigger", "effect", "data", "target", "guard", "manner", "when", "unless", "verdict"});
  Trait trait{text_in(fields, "what"), read_cells(fields), read_predicate(fields, vocabulary)};
  if (trait.what.empty() || !fields.contains("effect")) refuse(fields, "a trait needs 'what' and 'effect'");
  if (const toml::node* node = fields.get("verdict")) trait.verdict = term_at<Verdict>(*node);
  if (trait.verdict < Verdict::kSandbox)
    refuse(fields, "a package can forge a trait, so it may lower a verdict to 'sandbox' at best");
  traits_.push_back(std::move(trait));
}

std::optional<Evidence> Table::fit(const Cells& cells, const Conduct& conduct) {
  Evidence all;
  for (size_t column = 0; column < cells.size(); ++column) {
    std::optional<Certainty> best;
    for (const std::string& value : cells[column]) {
      const Conduct::Term* term = conduct.find(static_cast<Attribute>(column), value);
      if (term == nullptr) continue;
      best = std::min(best.value_or(term->evidence.certainty), term->evidence.certainty);
      all.add({.marks = term->evidence.marks});
    }
    if (!best && !cells[column].empty()) return std::nullopt;
    all.certainty = std::max(all.certainty, best.value_or(Certainty::kProven));
  }
  return all;
}

void Table::weigh(Hit& hit, const Conduct& conduct, Tester& tester) const {
  std::optional<Evidence> aggravation;
  for (auto cells = aggravations_.begin(); cells != aggravations_.end() && !aggravation; ++cells)
    aggravation = fit(*cells, conduct);
  if (aggravation && hit.notable && std::max(hit.evidence.certainty, aggravation->certainty) == Certainty::kProven) {
    hit.verdict = Verdict::kReview;
    hit.severity = Severity::kHigh;
    hit.notable = false;
    hit.aggravation = *aggravation;
    return;
  }
  if (hit.verdict < Verdict::kReview) return;
  tester.focus(conduct.subject);
  for (const Trait& trait : traits_) {
    if (trait.verdict >= hit.verdict || !fit(trait.cells, conduct) || !tester.test(trait.predicate)) continue;
    if (aggravation) {
      hit.aggravation = *aggravation;
      break;
    }
    hit.verdict = trait.verdict;
    hit.severity = trait.verdict == Verdict::kSandbox ? Severity::kMedium : Severity::kHigh;
    hit.notable = trait.verdict == Verdict::kSandbox;
    hit.trait = trait.what;
  }
  tester.focus(nullptr);
}

void Table::judge(const Fact& fact, Tester& tester, const Manifest& manifest, std::vector<Hit>& hits) const {
  for (const Conduct& conduct : classifier_.classify(fact, tester, manifest)) {
    for (const Row& row : rows_) {
      std::optional<Evidence> evidence = fit(row.cells, conduct);
      if (!evidence || (row.only_proven && evidence->certainty == Certainty::kPossible)) continue;
      Hit& hit = hits.emplace_back(Hit{row.rule, &fact, row.verdict, row.severity, row.notable, row.message,
                                       std::move(*evidence), conduct.subject});
      hit.is_fallback = row.is_fallback;
      weigh(hit, conduct, tester);
    }
  }
}

}  // namespace pkgward
