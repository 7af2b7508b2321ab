// What Python's `import` gives.

#include <unordered_set>

#include "analyzer/model/hole.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"
#include "analyzer/world/world.h"

namespace pkgward {
namespace {

size_t leading_dots(std::string_view dotted_name) {
  return std::min(dotted_name.find_first_not_of('.'), dotted_name.size());
}

std::vector<std::string_view> name_parts(std::string_view dotted_name) {
  std::vector<std::string_view> parts = split(dotted_name, '.');
  std::erase(parts, "");
  return parts;
}

}  // namespace

Value Modules::python_value(const Resolver::PythonModule& found, Site site) {
  if (found.file != nullptr) return import_file(*found.file, Language::kPython, site);
  const auto [entry, is_new] = namespaces_.try_emplace(found.stem);
  if (is_new) {
    Scope* scope = heap_.scope();
    scope->captured = true;
    scope->folder = entry->first;
    entry->second = Value::of(scope);
  }
  return entry->second;
}

Value Modules::python_submodule(Scope& scope, Symbol name, Site site) {
  const File* file = scope.module != nullptr ? scope.module->file : nullptr;
  if (scope.folder.empty() && (file == nullptr || basename_of(file->path) != "__init__.py")) return {};
  const std::string_view folder = file != nullptr ? folder_of(file->path) : scope.folder;
  if (const auto found = world_.resolver.python_module(folder, *name)) return python_value(*found, site);
  const std::string made = fmt::format("{}/{}/{}.py", hole::kPackage, folder, *name);
  return world_.files.has_written(made) ? load_path(heap_.text(made), site) : Value();
}

// `__all__` is often built in ways that are not followed, so a name that it lacks is added, but overwrites nothing.
void Modules::import_variables(const Value& module, Scope* scope, Site site) {
  heap_.step(module.object->properties.size());
  const Value all = world_.members.peek(module, "__all__");
  std::unordered_set<Symbol> listed;
  for (const Value& item : all.is_list() ? all.object->items : std::vector<Value>()) {
    heap_.step();
    if (!item.is_known_string()) continue;
    const Symbol name = world_.machine.symbol(item.text());
    if (!listed.insert(name).second || module.as<Scope>() == nullptr || module.object->find(name) != nullptr) continue;
    if (const Value below = python_submodule(*module.as<Scope>(), name, site); !below.is_undefined())
      heap_.store(scope, name, below);
  }
  for (const Property& property : std::vector(module.object->properties)) {
    const bool is_exported = all.is_undefined() ? !property.key->starts_with('_') : listed.contains(property.key);
    if (!is_exported && property.key->starts_with("__")) continue;
    heap_.store(scope, property.key,
                is_exported ? property.value : heap_.gathered(*scope, property.key, property.value));
  }
}

void Modules::add_python_root(const Value& folder) {
  const Value paths = world_.files.absolute(folder);
  for (const Value& path : paths.alternatives()) {
    if (!path.is_text() || !path.text().starts_with(hole::kPackage)) continue;
    const std::string root(path.text().substr(std::min<size_t>(hole::kSize + 1, path.size)));
    heap_.step(added_roots_.size());
    if (!hole::is_in(root) && std::ranges::count(added_roots_, root) == 0) added_roots_.push_back(root);
  }
}

// The package's own modules along a dotted name, as far as it has them.
std::vector<Resolver::PythonModule> Modules::python_chain(std::string_view dotted_name) {
  const size_t dots = leading_dots(dotted_name);
  const std::vector<std::string_view> parts = name_parts(dotted_name);
  const File* importer = world_.control.module() != nullptr ? world_.control.module()->file : nullptr;
  std::optional<Resolver::PythonModule> found;
  if (dots > 0) {
    std::string_view folder = importer != nullptr ? folder_of(importer->path) : "";
    for (size_t i = 1; i < dots; ++i) folder = folder_of(folder);
    found = {std::string(folder), world_.package.find(join_path(folder, "__init__.py"))};
  } else if (!parts.empty()) {
    std::vector<std::string> roots = world_.resolver.python_roots();
    if (world_.process.main != nullptr && world_.process.main->file != nullptr)
      roots.emplace(roots.begin(), folder_of(world_.process.main->file->path));
    // Scripts put their own folder on the path in more ways than can be followed.
    if (importer != nullptr && world_.package.find(join_path(folder_of(importer->path), "__init__.py")) == nullptr) {
      roots.emplace_back(folder_of(importer->path));
    }
    heap_.step(added_roots_.size());
    roots.insert(roots.end(), added_roots_.begin(), added_roots_.end());
    for (const std::string& root : roots) {
      if (found && found->file != nullptr) break;
      if (auto module = world_.resolver.python_module(root, parts[0])) found = std::move(module);
    }
  }
  std::vector<Resolver::PythonModule> chain;
  for (size_t next = dots > 0 ? 0 : 1; found; ++next) {
    chain.push_back(*found);
    found = next < parts.size() ? world_.resolver.python_module(found->stem, parts[next]) : std::nullopt;
  }
  return chain;
}

void Modules::register_python(std::string_view dotted_name, const Value& value) {
  if (value.is_object()) heap_.gather(registered_[std::string(dotted_name)], value);
}

Value Modules::registered_python(std::string_view dotted_name) {
  Value found;
  if (const auto stored = registered_.find(dotted_name); stored != registered_.end()) found = stored->second;
  Scope* here = world_.control.scope() != nullptr ? world_.control.scope()->outermost() : nullptr;
  if (here != nullptr) {
    if (const Value name = world_.members.peek(Value::of(here), "__name__");
        name.is_text() && name.text() == dotted_name) {
      heap_.gather(found, Value::of(here));
      return found;
    }
  }
  const std::vector<Resolver::PythonModule> chain = python_chain(dotted_name);
  const bool is_whole =
      !chain.empty() && chain.size() == name_parts(dotted_name).size() && chain.back().file != nullptr;
  if (const Module* module = is_whole ? loaded(*chain.back().file) : nullptr;
      module != nullptr && module->scope != nullptr)
    heap_.gather(found, Value::of(module->scope));
  return found;
}

Value Modules::locate_python(const Value& dotted_name) {
  if (!dotted_name.is_known_string()) return Value::unknown(dotted_name.taint);
  const std::vector<Resolver::PythonModule> chain = python_chain(dotted_name.text());
  if (chain.empty()) return heap_.text(hole::installed_python_module(dotted_name.text()), dotted_name.taint);
  if (chain.back().file != nullptr) return world_.files.path_of(*chain.back().file);
  return heap_.text(fmt::format("{}/{}/__init__.py", hole::kPackage, chain.back().stem));
}

Value Modules::import_python(std::string_view dotted_name, Site site, bool top_level) {
  if (hole::is_in(dotted_name)) return Value::unknown();
  const size_t dots = leading_dots(dotted_name);
  const std::vector<std::string_view> parts = name_parts(dotted_name);
  const std::vector<Resolver::PythonModule> chain = python_chain(dotted_name);
  if (chain.empty() && !parts.empty() && world_.files.has_written()) {
    const Value path = world_.files.absolute(heap_.text(std::string(parts[0]) + ".py"));
    const bool is_near = world_.files.has_written(path.text());
    // Any other folder may have been put on the path.
    const Value found = is_near ? path : world_.files.written_with_name(basename_of(path.text()));
    const auto guess = world_.control.guessing(!is_near);
    if (found.is_text()) load_path(found, site);
  }
  if (dots > 0 && chain.size() == 1 && !parts.empty()) {
    const std::string made = fmt::format("{}/{}/{}.py", hole::kPackage, chain[0].stem, parts[0]);
    if (world_.files.has_written(made)) load_path(heap_.text(made), site);
  }
  Value own;
  for (const Resolver::PythonModule& module : chain) {
    const Value value = python_value(module, site);
    if (!top_level || own.is_undefined()) own = value;
  }
  if (const size_t found = chain.size() - (dots > 0 ? 1 : 0); !chain.empty() && found < parts.size()) {
    const std::vector rest(parts.begin() + static_cast<ptrdiff_t>(found), parts.end());
    const Value misplaced = load_misplaced(join(rest, "/") + ".py", Language::kPython, site);
    if (!top_level) own = misplaced;
  }
  if (dots > 0 || parts.empty()) return own.is_undefined() ? Value::unknown() : own;
  if (const auto alias = registered_.find(top_level ? parts[0] : dotted_name);
      chain.empty() && alias != registered_.end())
    own = alias->second;

  uint32_t id = world_.apis.at(Family::kPython, parts[0]);
  // A module of the package cannot switch a model off by taking its name.
  if (!own.is_undefined() && !world_.apis[id].known) return own;
  world_.apis[id].imported = true;
  for (size_t i = 1; i < parts.size() && !top_level; ++i) id = world_.apis.member(id, world_.machine.symbol(parts[i]));
  if (own.is_object() && !world_.apis[id].known) return own;
  return own.is_undefined() ? Value::api(id) : heap_.join(own, Value::api(id));
}

}  // namespace pkgward
