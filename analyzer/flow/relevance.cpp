#include "analyzer/flow/relevance.h"

#include <algorithm>

#include "analyzer/ecosystem/resolver.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr uint8_t kReachesSink = 1 << 0;
constexpr uint8_t kCallsSinking = 1 << 1;
constexpr uint8_t kHoldsClue = 1 << 2;

Value variable_in(Object* scope, Symbol name) {
  for (; scope != nullptr; scope = scope->parent) {
    if (const Property* variable = scope->find(name)) return variable->value;
  }
  return {};
}

}  // namespace

const Survey& Relevance::survey_of(const File& file, Family family) {
  const auto [entry, is_new] = surveys_.try_emplace(&file);
  if (!is_new) return entry->second;
  std::optional<Surveyor>& surveyor = surveyors_[static_cast<size_t>(family)];
  if (!surveyor) surveyor.emplace(models_.apis(family), family);
  return entry->second = surveyor->survey(file.content, language_of(file).value_or(Language::kShell));
}

// With `member`, of that member of the value.
uint8_t Relevance::kinds_of(const Value& value, Symbol member) {
  constexpr size_t kLongestUrl = 2048;
  uint8_t kinds = heap_.taints.data(value.taint) != 0 ? kHoldsClue : 0;
  for (const Value& choice : value.alternatives()) {
    if (choice.is_text() && choice.size < kLongestUrl && contains(choice.text().substr(0, 8), "://"))
      kinds |= kHoldsClue;
    if (choice.is_api()) {
      const bool names_member = member != nullptr && *member != "default" && apis_[choice.size].model == nullptr;
      const ApiNode& node = apis_[names_member ? apis_.member(choice.size, member) : choice.size];
      const bool is_loader = node.model != nullptr && node.model->op == "import";
      if (node.leads_to_effect || is_loader || node.path.empty()) kinds |= kReachesSink;
    }
    if (!choice.is_object()) continue;
    Object& object = *choice.object;
    if (object.type == Object::Type::kFunction && sinking_.contains(object.function)) kinds |= kCallsSinking;
    if (object.type == Object::Type::kBound) kinds |= object.extra.is_api() ? kinds_of(object.extra) : 0;
    // A bundler's wrapper around a module.
    if (object.type == Object::Type::kRecord && object.properties.size() <= 2) {
      for (const Value& inside :
           {object.self, object.extra, object.properties.empty() ? Value() : object.properties[0].value}) {
        if (inside.is_api() && inside.object == nullptr && apis_[inside.size].imported)
          kinds |= kinds_of(inside, member);
      }
    }
  }
  return kinds;
}

void Relevance::note_property(Symbol name, const Value& value) {
  if (value.kind < Value::Kind::kText || *name == "default" || *name == "exports") return;
  const uint8_t kinds = kinds_of(value);
  if ((kinds & kReachesSink) != 0 || (kinds != 0 && value.is_text())) properties_.add(*name, kinds);
}

void Relevance::note_sinking(const std::vector<Object*>& functions, const std::deque<Module>& modules) {
  for (const Object* function : functions) {
    sinking_.insert(function->function);
    if (function->function->name == nullptr) continue;
    properties_.add(*function->function->name, kCallsSinking);
    add_name(*function->module, function->function->name);
  }
  for (const Module& module : modules) {
    if (module.scope == nullptr) continue;
    for (const Property& variable : module.scope->properties) {
      if (variable.value.is_callable() && kinds_of(variable.value) != 0) add_name(module, variable.key);
    }
  }
}

std::span<const Relevance::Word> Relevance::words_of(const Object& function, const Survey& survey) {
  const auto [entry, is_new] = words_.try_emplace(function.module);
  std::vector<Word>& words = entry->second;
  const std::string_view text = function.module->unit->text();
  const auto add_words = [&](size_t from, size_t to) {
    for_each_word(text.substr(from, to - from), [&](size_t begin, size_t end) {
      const std::string_view word = text.substr(from + begin, std::min<size_t>(end - begin, UINT16_MAX));
      words.push_back(
          {static_cast<uint32_t>(from + begin), static_cast<uint16_t>(word.size()), WordTable::slot_of(word)});
      return true;
    });
  };
  if (is_new) {
    size_t done = 0;
    if (survey.inert && text.data() == function.module->file->content.data()) {
      for (const auto& [begin, end] : *survey.inert) {
        if (begin > done) add_words(done, begin);
        done = std::max<size_t>(done, end);
      }
    }
    add_words(done, text.size());
  }
  return {std::ranges::lower_bound(words, function.function->begin, {}, &Word::begin),
          std::ranges::lower_bound(words, function.function->end, {}, &Word::begin)};
}

uint8_t Relevance::kinds_of_words(const Object& function, const Survey& survey) {
  const auto found = names_.find(function.module->file);
  const WordTable* names = found != names_.end() ? &found->second : nullptr;
  if (names == nullptr && properties_.size() == 0) return 0;
  const std::string_view text = function.module->unit->text();
  uint8_t kinds = 0;
  for (const Word& place : words_of(function, survey)) {
    if ((kinds & kReachesSink) != 0) break;
    if (!properties_.may_hold(place.slot) && (names == nullptr || !names->may_hold(place.slot))) continue;
    const std::string_view word = text.substr(place.begin, place.size);
    const size_t end = place.begin + place.size;
    const uint16_t as_property = properties_.find(word);
    if (place.begin > 0 && text[place.begin - 1] == '.') {
      kinds |= as_property;
    } else if ((as_property & kCallsSinking) != 0 &&
               variable_in(function.parent, heap_.symbols.intern(word)).is_postponed()) {
      kinds |= kCallsSinking;
    } else if (names != nullptr && names->find(word) != 0) {
      const Value variable = variable_in(function.parent, heap_.symbols.intern(word));
      size_t last = end + 1;
      const bool has_member = variable.kind >= Value::Kind::kObject && last < text.size() && text[end] == '.';
      while (has_member && last < text.size() && is_word_byte(text[last])) ++last;
      kinds |= kinds_of(variable, has_member ? heap_.symbols.intern(text.substr(end + 1, last - end - 1)) : nullptr);
    }
  }
  return kinds;
}

Relevance::Heat Relevance::heat_of(const Object& function) {
  const Module& module = *function.module;
  if (module.layer_depth != 0 || module.concealment != 0) return Heat::kHot;
  const Survey& survey = survey_of(*module.file, module.family);
  const ir::Function& code = *function.function;
  if (survey.imports_all || any_in(survey.sinks, code.begin, code.end)) return Heat::kHot;
  const uint8_t kinds =
      kinds_of_words(function, survey) | (any_in(survey.clues, code.begin, code.end) ? kHoldsClue : 0);
  if ((kinds & kReachesSink) != 0 || kinds == (kCallsSinking | kHoldsClue)) return Heat::kHot;
  return kinds != 0 ? Heat::kWarm : Heat::kCold;
}

}  // namespace pkgward
