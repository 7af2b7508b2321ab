// What an interpreter offers: evaluation, module loading, child processes and the process itself.

#include <algorithm>

#include "analyzer/flow/builtins/builtins.h"
#include "analyzer/flow/labels.h"
#include "analyzer/model/hole.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

Object* module_scope(Evaluator& evaluator) {
  Object* scope = evaluator.scope();
  while (scope != nullptr && scope->parent != nullptr) scope = scope->parent;
  return scope;
}

// With "context", the code sees only the variables that it is given, and `this` is a guest's view of them.
Outcome evaluate_code(Evaluator& evaluator, const Call& call) {
  const Value code = role_of(evaluator, call, "code");
  const Value variables = role_of(evaluator, call, "variables");
  const bool python = evaluator.family() == Family::kPython;
  if (evaluator.heap.taints.has(role_of(evaluator, call, "bytecode").taint, label::kDataFile)) {
    evaluator.emit("code.unread", call.site, {{"reason", Heap::literal("bytecode")}});
  }
  const bool is_guest = call.model->with == "context";
  Object* scope = call.model->with == "module" ? nullptr : evaluator.scope();
  const bool has_own_variables = variables.is_object() && variables.object->type != Object::Type::kScope;
  if (has_own_variables || is_guest) {
    scope = evaluator.heap.make(Object::Type::kScope);
    scope->captured = true;
    if (has_own_variables) evaluator.copy_properties(variables, scope, call.site);
  } else if (variables.is_object()) {
    scope = variables.object;
  }
  const Restore guest(evaluator.guest_this, is_guest ? Value::api(evaluator.apis.at(Family::kJavaScript, "vm-guest()"))
                                                     : evaluator.guest_this);
  const Value result = evaluator.host.evaluate(code, python ? Language::kPython : Language::kJavaScript,
                                               {.site = call.site, .scope = scope});
  if (has_own_variables) evaluator.copy_properties(Value::of(scope), variables.object, call.site);
  return result;
}

Outcome make_function_from_text(Evaluator& evaluator, const Call& call) {
  if (call.args.empty()) return Value::unknown();
  const bool body_first = call.model->with == "body-first";
  Value parameters = Heap::literal("");
  for (size_t i = 0; i + 1 < call.args.size() && !body_first; ++i) {
    parameters = append_text(evaluator.heap, append_text(evaluator.heap, parameters, evaluator.text_of(call[i])),
                             Heap::literal(i + 2 < call.args.size() ? "," : ""));
  }
  if (!parameters.is_known_string()) parameters = Heap::literal("");
  return evaluator.host.compile_function(parameters, body_first ? call[0] : call.args.back(), call.site);
}

// With "top", as `__import__`, the first module of a dotted name is the result.
Outcome import_named(Evaluator& evaluator, const Call& call) {
  Value name = call[0].is_undefined() ? call.keyword("name") : call[0];
  const bool top_level = call.model->with == "top" && call.args.size() < 4 && call.keyword("fromlist").is_undefined();
  return evaluator.host.import_module(name, call.site, top_level);
}

Outcome load_file(Evaluator& evaluator, const Call& call) {
  const Value loaded = evaluator.host.load_path(role_of(evaluator, call, "path"), call.site);
  return call.model->with == "library" ? result_of(evaluator, call, 0) : loaded;
}

// Python imports from a zip file on its path.
Outcome load_archive(Evaluator& evaluator, const Call& call) {
  const Value path = evaluator.text_of(role_of(evaluator, call, "path"));
  if (path.is_text() && (path.text().ends_with(".zip") || path.text().ends_with(".pyz"))) {
    evaluator.emit("module.load", call.site,
                   {{"path", evaluator.host.absolute(path)},
                    {"content", Value::unknown(evaluator.host.read_file(path, call.site).taint)}});
  }
  return Value::unknown();
}

Outcome start_worker(Evaluator& evaluator, const Call& call) {
  const Value code = role_of(evaluator, call, "code");
  if (role_of(evaluator, call, "inline").is_undefined()) {
    evaluator.host.run_script(code, Language::kJavaScript, {}, {.site = call.site});
  } else {
    evaluator.host.run_code(code, Language::kJavaScript, {}, {.site = call.site});
  }
  return result_of(evaluator, call, 0);
}

Outcome resolve_name(Evaluator& evaluator, const Call& call) { return evaluator.host.resolve_module(call[0]); }

Outcome main_module(Evaluator& evaluator, const Call&) {
  if (Object* holder = evaluator.host.process.main_holder) return Value::of(holder);
  Object* stranger = evaluator.heap.make(Object::Type::kRecord);
  stranger->self = evaluator.api_at("module()");
  return Value::of(stranger);
}

Outcome program_arguments(Evaluator& evaluator, const Call&) {
  const Value given = evaluator.host.process.arguments;
  if (!given.is_list() || given.object->items.empty()) return evaluator.heap.list({}, true);
  const Value arguments = evaluator.heap.list(given.object->items, given.object->open);
  if (evaluator.family() == Family::kJavaScript)
    arguments.object->items.insert(arguments.object->items.begin(), Heap::literal("node"));
  return arguments;
}

Outcome global_variables(Evaluator& evaluator, const Call& call) {
  if (!call.args.empty()) return call[0];
  Object* scope = call.model->with == "local" ? evaluator.scope() : module_scope(evaluator);
  if (scope == nullptr) return Value::unknown();
  scope->capture();
  return Value::of(scope);
}

Outcome get_variable(Evaluator& evaluator, const Call& call) {
  const Value value =
      evaluator.host.read_environment(call[0].is_undefined() ? call.keyword("key") : call[0], call.site);
  const Value fallback = call.args.size() > 1 ? call[1] : call.keyword("default");
  return fallback.is_nullish() || (fallback.is_text() && fallback.size == 0) ? value
                                                                             : evaluator.heap.join(value, fallback);
}

Outcome set_variable(Evaluator& evaluator, const Call& call) {
  evaluator.host.write_environment(call[0], call[1], call.site);
  return call[1];
}

Outcome end_process(Evaluator& evaluator, const Call&) {
  evaluator.exit_process();
  return Value();
}

Outcome print_text(Evaluator& evaluator, const Call& call) {
  if (const Value file = call.keyword("file"); file.is_api())
    return evaluator.invoke(file, "write", {.site = call.site, .args = {call[0]}});
  if (evaluator.host.process.main != nullptr && call[0].is_text()) evaluator.host.print(call[0]);
  return Value();
}

// Gives the descriptors of this process to a stream, as before a shell is started on a socket.
Outcome redirect_descriptor(Evaluator& evaluator, const Call& call) {
  evaluator.host.process.input = Value::unknown(
      evaluator.heap.taints.merge(evaluator.heap.deep_taint(call[0]), evaluator.host.process.input.taint));
  return Value();
}

void append_words(Evaluator& evaluator, const Value& given, std::vector<Value>& words) {
  if (given.is_list()) {
    for (const Value& item : given.object->items)
      words.push_back(evaluator.heap.tainted(evaluator.text_of(item), given.taint));
    if (!given.object->extra.is_undefined()) words.push_back(evaluator.text_of(given.object->extra));
  } else if (!given.is_object() && !given.is_undefined()) {
    words.push_back(evaluator.text_of(given));
  }
}

Value start_child(Evaluator& evaluator, const Call& call, const Value& command, const Value& input) {
  Heap& heap = evaluator.heap;
  const auto is_set = [&](std::string_view role) {
    return truth_of(role_of(evaluator, call, role), evaluator.family()) != false;
  };
  const std::string& form = call.model->with;
  const Launch launch{call.site, input, role_of(evaluator, call, "environment"), role_of(evaluator, call, "folder"),
                      is_set("detached")};
  std::vector<Value> words;
  if (form == "node" || form == "pip") words.push_back(Heap::literal(form));
  append_words(evaluator, command, words);
  for (const Value& more : role_values(evaluator, call, "arguments")) append_words(evaluator, more, words);
  if (words.empty()) return Value::unknown();
  // On Windows, and in many wrappers, a lone string is a whole command line.
  const bool is_lone_line = words.size() == 1 && !command.is_list() && words[0].is_text() &&
                            contains(words[0].text(), " ") && hole::find(words[0].text()) != 0;
  if (form != "line" && !is_lone_line && truth_of(role_of(evaluator, call, "shell"), evaluator.family()) != true) {
    return evaluator.host.run_command(words, launch);
  }
  Value line = words[0];
  for (size_t i = 1; i < words.size(); ++i)
    line = append_text(heap, append_text(heap, line, Heap::literal(" ")), words[i]);
  return evaluator.host.run_line(line, launch);
}

Outcome spawn_child(Evaluator& evaluator, const Call& call) {
  Heap& heap = evaluator.heap;
  Value input = role_of(evaluator, call, "input");
  if (input.is_undefined() && heap.taints.has(evaluator.host.process.input.taint, label::kSocket))
    input = evaluator.host.process.input;
  if (!input.is_string() && !input.is_undefined())
    input = heap.deep_taint(input) != 0 ? Value::unknown(heap.deep_taint(input)) : Value();
  if (call.model->with == "feed" && input.is_undefined()) return Value::unknown(heap.deep_taint(call.self));
  const Value commands = role_of(evaluator, call, "command");
  Taint output = 0;
  for (const Value& command : commands.alternatives()) {
    output =
        heap.taints.merge(output, start_child(evaluator, call, heap.tainted(command, commands.taint), input).taint);
  }
  evaluator.note_uncertainty();
  const Value child = result_of(evaluator, call, output);
  remember_role(evaluator, child, "input", Value::null());
  evaluator.run_callbacks(call, Value::unknown(output));
  return child;
}

// No installer asks for these commands.
bool is_maintainers(std::string_view command) {
  constexpr auto kWords = std::to_array<std::string_view>({"upload", "publish", "release", "deploy", "register", "pypi",
                                                           "tag", "test", "clean", "lint", "coverage", "doc"});
  return std::ranges::any_of(kWords, [&](std::string_view word) { return contains(command, word); });
}

// One command runs another that was set aside, once.
Outcome drive_command(Evaluator& evaluator, const Call& call) {
  const Value tool = evaluator.api_at("setuptools");
  Object* waiting = evaluator.state_of(tool)->parent;
  const Property* command =
      waiting != nullptr && call[0].is_known_string() ? waiting->find(evaluator.symbol(call[0].text())) : nullptr;
  if (command == nullptr) return std::nullopt;
  const Value type = command->value;
  remember_role(evaluator, tool, call[0].text(), Value::null());
  evaluator.drive(type, call.site);
  return Value::unknown();
}

// Tells of a function without calling it.
Outcome describe_value(Evaluator& evaluator, const Call& call) {
  evaluator.note_uncertainty();
  return Value::unknown(call[0].taint);
}

// Calls the role "function", as a field's factory is called.
Outcome produce_value(Evaluator& evaluator, const Call& call) {
  const Value factory = role_of(evaluator, call, "function");
  return factory.is_undefined() ? Outcome() : evaluator.call(factory, {.site = call.site});
}

// A build tool runs the classes and functions that it is handed.
Outcome drive_given(Evaluator& evaluator, const Call& call) {
  const bool picks_commands =
      !call.keyword("script_args").is_undefined() ||
      (evaluator.module() != nullptr && contains(evaluator.module()->unit->text(), "sub_commands"));
  for (const Value& given : role_values(evaluator, call, "code")) {
    evaluator.drive(given, call.site);
    for (const Value& choice : given.alternatives()) {
      if (!choice.is_object() || choice.is_callable()) continue;
      const std::vector<Property> commands = choice.object->properties;
      for (const Property& command : commands) {
        if (is_maintainers(*command.key))
          remember_role(evaluator, evaluator.api_at("setuptools"), *command.key, command.value);
      }
      for (const Property& command : commands) {
        if (picks_commands || !is_maintainers(*command.key)) evaluator.drive(command.value, call.site);
      }
      evaluator.drive(choice.object->extra, call.site);
    }
  }
  return Value::unknown();
}

}  // namespace

std::span<const NamedBuiltin> runtime_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {
      {"effect.eval", evaluate_code},
      {"effect.function", make_function_from_text},
      {"import", import_named},
      {"effect.load", load_file},
      {"import.archive", load_archive},
      {"effect.worker", start_worker},
      {"resolve", resolve_name},
      {"property.main", main_module},
      {"property.arguments", program_arguments},
      {"variables", global_variables},
      {"getenv", get_variable},
      {"setenv", set_variable},
      {"exit", end_process},
      {"print", print_text},
      {"dup", redirect_descriptor},
      {"effect.spawn", spawn_child},
      {"drive", drive_given},
      {"drive.command", drive_command},
      {"produce", produce_value},
      {"describe", describe_value},
  };
  return kBuiltins;
}

}  // namespace pkgward
