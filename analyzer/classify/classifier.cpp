#include "analyzer/classify/classifier.h"

#include <algorithm>

#include "analyzer/classify/ownership.h"
#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"

namespace pkgward {
namespace {

constexpr auto kTriggers =
    std::to_array<std::string_view>({"install", "startup", "import", "call", "command", "unreached", "itself", "called",
                                     "only-called", "guessed", "secondary"});
constexpr auto kChoosers =
    std::to_array<std::string_view>({"caller", "network", "local", "own", "default", "foreign", "collector", "fixed"});

void add_term(Conduct& conduct, Attribute attribute, std::string_view value, Evidence evidence = {}) {
  conduct.terms.push_back({attribute, value, std::move(evidence)});
}

// Whether one of the addresses is another with an unknown host in place of its own.
bool leaves_only_host_open(std::span<const std::string> addresses) {
  return std::ranges::any_of(addresses, [&](std::string_view open) {
    const std::string_view path = open.substr(std::min(hole::kSize, open.size()));
    return open.starts_with(hole::kUnknown) && path.size() > 1 && path.starts_with('/') &&
           std::ranges::any_of(addresses,
                               [&](std::string_view other) { return other != open && other.ends_with(path); });
  });
}

}  // namespace

const Conduct::Term* Conduct::find(Attribute attribute, std::string_view value) const {
  const auto found =
      std::ranges::find_if(terms, [&](const Term& term) { return term.attribute == attribute && term.value == value; });
  return found == terms.end() ? nullptr : &*found;
}

Classifier::Classifier(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {}

void Classifier::read(const toml::table& document) {
  for (const Attribute attribute :
       {Attribute::kEffect, Attribute::kData, Attribute::kTarget, Attribute::kGuard, Attribute::kManner}) {
    for (const auto& [value, node] : table_in(document, name_of(attribute))) {
      const toml::table& fields = table_at(node);
      allow_keys(fields, {"fact", "when", "unless", "address"});
      if (has(attribute, value.str())) refuse(node, "the class '" + std::string(value.str()) + "' is already declared");
      classes_.push_back(
          {attribute, std::string(value.str()), read_predicate(fields, vocabulary_), text_in(fields, "address")});
    }
  }
}

bool Classifier::has(Attribute attribute, std::string_view value) const {
  if (attribute == Attribute::kTrigger) return std::ranges::count(kTriggers, value) != 0;
  return (attribute == Attribute::kTarget && std::ranges::count(kChoosers, value) != 0) ||
         std::ranges::any_of(classes_,
                             [&](const Class& one) { return one.attribute == attribute && one.value == value; });
}

std::string_view Classifier::chooser_of(std::string_view address, bool is_download, const Manifest& manifest) const {
  const auto is = [&](std::string_view pattern) { return vocabulary_.pattern(pattern)->matches(address); };
  if (is("local") || (!is_download && is("public-resolver"))) return "local";
  if (is("collector") || (is("raw-address") && !is("shared-address"))) return "collector";
  if (!is("fixed") || is("file-name") || is_dotted_name(address)) return "caller";
  return (is_download ? is_own_download(address, manifest) : is_own_host(address, manifest)) ? "own" : "foreign";
}

void Classifier::add_addresses(const Fact& fact, const Class& effect, const Conduct& base, const Manifest& manifest,
                               std::vector<Conduct>& conducts) const {
  const Role* role = fact.role(effect.address);
  if (role == nullptr) return;
  const bool is_download = role != fact.roles.data() || role->name != "destination";
  std::vector<const std::string*> addresses;
  bool is_answered = false;  // the address came over the network
  bool is_dictated = false;  // and not from a client of the package's own server, who is a caller of sorts
  const bool is_configured = !is_download && std::ranges::any_of(role->marks, [](const Mark& mark) {
    return mark.label->is(label::kHostFile);
  });
  for (const Mark& mark : role->marks) {
    // What a server says that the host's own settings name is one more setting.
    if (!mark.label->is(label::kResponse) || (is_configured && mark.detail.starts_with(hole::kUnknown))) continue;
    is_answered = !is_download;
    is_dictated = is_dictated || (is_answered && !mark.detail.empty());
    if (is_download) addresses.push_back(&mark.detail);
  }
  for (const std::string& text : is_download ? std::span<const std::string>() : std::span(role->texts))
    addresses.push_back(&text);
  std::vector<std::string_view> choosers;
  choosers.reserve(addresses.size());
  for (const std::string* address : addresses) choosers.push_back(chooser_of(*address, is_download, manifest));
  // An answer that fills in a path, or that is one source beside the caller, has not chosen the host.
  const auto is_caller = [](const Mark& mark) { return mark.label->is(label::kCaller); };
  const bool may_be_directed =
      std::ranges::count(choosers, "caller") != 0 &&
      (!is_dictated || std::ranges::any_of(role->marks, is_caller) || leaves_only_host_open(role->texts));
  for (size_t i = 0; i < addresses.size(); ++i) {
    Conduct& conduct = conducts.emplace_back(base);
    if (!is_download) conduct.subject = addresses[i];
    const bool is_plain = choosers[i] == "own" || choosers[i] == "foreign" ||
                          (choosers[i] == "collector" && !vocabulary_.pattern("collector")->matches(*addresses[i]));
    if (is_plain || choosers[i] == "collector") add_term(conduct, Attribute::kTarget, "fixed");
    if (choosers[i] == "own") add_term(conduct, Attribute::kTarget, "own");
    if (choosers[i] == "own" && !may_be_directed) continue;
    add_term(conduct, Attribute::kTarget,
             is_plain && may_be_directed              ? "default"
             : choosers[i] == "caller" && is_answered ? "network"
                                                      : choosers[i]);
  }
}

std::vector<Conduct> Classifier::classify(const Fact& fact, Tester& tester, const Manifest& manifest) const {
  std::vector<Conduct> conducts;
  const Phase phase = fact.judged_phase();
  for (const Class& effect : classes_) {
    const auto evidence = effect.attribute == Attribute::kEffect ? tester.test(effect.predicate) : std::nullopt;
    if (!evidence) continue;
    Conduct base;
    add_term(base, Attribute::kEffect, effect.value, *evidence);
    const bool by_command = fact.by_command && phase >= Phase::kImport && phase != Phase::kUnreached;
    add_term(base, Attribute::kTrigger, by_command ? "command" : name_of(phase));
    if (phase != Phase::kUnreached)
      add_term(base, Attribute::kTrigger, runs_by_itself(phase) && !by_command ? "itself" : "called");
    if (fact.phase == Phase::kCall || by_command) add_term(base, Attribute::kTrigger, "only-called");
    if (runs_by_itself(fact.phase) && !runs_by_itself(phase) && !by_command && !fact.is_presumed)
      add_term(base, Attribute::kTrigger, "guessed");
    if (!fact.path.empty() && fact.path[0].is_secondary) add_term(base, Attribute::kTrigger, "secondary");
    if (!effect.address.empty()) {
      add_addresses(fact, effect, base, manifest, conducts);
      continue;
    }
    for (const std::string& subject : fact.roles[0].texts) {
      tester.focus(&subject);
      if (tester.test(effect.predicate)) conducts.emplace_back(base).subject = &subject;
    }
    tester.focus(nullptr);
  }
  for (Conduct& conduct : conducts) {
    tester.focus(conduct.subject);
    for (const Class& other : classes_) {
      auto evidence = other.attribute != Attribute::kEffect ? tester.test(other.predicate) : std::nullopt;
      if (evidence) add_term(conduct, other.attribute, other.value, std::move(*evidence));
    }
  }
  tester.focus(nullptr);
  return conducts;
}

}  // namespace pkgward
