#pragma once

#include <deque>
#include <map>

#include "analyzer/ecosystem/resolver.h"
#include "analyzer/flow/module.h"
#include "analyzer/support/limits.h"
#include "analyzer/value/heap.h"

namespace pkgward {

class Evaluator;

// What a running program sees of its process.
struct Process {
  Value folder;  // the working directory
  Value arguments;
  Value input;
  Value output = Heap::literal("");
  Object* variables = nullptr;  // a scope: what was set in its environment, and behind that its parent's
  Module* main = nullptr;
  Object* main_scope = nullptr;
  Object* main_holder = nullptr;  // what `require.main` is
  bool detached = false;
};

// How a child is started.
struct Launch {
  Site site;
  Value input;
  Value environment;
  Value folder;
  bool detached = false;
};

// How text is run as code.
struct Evaluation {
  Site site;
  Object* scope = nullptr;  // null for a new program or module
  Value path;               // where the text was kept, if in a file
};

// The world around the evaluator: the package's modules, files, environment and child processes, all imagined.
// Paths here are absolute text that starts with "/" or with a hole such as {package}.
class Host {
 public:
  Host(Evaluator& evaluator, const Package& package, const Resolver& resolver, const Limits& limits, bool lazy);

  const Package& package;
  const Resolver& resolver;
  Process process;
  // Code that runs by itself loads a file whose name could be anything.
  bool loads_unknown_files = false;

  // modules.cpp
  uint32_t source_of(const std::string& path);
  Module& module_of(const File& file, Language fallback);
  const Module* loaded(const File& file) const;
  Value import_file(const File& file, Language fallback, Site site);
  Value import_module(const Value& specifier, Site site, bool top_level = false);
  Value import_name(const Value& module, Symbol name, Site site);
  void import_all(const Value& module, Site site);
  // The package's own files that an import would load, with the submodule `name` if there is one.
  std::vector<const File*> files_behind(std::string_view specifier, Symbol name);
  Value resolve_module(const Value& specifier);
  // Runs a file of the package, or one that was written, as a module.
  Value load_path(const Value& path, Site site);
  // Records what did not parse since the last call.
  void report_gaps();
  std::deque<Module>& modules() { return modules_; }

  // python_modules.cpp
  Value python_submodule(const Value& package_module, Symbol name, Site site);
  Value import_python(std::string_view dotted_name, Site site, bool top_level);

  // layers.cpp
  Value evaluate(const Value& code, Language language, const Evaluation& how);
  // A function whose body is the given text.
  Value compile_function(const Value& parameters, const Value& body, Site site);

  // files.cpp
  Value absolute(const Value& path);
  const File* own_file(std::string_view path) const;
  Value path_of(const File& file);
  Value read_file(const Value& path, Site site);
  void write_file(const Value& path, const Value& content, Site site);
  Value test_file(const Value& path, Site site);
  Value list_folder(const Value& path, Site site, bool whole_paths);

  // environment.cpp
  Value read_environment(const Value& name, Site site);
  void write_environment(const Value& name, const Value& value, Site site);
  Value shell_variable(std::string_view name, Site site);
  void bind_shell_arguments(Object* scope, std::span<const Value> arguments);
  Taint name_labels(Channel channel, std::string_view name, Site site);

  // processes.cpp. These give what the command prints.
  Value run_command(const std::vector<Value>& words, const Launch& launch);
  Value run_line(const Value& line, const Launch& launch, Language language = Language::kShell);
  Value run_script(const Value& path, Language language, std::span<const Value> arguments, const Launch& launch);
  Value run_code(const Value& code, Language language, std::span<const Value> arguments, const Launch& launch);
  Value run_entry(const EntryPoint& entry);
  void print(const Value& text);

 private:
  std::unique_ptr<ir::Unit> frontend_unit(Language language, std::string_view text, bool lazy, bool jsx = false);
  Object* open_scope(Module& module, bool is_main);
  Value require(const Value& specifier, Site site);
  Value load_matching(std::string_view pattern, Site site);
  std::vector<const File*> resolve_files(std::string_view specifier);
  std::vector<Resolver::PythonModule> python_chain(std::string_view dotted_name);
  Value python_value(const Resolver::PythonModule& found, Site site);
  Module* layer_of(const Value& code, Language language, Site site);
  std::optional<Value> evaluate_source_of(const Value& text, Language language, const Evaluation& how);
  const Value* written(std::string_view path) const;
  Value run_program(const Value& program, const std::vector<Value>& words, const Launch& launch);
  Value in_child(std::span<const Value> arguments, const Launch& launch, const std::function<void()>& body);
  void run_main(Module& module, Site site);
  const NameSource& name_source(Channel channel, std::string_view name);

  Evaluator& evaluator_;
  Heap& heap_;
  const Limits& limits_;
  bool lazy_;
  uint32_t process_depth_ = 0;
  uint32_t layer_depth_ = 0;
  std::deque<Module> modules_;
  std::unordered_map<const File*, Module*> by_file_;
  std::unordered_map<const File*, Value> data_files_;
  std::map<std::tuple<std::string_view, Language, Taint>, Module*> layers_;
  TextMap<uint32_t> sources_;
  TextMap<Value> python_modules_;  // by stem
  TextMap<Value> written_;
  std::array<TextMap<NameSource>, kTermNames<Channel>.size()> name_sources_;
};

}  // namespace pkgward
