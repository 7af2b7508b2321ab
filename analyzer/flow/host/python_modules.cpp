// What Python's `import` gives.

#include "analyzer/flow/evaluator.h"
#include "analyzer/model/hole.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {

Value Host::python_value(const Resolver::PythonModule& found, Site site) {
  if (found.file != nullptr) return import_file(*found.file, Language::kPython, site);
  const auto [entry, is_new] = python_modules_.try_emplace(found.stem);
  if (is_new) {
    entry->second = Value::of(heap_.make(Object::Type::kScope));
    entry->second.object->captured = true;
    entry->second.object->self = Heap::literal(entry->first);
  }
  return entry->second;
}

Value Host::python_submodule(const Value& package_module, Symbol name, Site site) {
  const Object& scope = *package_module.object;
  const File* file = scope.module != nullptr ? scope.module->file : nullptr;
  if (scope.self.is_text() || (file != nullptr && basename_of(file->path) == "__init__.py")) {
    const auto found = resolver.python_module(file != nullptr ? folder_of(file->path) : scope.self.text(), *name);
    if (found) return python_value(*found, site);
  }
  for (const Value& outside : scope.items) {
    if (evaluator_.apis[evaluator_.apis.member(outside.size, name)].known)
      return evaluator_.member(outside, name, site);
  }
  return {};
}

Value Host::import_python(std::string_view dotted_name, Site site, bool top_level) {
  if (hole::is_in(dotted_name)) return Value::unknown();
  const size_t dots = std::min(dotted_name.find_first_not_of('.'), dotted_name.size());
  std::vector<std::string_view> parts = split(dotted_name.substr(dots), '.');
  std::erase(parts, "");
  const File* importer = evaluator_.module() != nullptr ? evaluator_.module()->file : nullptr;
  std::optional<Resolver::PythonModule> found;
  size_t next = 0;
  if (dots > 0) {
    std::string_view folder = importer != nullptr ? folder_of(importer->path) : "";
    for (size_t i = 1; i < dots; ++i) folder = folder_of(folder);
    found = {std::string(folder), package.find(join_path(folder, "__init__.py"))};
  } else if (!parts.empty()) {
    std::vector<std::string> roots = resolver.python_roots();
    if (process.main != nullptr && process.main->file != nullptr)
      roots.emplace(roots.begin(), folder_of(process.main->file->path));
    // Scripts put their own folder on the path in more ways than can be followed.
    if (importer != nullptr && package.find(join_path(folder_of(importer->path), "__init__.py")) == nullptr) {
      roots.emplace_back(folder_of(importer->path));
    }
    for (const std::string& root : roots) {
      if (!found || found->file == nullptr) found = resolver.python_module(root, parts[0]);
    }
    next = 1;
    if (!found && !written_.empty()) {
      const Value path = absolute(heap_.text(std::string(parts[0]) + ".py"));
      if (written_.contains(path.text())) load_path(path, site);
    }
  }

  Value own;
  if (found) {
    Value last = own = python_value(*found, site);
    for (; next < parts.size() && found; ++next) {
      found = resolver.python_module(found->stem, parts[next]);
      last = found ? python_value(*found, site) : Value::unknown();
    }
    if (!top_level) own = last;
  }
  if (dots > 0 || parts.empty()) return own.is_undefined() ? Value::unknown() : own;

  uint32_t id = evaluator_.apis.at(Family::kPython, parts[0]);
  // A module of the package cannot switch a model off by taking its name.
  if (!own.is_undefined() && !evaluator_.apis[id].known) return own;
  evaluator_.apis[id].imported = true;
  for (size_t i = 1; i < parts.size() && !top_level; ++i) id = evaluator_.apis.member(id, evaluator_.symbol(parts[i]));
  return own.is_undefined() ? Value::api(id) : heap_.join(own, Value::api(id));
}

}  // namespace pkgward
