#pragma once

#include <deque>
#include <string>

#include "analyzer/model/models.h"
#include "analyzer/value/value.h"

namespace pkgward {

class Evaluator;
struct Call;
using Builtin = std::optional<Value> (*)(Evaluator&, const Call&);

// One route from an import or a global, such as `https.request().write`, with aliases resolved.
struct ApiNode {
  std::string path;
  Family family = Family::kJavaScript;
  uint32_t parent = 0;
  uint32_t depth = 0;
  const ApiModel* model = nullptr;
  Builtin builtin = nullptr;  // the op of its model, once it was called
  bool known = false;         // some model lies at or below it
  bool leads_to_effect = false;
  bool broad = false;
  bool imported = false;
  Object* statics = nullptr;  // what the package has stored on it
  FlatMap<Symbol, uint32_t> children;
};

// The routes that one package uses. An unmodelled route stops growing after a few steps.
class ApiTree {
 public:
  explicit ApiTree(const Models& models) : models_(models) {}

  ApiNode& operator[](uint32_t id) { return nodes_[id]; }
  // The empty path is the global object.
  uint32_t at(Family family, std::string_view path);
  uint32_t member(uint32_t id, Symbol name);
  uint32_t result(uint32_t id) { return member(id, nullptr); }

 private:
  uint32_t add(Family family, std::string_view path, int aliases_left);

  const Models& models_;
  std::deque<ApiNode> nodes_;
  std::array<TextMap<uint32_t>, kTermNames<Family>.size()> by_path_;
};

}  // namespace pkgward
