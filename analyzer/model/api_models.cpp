#include "analyzer/model/api_models.h"

#include <fmt/core.h>

#include <algorithm>

#include "analyzer/model/hole.h"
#include "analyzer/model/toml_table.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// "a.{b,c} d" stands for a.b, a.c and d.
std::vector<std::string> expand_paths(std::string_view key, const toml::node& place) {
  constexpr size_t kMostPaths = 4096;
  std::vector<std::string> pending;
  for (const std::string_view path : split(key, ' ')) pending.emplace_back(path);
  std::vector<std::string> paths;
  while (!pending.empty()) {
    if (paths.size() + pending.size() > kMostPaths)
      refuse(place, fmt::format("it stands for more than {} paths", kMostPaths));
    const std::string path = std::move(pending.back());
    pending.pop_back();
    const size_t open = path.find('{');
    const size_t close = path.find('}', open);
    if (close == std::string::npos) {
      paths.push_back(path);
      continue;
    }
    for (const std::string_view choice : split(std::string_view(path).substr(open + 1, close - open - 1), ',')) {
      pending.push_back(path.substr(0, open).append(choice).append(path, close + 1));
    }
  }
  return paths;
}

Selector parse_selector(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '.');
  Selector selector{.members = {parts.begin() + 1, parts.end()}};
  for (const std::string_view choice : split(parts[0], '|')) {
    if (choice == "*") {
      selector.position = 0;
      selector.and_later = selector.every_keyword = true;
    } else if (choice == "<") {
      selector.input = true;
    } else if (choice == "this") {
      selector.receiver = true;
    } else if (!choice.empty() && choice[0] >= '0' && choice[0] <= '9') {
      selector.position = choice[0] - '0';
      selector.and_later = choice.ends_with('+');
    } else {
      selector.keywords.emplace_back(choice);
    }
  }
  return selector;
}

std::vector<const Label*> labels_in(const toml::table& fields, std::string_view key, const Vocabulary& vocabulary) {
  std::vector<const Label*> labels;
  for (const toml::node* name : nodes_in(fields, key)) {
    labels.push_back(vocabulary.label(text_at(*name)));
    if (labels.back() == nullptr) refuse(*name, fmt::format("unknown label '{}'", text_at(*name)));
  }
  return labels;
}

ApiModel parse_model(const toml::node& node, const Vocabulary& vocabulary) {
  ApiModel model{.origin = fmt::format("{}:{}", *node.source().path, node.source().begin.line)};
  if (node.is_string()) {
    model.same = text_at(node);
    return model;
  }
  const toml::table& fields = table_at(node);
  allow_keys(fields, {"fact", "roles", "labels", "read", "text", "value", "returns", "op", "with", "valued", "clean",
                      "chains", "unbound", "builtin"});
  model.fact = text_in(fields, "fact");
  if (!model.fact.empty() && vocabulary.fact(model.fact) == nullptr) {
    refuse(node, fmt::format("unknown fact '{}'", model.fact));
  }
  const toml::table& roles = table_in(fields, "roles");
  for (const auto& [name, unused] : roles) {
    RoleModel& role = model.roles.emplace_back(RoleModel{std::string(name.str())});
    for (const std::string& selector : texts_in(roles, name.str())) role.selectors.push_back(parse_selector(selector));
  }
  model.labels = labels_in(fields, "labels", vocabulary);
  model.read = labels_in(fields, "read", vocabulary);
  if (fields.contains("text")) model.text = hole::read(text_in(fields, "text"));
  if (fields.contains("value")) model.value = hole::read(text_in(fields, "value"));
  model.returns = text_in(fields, "returns");
  model.op = text_in(fields, "op");
  model.with = text_in(fields, "with");
  model.valued = texts_in(fields, "valued");
  model.clean = fields["clean"].value_or(false);
  model.chains = fields["chains"].value_or(false);
  model.unbound = fields["unbound"].value_or(false);
  model.builtin = fields["builtin"].value_or(false);
  return model;
}

bool is_sink(const ApiModel& model) {
  return !model.fact.empty() || model.op.starts_with("effect.") || model.op == "command.transfer" ||
         model.op == "command.fetch";
}

bool changes_files(const ApiModel& model) {
  return model.op == "open" || model.op == "write" || model.op == "copy" || model.op == "link" || model.op == "delete";
}

bool is_source(const ApiModel& model) {
  const auto is_data = [](const Label* label) { return !label->is("host") && !label->is("probe.timing"); };
  const bool decodes = model.op.starts_with("decode") && !model.with.empty() && !model.with.starts_with("percent");
  return model.op == "read" || model.op == "getenv" || model.op == "date" || decodes ||
         std::ranges::any_of(model.labels, is_data) || std::ranges::any_of(model.read, is_data);
}

std::string_view root_of(std::string_view path) { return path.substr(0, path.find_first_of(".(")); }

void add_prefixes(std::string_view path, TextSet& prefixes) {
  while (!path.empty() && prefixes.emplace(path).second) {
    const size_t cut = path.find_last_of(".(");
    path = path.substr(0, cut == std::string_view::npos ? 0 : cut);
  }
}

}  // namespace

ApiModels::ApiModels(Family family, std::span<const EmbeddedFile> files, const Vocabulary& vocabulary) {
  const std::string folder = fmt::format("models/{}", name_of(family));
  for (const EmbeddedFile& file : files) {
    if (folder_of(file.path) != folder) continue;
    const toml::table document = parse_rule_file(file);
    allow_keys(document, {"api", "imported", "anchors", "clues", "broad", "standard", "universal"});
    for (const std::string& names : texts_in(document, "standard")) {
      for (const std::string_view name : split(names, ' ')) standard_.emplace(name);
    }
    for (const toml::node* paths : nodes_in(document, "universal")) {
      for (std::string& path : expand_paths(text_at(*paths), *paths)) universal_.insert(std::move(path));
    }
    for (const std::string& word : texts_in(document, "anchors")) anchors_[word] |= kAnySink;
    for (const std::string& word : texts_in(document, "clues")) anchors_[word] |= kSource;
    for (const std::string& word : texts_in(document, "broad")) broad_.insert(word);
    const bool is_imported = document["imported"].value_or(false);
    for (const auto& [key, node] : table_in(document, "api")) {
      const ApiModel& model = models_.emplace_back(parse_model(node, vocabulary));
      for (std::string& path : expand_paths(key.str(), node)) {
        if (!is_imported) globals_.emplace(root_of(path));
        add_prefixes(path, prefixes_);
        by_path_[std::move(path)] = &model;
      }
    }
  }
  find_prefixes(effect_prefixes_, is_sink);
  find_anchors();
}

// Aliases and returned types pass the property on, so this runs to a fixed point.
void ApiModels::find_prefixes(TextSet& prefixes, bool (*selects)(const ApiModel&)) {
  for (size_t known = 1; known != prefixes.size();) {
    known = prefixes.size();
    for (const auto& [path, model] : by_path_) {
      if (selects(*model) || prefixes.contains(model->returns) || (model->same && prefixes.contains(*model->same))) {
        add_prefixes(path, prefixes);
      }
    }
  }
}

// A module's name counts only where it is imported, which the index asks about by itself.
void ApiModels::find_anchors() {
  for (const std::string& path : effect_prefixes_) {
    if (is_broad(path)) anchors_[path] |= kBroadModule;
    if (contains(path, "(") || is_broad(path)) continue;
    const size_t dot = path.rfind('.');
    if (dot == std::string::npos && globals_.contains(path)) anchors_[path] |= kGlobalSink;
    if (dot != std::string::npos && is_broad(path.substr(0, dot))) anchors_[path.substr(dot + 1)] |= kMemberSink;
  }
  for (const auto& [path, model] : by_path_) {
    const std::string word = path.substr(path.find_last_of("./-") + 1);
    // A library's short names, such as tar's `x`, are too common to index. Its imports and values are tracked instead.
    constexpr size_t kTellingWord = 9;
    if (const std::string_view root = root_of(path); !globals_.contains(root) && !is_standard(path)) {
      libraries_[std::string(root)] |= (changes_files(*model) ? kFileSink : 0) | (is_source(*model) ? kSource : 0);
      if (word.size() < kTellingWord && model->op != "import") continue;
    }
    if (changes_files(*model) && (!contains(path, "(") || contains(word, "_") || model->op == "delete"))
      anchors_[word] |= kFileSink;
    // Every list has a length, so only the word before it tells.
    if (contains(path, "(") || word == "length") continue;
    if (model->same == "") anchors_[word] |= kGlobalObject;
    if (model->op == "import") anchors_[word] |= kLoader;
    if (globals_.contains(word) && word != path) continue;
    if (is_source(*model)) anchors_[word] |= kSource;
  }
}

uint16_t ApiModels::anchors_of_library(std::string_view path) const {
  const auto found = libraries_.find(root_of(path));
  return found == libraries_.end() ? 0 : found->second;
}

const ApiModel* ApiModels::find(std::string_view path) const {
  const auto found = by_path_.find(path);
  return found == by_path_.end() ? nullptr : found->second;
}

}  // namespace pkgward
