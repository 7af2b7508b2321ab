#pragma once

#include <fmt/core.h>

#include "analyzer/interp/machine.h"
#include "analyzer/world/channels.h"
#include "analyzer/world/environment.h"
#include "analyzer/world/files.h"
#include "analyzer/world/layers.h"
#include "analyzer/world/loose_ends.h"
#include "analyzer/world/mentions.h"
#include "analyzer/world/modules.h"
#include "analyzer/world/processes.h"
#include "analyzer/world/recorder.h"
#include "analyzer/world/shell.h"

namespace re2 {
class RE2;
}

namespace pkgward {

struct NamedBuiltin;

// What surrounds the package's code, all imagined: modules, files, variables, processes and the modelled APIs.
class World final : public Outside {
 public:
  // With `is_lazy`, a function's body is parsed when it is first run.
  World(Machine& machine, const Package& package, const Resolver& resolver, const Limits& limits, bool is_lazy);

  Machine& machine;
  Heap& heap;
  ApiTree& apis;
  Control& control;
  Members& members;
  Calls& calls;
  const Models& models;
  const Package& package;
  const Resolver& resolver;
  const Limits& limits;
  const bool is_lazy;

  Recorder recorder;
  LooseEnds loose_ends;
  Mentions mentions{control};
  Channels channels;
  Modules modules;
  Layers layers;
  Files files;
  Environment environment;
  Processes processes;
  Shell shell;
  Process process;

  // State of the built-in operations.
  std::unordered_map<const Object*, Object*> listeners;
  TextMap<std::shared_ptr<re2::RE2>> regexes;
  Object* captured_output = nullptr;
  std::set<uint32_t> proxied_apis;  // whose calls a proxy traps

  // Its strings get the labels that they would have in source code.
  std::optional<Value> json_value(std::string_view text, Family family, Site site);

  void emit(std::string_view kind, Site site, std::initializer_list<RoleValue> roles) override {
    emit(kind, site, std::span(roles));
  }
  void emit(std::string_view kind, Site site, std::span<const RoleValue> roles);
  Taint name_labels(Channel channel, std::string_view name, Site site) override;
  // The label of the command line, where a user has typed it.
  Taint command_line();
  void note_arguments_read();
  // Quoting a download, as JSON.stringify does, makes it data that is safe to evaluate. Parsing it undoes that.
  Taint quote(Taint taint);
  Taint unquote(Taint taint);
  // Throws Error if the model names no such operation.
  const NamedBuiltin* builtin_of(const ApiModel& model);

 private:
  size_t distinct_facts() const override { return recorder.facts.facts.size(); }
  uint64_t effects() const override { return recorder.effects(); }
  Value call_api(const Value& callee, Call& call) override;
  void note_text(std::string_view text, Site site) override { mentions.note_text(text, site); }
  void note_handed(const Call& call) override { mentions.note_handed(call); }
  void guess_at_call(const Call& call) override;
  Value read_key(const Value& api, const Value& key, Site site) override;
  void note_lost_member(Symbol name, Taint owner) override;
  void note_lost_callee(Taint callee, const Call& call, Taint given) override;
  void note_returned(const Value& result, Site site) override;
  void store_on_api(const Value& api, Symbol name, const Value& value, Site site) override;
  Value read_variable(std::string_view name, Site site) override { return environment.read(Heap::literal(name), site); }
  Value variable_names(Site site) override { return environment.names(site); }
  Value import_module(const Value& specifier, Site site, bool top_level) override {
    return modules.import_module(specifier, site, top_level);
  }
  Value import_name(const Value& module, Symbol name, Site site) override {
    return modules.import_name(module, name, site);
  }
  void import_all(const Value& module, Site site) override { modules.import_all(module, site); }
  Value submodule(Scope& scope, Symbol name, Site site) override { return modules.python_submodule(scope, name, site); }
  Value eval_shell(const ir::Node& node) override { return shell.eval(node); }
  void expand_word(const ir::Node& word, std::vector<Value>& words) override { shell.expand_word(word, words); }
  Value shell_variable(std::string_view name, Site site) override { return environment.shell_variable(name, site); }

  Value call_modelled_or_not(const Value& callee, Call& call);

  FlatMap<const ApiModel*, const NamedBuiltin*> builtins_;
};

}  // namespace pkgward
