#include "analyzer/model/vocabulary.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "analyzer/model/hole.h"
#include "analyzer/model/toml_table.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

template <typename Map>
const typename Map::mapped_type* entry_or_null(const Map& map, std::string_view key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

void check_pattern(const Pattern& pattern, const toml::node& node) {
  if (!pattern.fault().empty()) refuse(node, "faulty pattern: " + pattern.fault());
}

}  // namespace

struct Vocabulary::Sources {
  std::deque<Pattern> patterns;
  std::vector<NameSource> sources;
};

Vocabulary::Vocabulary(std::span<const EmbeddedFile> files, bool check) {
  std::vector<toml::table> documents;
  for (const EmbeddedFile& file : files) {
    if (folder_of(file.path) == "models") documents.push_back(parse_rule_file(file));
  }
  // Three passes, so that a file may use what any other declares.
  for (const toml::table& document : documents) {
    allow_keys(document, {"facts", "effects", "patterns", "labels", "source"});
    const toml::table& patterns = table_in(document, "patterns");
    for (const auto& [name, node] : patterns) {
      const auto [added, is_new] = patterns_.try_emplace(std::string(name.str()), texts_in(patterns, name.str()));
      if (!is_new) refuse(node, fmt::format("the pattern '{}' is already declared", name.str()));
      if (check) check_pattern(added->second, node);
    }
    for (const auto& [kind, node] : table_in(document, "facts")) {
      facts_[std::string(kind.str())] = {.roles = {"subject", "detail"}};
    }
    for (const auto& [kind, node] : table_in(document, "effects")) {
      const toml::table& effect = table_at(node);
      allow_keys(effect, {"roles", "note", "behaviour"});
      if (!effect.contains("roles")) refuse(node, "an effect needs roles");
      facts_[std::string(kind.str())] = {texts_in(effect, "roles"), text_in(effect, "note"),
                                         effect["behaviour"].value_or(true)};
    }
  }
  for (const toml::table& document : documents) {
    for (const auto& [name, node] : table_in(document, "labels")) {
      const toml::table& fields = table_at(node);
      allow_keys(fields,
                 {"what", "note", "controls", "bookkeeping", "needs-constant", "everyday", "constants", "issuer"});
      Label label{std::string(name.str()), text_in(fields, "what"), text_in(fields, "note")};
      label.controls = fields["controls"].value_or(label.is("probe"));
      label.bookkeeping = fields["bookkeeping"].value_or(false);
      label.needs_constant = fields["needs-constant"].value_or(false);
      label.everyday = fields["everyday"].value_or(false);
      label.constants = pattern(text_in(fields, "constants"));
      if (fields.contains("constants") && label.constants == nullptr)
        refuse(node, "the constants are no declared pattern");
      label.issuer = pattern(text_in(fields, "issuer"));
      if (fields.contains("issuer") && label.issuer == nullptr) refuse(node, "the issuer is no declared pattern");
      labels_[std::string(name.str())] = std::move(label);
    }
  }
  for (auto& sources : sources_) sources = std::make_unique<Sources>();
  for (const toml::table& document : documents) {
    for (const toml::node* node : nodes_in(document, "source")) {
      const toml::table& fields = table_at(*node);
      allow_keys(fields, {"on", "match", "labels", "text", "last"});
      NameSource source{.text = hole::read(text_in(fields, "text")), .last = fields["last"].value_or(false)};
      for (const toml::node* name : nodes_in(fields, "labels")) {
        source.labels.push_back(label(text_at(*name)));
        if (source.labels.back() == nullptr) refuse(*name, fmt::format("unknown label '{}'", text_at(*name)));
      }
      for (const toml::node* on : nodes_in(fields, "on")) {
        const auto channel = parse_term<Channel>(text_at(*on));
        if (!channel) refuse(*on, "expected one of " + join(kTermNames<Channel>, ", "));
        Sources& sources = *sources_[static_cast<size_t>(*channel)];
        sources.sources.push_back(source);
        sources.patterns.emplace_back(texts_in(fields, "match"));
        if (check) check_pattern(sources.patterns.back(), *node);
      }
    }
  }
}

Vocabulary::~Vocabulary() = default;

const Label* Vocabulary::label(std::string_view name) const { return entry_or_null(labels_, name); }
const FactKind* Vocabulary::fact(std::string_view kind) const { return entry_or_null(facts_, kind); }
const Pattern* Vocabulary::pattern(std::string_view name) const { return entry_or_null(patterns_, name); }

bool Vocabulary::has_label_below(std::string_view prefix) const {
  return std::ranges::any_of(labels_, [&](const auto& entry) { return entry.second.is(prefix); });
}

NameSource Vocabulary::source(Channel channel, std::string_view name) const {
  const Sources& sources = *sources_[static_cast<size_t>(channel)];
  NameSource merged;
  for (size_t i = 0; i < sources.sources.size() && !merged.last; ++i) {
    if (!sources.patterns[i].matches(name)) continue;
    const NameSource& source = sources.sources[i];
    merged.labels.insert(merged.labels.end(), source.labels.begin(), source.labels.end());
    if (merged.text.empty()) merged.text = source.text;
    merged.last = source.last;
  }
  return merged;
}

}  // namespace pkgward
