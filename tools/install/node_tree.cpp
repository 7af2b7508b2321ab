#include "tools/install/node_tree.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "analyzer/support/error.h"
#include "tools/base/bounded_json.h"
#include "tools/install/json_file.h"

namespace pkgward {

namespace fs = std::filesystem;

namespace {

void describe(TreePackage& package, const fs::path& manifest_file, bool with_development = false) {
  nlohmann::json manifest;
  try {
    manifest = read_json_object(manifest_file);
  } catch (const Error&) {
    return;  // a stray folder in some archive, which no client would build
  }
  package.name = text_member(manifest, "name");
  package.version = text_member(manifest, "version");
  const nlohmann::json& optional = manifest["optionalDependencies"];
  for (const auto& item : optional.items()) package.optional.push_back(item.key());
  if (!with_development) manifest.erase("devDependencies");
  for (const char* field : {"dependencies", "peerDependencies", "devDependencies"}) {
    for (const auto& item : manifest[field].items()) {
      if (!optional.contains(item.key())) package.required.push_back(item.key());
    }
  }
}

std::vector<fs::path> real_folders_in(const fs::path& folder) {
  std::vector<fs::path> names;
  std::error_code missing;
  if (fs::is_symlink(folder, missing)) return names;
  for (const auto& item : fs::directory_iterator(folder, missing)) {
    if (!item.is_symlink() && item.is_directory()) names.push_back(item.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

// With an npm alias, the folder's name differs from the name in the manifest.
std::vector<std::string> names_of(const TreePackage& package) {
  const std::string scope = package.folder.parent_path().filename();
  return {package.name, (scope.starts_with('@') ? scope + "/" : "") + package.folder.filename().string()};
}

std::multimap<std::string, size_t> index_by_name(const std::vector<TreePackage>& packages) {
  std::multimap<std::string, size_t> index;
  for (size_t place = 0; place < packages.size(); ++place) {
    for (const std::string& name : names_of(packages[place])) index.emplace(name, place);
  }
  return index;
}

}  // namespace

NodeTree::NodeTree(const NodeProject& project) : project(project) {
  std::vector<std::pair<fs::path, bool>> pending;
  const auto add_package = [&](const fs::path& folder, bool nested) {
    if (!fs::is_regular_file(fs::symlink_status(project.staging.of(folder / "package.json")))) return;
    TreePackage& package = packages.emplace_back(TreePackage{folder, nested, !project.was_installed(folder)});
    if (package.is_new) describe(package, project.staging.of(folder / "package.json"));
    pending.emplace_back(folder / "node_modules", true);
  };
  const auto add_store = [&](const fs::path& store) {
    for (const fs::path& entry : real_folders_in(project.staging.of(store))) {
      pending.emplace_back(entry == "node_modules" ? store / entry : store / entry / "node_modules", false);
      if (entry != "node_modules") add_package(store / entry / "package", false);
    }
  };
  for (const fs::path& modules : project.module_folders()) {
    if (modules.filename() == "unplugged") {
      add_store(modules);
    } else {
      pending.emplace_back(modules, false);
    }
  }
  while (!pending.empty()) {
    const auto [modules, nested] = std::move(pending.back());
    pending.pop_back();
    for (const fs::path& name : real_folders_in(project.staging.of(modules))) {
      if (name == ".bin") {
        command_folders.push_back(modules / name);
      } else if (name == ".pnpm" || name == ".bun" || name == ".store") {
        if (!nested) add_store(modules / name);
      } else if (name.string().starts_with('@')) {
        pending.emplace_back(modules / name, nested);
      } else if (!name.string().starts_with('.')) {
        add_package(modules / name, nested);
      }
    }
  }
}

std::vector<size_t> NodeTree::dependency_order() const {
  const auto by_name = index_by_name(packages);
  std::vector<size_t> order;
  std::vector<bool> entered(packages.size());
  std::vector<std::pair<size_t, std::vector<size_t>>> path;  // a package, and the edges that are left to follow
  const auto enter = [&](size_t index) {
    if (entered[index]) return;
    entered[index] = true;
    std::vector<size_t>& edges = path.emplace_back(index, std::vector<size_t>()).second;
    for (const auto* names : {&packages[index].required, &packages[index].optional}) {
      for (const std::string& name : *names) {
        for (auto [edge, end] = by_name.equal_range(name); edge != end; ++edge) edges.push_back(edge->second);
      }
    }
  };
  for (size_t start = 0; start < packages.size(); ++start) {
    for (enter(start); !path.empty();) {
      auto& [index, edges] = path.back();
      if (edges.empty()) {
        order.push_back(index);
        path.pop_back();
        continue;
      }
      const size_t next = edges.back();
      edges.pop_back();
      enter(next);
    }
  }
  return order;
}

bool NodeTree::is_optional(const TreePackage& package) const {
  std::vector<TreePackage> all = packages;
  for (TreePackage& other : all) {
    if (!other.is_new) describe(other, project.staging.of(other.folder / "package.json"));
  }
  TreePackage own;
  for (const fs::path& folder : project.own_folders()) describe(own, project.staging.of(folder / "package.json"), true);
  const auto by_name = index_by_name(all);
  const auto reaches = [&](bool through_optional) {
    std::set<std::string> seen;
    for (std::vector<const TreePackage*> pending = {&own}; !pending.empty();) {
      const TreePackage& next = *pending.back();
      pending.pop_back();
      if (next.folder == package.folder) return true;
      Words names = next.required;
      if (through_optional) append_words(names, next.optional);
      for (const std::string& name : names) {
        if (!seen.insert(name).second) continue;
        for (auto [edge, end] = by_name.equal_range(name); edge != end; ++edge) pending.push_back(&all[edge->second]);
      }
    }
    return false;
  };
  return reaches(true) && !reaches(false);
}

}  // namespace pkgward
