#include "analyzer/classify/condition.h"

#include <fmt/core.h>

#include <algorithm>

#include "analyzer/model/fact.h"

namespace pkgward {
namespace {

constexpr auto kRolesOfEveryFact = std::to_array<std::string_view>({kGuardRole, kRouteRole, "file", "any"});

Condition::Own own_of(std::string_view pattern) {
  using Own = Condition::Own;
  if (pattern == "own-host") return Own::kHost;
  if (pattern == "own-name") return Own::kName;
  if (pattern == "own-setting") return Own::kSetting;
  if (pattern == "own-whole-name") return Own::kWholeName;
  if (pattern == "own-place") return Own::kPlace;
  if (pattern == "own-folder") return Own::kFolder;
  return pattern == "own-version" ? Own::kVersion : Own::kNone;
}

class PredicateReader {
 public:
  explicit PredicateReader(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {}

  Predicate read(const toml::table& table) {
    Predicate predicate{.facts = texts_in(table, "fact")};
    has_facts_ = !predicate.facts.empty();
    roles_.assign(kRolesOfEveryFact.begin(), kRolesOfEveryFact.end());
    for (const toml::node* node : nodes_in(table, "fact")) {
      const FactKind* kind = vocabulary_.fact(text_at(*node));
      if (kind == nullptr) refuse(*node, fmt::format("unknown fact '{}'", text_at(*node)));
      roles_.insert(roles_.end(), kind->roles.begin(), kind->roles.end());
    }
    for (const toml::node* node : nodes_in(table, "when")) predicate.when.push_back(read_line(*node));
    for (const toml::node* node : nodes_in(table, "unless")) predicate.unless.push_back(read_line(*node));
    return predicate;
  }

 private:
  AnyOf read_line(const toml::node& node) const {
    AnyOf conditions;
    std::vector<std::string_view> words;
    const std::string line = replace_all(text_at(node), "\n", " ") + " or";
    for (const std::string_view word : split(line, ' ')) {
      if (word == "or") {
        conditions.push_back(read_condition(words, node));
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
    if (words.size() >= 3 && has_facts_ && std::ranges::count(roles_, words[0]) == 0) {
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
      if (words.size() == 4 && words[3] == "unrelated") condition.filter = Filter::kUnrelated;
      if (words.size() == 4 && words[3] == "named") condition.filter = Filter::kNamed;
      if (words.size() == 4 && (words[3] == "possible" || words[3] == "faint")) condition.filter = Filter::kPossible;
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
    const Pattern* found = vocabulary_.pattern(own_of(name) == Condition::Own::kSetting ? "setting-name" : name);
    if (found == nullptr && own_of(name) == Condition::Own::kNone)
      refuse(node, fmt::format("unknown pattern '{}'", name));
    return found;
  }

  const Vocabulary& vocabulary_;
  std::vector<std::string_view> roles_;
  bool has_facts_ = false;
};

}  // namespace

bool Predicate::asks_what_is_flagged() const {
  const auto asks = [](const AnyOf& line) {
    return std::ranges::count(line, Condition::Kind::kFlagged, &Condition::kind) != 0;
  };
  return std::ranges::any_of(when, asks) || std::ranges::any_of(unless, asks);
}

Predicate read_predicate(const toml::table& table, const Vocabulary& vocabulary) {
  return PredicateReader(vocabulary).read(table);
}

}  // namespace pkgward
