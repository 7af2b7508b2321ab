#pragma once

#include <deque>

#include "analyzer/ecosystem/resolver.h"
#include "analyzer/interp/control.h"

namespace pkgward {

class World;

// The package's files as modules, and what an import gives. Python's rules are in python_modules.cpp.
class Modules {
 public:
  explicit Modules(World& world);

  uint32_t source_of(const std::string& path);
  Module& module_of(const File& file, Language fallback);
  Module& add_layer(Module module, Language language, std::string_view text);
  const Module* loaded(const File& file) const;
  std::deque<Module>& all() { return modules_; }
  Scope* open_scope(Module& module, bool is_main);

  Value import_file(const File& file, Language fallback, Site site);
  Value import_module(const Value& specifier, Site site, bool top_level = false);
  Value import_name(const Value& module, Symbol name, Site site);
  void import_all(const Value& module, Site site);
  Value python_submodule(Scope& scope, Symbol name, Site site);
  Value resolve_module(const Value& specifier);
  // What `sys.modules` has from the package under this name. Undefined if nothing.
  Value registered_python(std::string_view dotted_name);
  void register_python(std::string_view dotted_name, const Value& value);
  // The path of the file that importing this name would run, in the package or beside it.
  Value locate_python(const Value& dotted_name);
  std::vector<const File*> resolve_files(std::string_view specifier);
  // Runs a file of the package, or one that was written, as a module.
  Value load_path(const Value& path, Site site);
  void add_python_root(const Value& folder);
  // Whether code that runs by itself loads a file whose name could be anything.
  bool loads_unknown_files() const { return loads_unknown_files_; }

 private:
  bool is_lazy() const;
  void export_all(const Value& module, Scope* scope, Site site);
  void import_variables(const Value& module, Scope* scope, Site site);
  Value require(const Value& specifier, Site site);
  Value load_matching(std::string_view pattern, Site site);
  Value load_misplaced(std::string_view path, Language language, Site site);
  Value import_python(std::string_view dotted_name, Site site, bool top_level);
  std::vector<Resolver::PythonModule> python_chain(std::string_view dotted_name);
  Value python_value(const Resolver::PythonModule& found, Site site);

  World& world_;
  Heap& heap_;
  bool loads_unknown_files_ = false;
  std::vector<std::string> added_roots_;  // folders of the package on `sys.path`
  std::deque<std::string> component_scripts_;
  std::deque<Module> modules_;
  std::unordered_map<const File*, Module*> by_file_;
  std::unordered_map<const File*, Value> data_files_;
  TextMap<uint32_t> sources_;
  TextSet misplaced_;  // the names that have been looked for
  TextMap<Value> registered_;
  TextMap<Value> namespaces_;  // Python's, by folder
};

}  // namespace pkgward
