#include "analyzer/interp/api_tree.h"

#include <algorithm>

namespace pkgward {
namespace {

constexpr uint32_t kLongestUnmodelledRoute = 5;
constexpr int kLongestAliasChain = 8;

}  // namespace

uint32_t ApiTree::at(Family family, std::string_view path) { return add(family, path, kLongestAliasChain); }

uint32_t ApiTree::add(Family family, std::string_view path, int aliases_left) {
  TextMap<uint32_t>& by_path = by_path_[static_cast<size_t>(family)];
  if (const auto found = by_path.find(path); found != by_path.end()) return found->second;
  const ApiModels& models = models_.apis(family);
  const ApiModel* model = models.find(path);
  if (model != nullptr && model->same && aliases_left > 0) {
    const uint32_t id = add(family, *model->same, aliases_left - 1);
    return by_path[std::string(path)] = id;
  }
  const auto id = static_cast<uint32_t>(nodes_.size());
  nodes_.push_back({.path = std::string(path),
                    .family = family,
                    .parent = id,
                    .model = model,
                    .known = path.empty() || models.leads_to_model(path),
                    .leads_to_effect = models.leads_to_effect(path),
                    .is_universal = models.is_universal(path)});
  return by_path[std::string(path)] = id;
}

uint32_t ApiTree::member(uint32_t id, Symbol name) {
  ApiNode& parent = nodes_[id];
  if (const auto found = parent.children.find(name); found != parent.children.end()) return found->second;
  if (!parent.known && parent.depth >= kLongestUnmodelledRoute) return id;
  const std::string path = name == nullptr       ? parent.path + "()"
                           : parent.path.empty() ? std::string(*name)
                                                 : parent.path + "." + *name;
  const uint32_t child = at(parent.family, path);
  if (ApiNode& node = nodes_[child]; node.path == path) {
    node.parent = id;
    node.depth = parent.depth + 1;
    node.imported = node.imported || parent.imported;
  }
  return parent.children[name] = child;
}

bool ApiTree::is_unmodelled_library(uint32_t id) {
  const ApiNode& node = nodes_[id];
  return node.imported && !node.known && !models_.apis(node.family).is_standard(node.path);
}

}  // namespace pkgward
