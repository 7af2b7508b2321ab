#pragma once

#include <deque>
#include <string>

#include "analyzer/model/models.h"
#include "analyzer/value/object.h"

namespace pkgward {

// One route from an import or a global, such as `https.request().write`, with aliases resolved.
struct ApiNode {
  std::string path;
  Family family = Family::kJavaScript;
  uint32_t parent = 0;
  uint32_t depth = 0;
  const ApiModel* model = nullptr;
  bool known = false;  // some model lies at or below it
  bool leads_to_effect = false;
  bool imported = false;
  bool is_universal = false;
  Instance* statics = nullptr;  // what the package has stored on it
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
  // Whether it lies in a module from outside that has no model at all.
  bool is_unmodelled_library(uint32_t id);
  uint32_t result(uint32_t id) { return member(id, nullptr); }

 private:
  uint32_t add(Family family, std::string_view path, int aliases_left);

  const Models& models_;
  std::deque<ApiNode> nodes_;
  std::array<TextMap<uint32_t>, kTermNames<Family>.size()> by_path_;
};

}  // namespace pkgward
