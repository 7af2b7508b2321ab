#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/model/anchors.h"
#include "analyzer/model/vocabulary.h"
#include "analyzer/support/symbol.h"

namespace pkgward {

// Languages that share their APIs and their models.
enum class Family : uint8_t { kJavaScript, kPython, kShell };
template <>
inline constexpr auto kTermNames<Family> = std::to_array<std::string_view>({"javascript", "python", "shell"});

constexpr Family family_of(Language language) {
  if (language == Language::kJavaScript || language == Language::kTypeScript) return Family::kJavaScript;
  return language == Language::kPython ? Family::kPython : Family::kShell;
}

// Picks arguments of a call: "0|url", "1+", "1.body", "this", "*", or "<" for a command's input.
struct Selector {
  std::optional<size_t> position;
  bool and_later = false;
  bool receiver = false;
  bool input = false;
  bool every_keyword = false;
  std::vector<std::string> keywords;
  std::vector<std::string> members;
};

struct RoleModel {
  std::string name;
  std::vector<Selector> selectors;
};

// What one API does. docs/writing-rules.md describes the fields.
struct ApiModel {
  std::optional<std::string> same;
  std::string fact;
  std::vector<RoleModel> roles;
  std::vector<const Label*> labels;
  std::vector<const Label*> read;
  std::optional<std::string> text;
  std::optional<std::string> value;
  std::string returns;
  std::string op;
  std::string with;
  std::vector<std::string> valued;
  bool clean = false;
  bool chains = false;
  bool unbound = false;
  bool builtin = false;
  std::string origin;  // file and line, for errors
};

// The models of one family, from models/<family>/.
class ApiModels {
 public:
  ApiModels(Family family, std::span<const EmbeddedFile> files, const Vocabulary& vocabulary);

  const ApiModel* find(std::string_view path) const;
  // Whether some modelled path is `path` or continues it.
  bool leads_to_model(std::string_view path) const { return prefixes_.contains(path); }
  // Whether code that holds `path` can reach an effect or a labelled value through it.
  bool leads_to_effect(std::string_view path) const { return effect_prefixes_.contains(path); }
  const std::deque<ApiModel>& all() const { return models_; }
  // Words without which source cannot reach an effect: the roots of those paths, and the marks of dynamic access.
  const Anchors& anchors() const { return anchors_; }
  // kSource and kFileSink, as far as a library from outside the runtime offers them.
  uint16_t anchors_of_library(std::string_view path) const;
  bool is_broad(std::string_view path) const { return broad_.contains(path); }

  // Whether the path lies in one of the runtime's own modules, which do only what their models say.
  bool is_standard(std::string_view path) const {
    return standard_.contains(path.substr(0, path.find_first_of("./(")));
  }
  // Whether it is a function that every runtime has.
  bool is_universal(std::string_view path) const { return universal_.contains(path); }

 private:
  void find_prefixes(TextSet& prefixes, bool (*selects)(const ApiModel&));
  void find_anchors();

  std::deque<ApiModel> models_;
  TextMap<const ApiModel*> by_path_;
  TextSet prefixes_;
  TextSet effect_prefixes_;
  Anchors anchors_;
  Anchors libraries_;
  TextSet globals_;  // the roots of paths that need no import
  TextSet broad_;
  TextSet standard_;
  TextSet universal_;
};

}  // namespace pkgward
