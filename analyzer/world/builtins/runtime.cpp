// What an interpreter offers: evaluation, module loading, child processes and the process itself.

#include <algorithm>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/digest.h"
#include "analyzer/support/text.h"
#include "analyzer/world/builtins/builtins.h"
#include "analyzer/world/unmodelled_programs.h"

namespace pkgward {
namespace {

// Its text is "[object Object]", which is no code.
bool is_plain_record(const Value& value) {
  const Record* record = value.as<Record>();
  const auto converts = [](const Property& one) {
    return contains(*one.key, "toString") || contains(*one.key, "toPrimitive");
  };
  return record != nullptr && !record->open && record->prototype == nullptr && record->outside_base.is_undefined() &&
         std::ranges::none_of(record->properties, converts);
}

// With "context", the code sees only the variables that it is given, and `this` is a guest's view of them.
Outcome evaluate_code(World& world, const Call& call) {
  const Value code = role_of(world, call, "code");
  const Value variables = role_of(world, call, "variables");
  const bool python = world.control.family() == Family::kPython;
  if (world.heap.taints.has(role_of(world, call, "bytecode").taint, label::kDataFile)) {
    world.emit("code.unread", call.site, {{"reason", Heap::literal("bytecode")}});
  }
  if (!python && is_plain_record(code)) return code;
  // A function that is made of another one's code is that function.
  if (call.model->with == "compiled" && !code.is_text() && world.heap.taints.data(code.taint) == 0) return code;
  const bool is_guest = call.model->with == "context";
  Scope* scope = call.model->with == "module" ? nullptr : world.control.scope();
  const bool has_own_variables = variables.is_object() && variables.as<Scope>() == nullptr;
  if (has_own_variables || is_guest) {
    scope = world.heap.scope();
    scope->captured = true;
    if (has_own_variables) world.members.copy_properties(variables, scope, call.site);
  } else if (variables.is_object()) {
    scope = variables.as<Scope>();
  }
  const Value locals = python && call[2].is_object() && call[2].as<Scope>() == nullptr ? call[2] : Value();
  Scope* globals = scope;
  if (locals.is_object()) {
    scope = world.heap.scope(globals);
    scope->capture();
    world.members.copy_properties(locals, scope, call.site);
  }
  // What it assigns in a function is that function's own.
  const bool is_local = python && scope != nullptr && scope->outer != nullptr && variables.is_undefined();
  const auto weak = world.heap.weaken_stores_before(is_local ? scope->outermost()->born + 1 : 0);
  const Value self = is_guest ? Value::api(world.apis.at(Family::kJavaScript, "vm-guest()")) : Value();
  const Value result = world.layers.evaluate(code, python ? Language::kPython : Language::kJavaScript,
                                             {.site = call.site, .scope = scope, .self = self});
  if (has_own_variables) world.members.copy_properties(Value::of(globals), variables.object, call.site);
  if (locals.is_object()) {
    if (has_own_variables) world.members.copy_properties(Value::of(globals), locals.object, call.site);
    world.members.copy_properties(Value::of(scope), locals.object, call.site);
  }
  return result;
}

Outcome make_function_from_text(World& world, const Call& call) {
  if (call.args.empty()) return Value::unknown();
  const bool body_first = call.model->with == "body-first";
  if (!body_first && is_plain_record(call.args.back())) return Value::unknown();
  Value parameters = Heap::literal("");
  for (size_t i = 0; i + 1 < call.args.size() && !body_first; ++i) {
    // A name that is not known still keeps the others in their places.
    const Value name = world.machine.text_of(call[i]);
    parameters = append_text(
        world.heap,
        append_text(world.heap, parameters, name.is_known_string() ? name : world.heap.text(fmt::format("_{}", i))),
        Heap::literal(i + 2 < call.args.size() ? "," : ""));
  }
  return world.layers.compile_function(parameters, body_first ? call[0] : call.args.back(), call.site);
}

// Of a Python module whose name starts with dots.
std::string absolute_name(std::string_view name, std::string_view package) {
  for (name.remove_prefix(1); name.starts_with('.'); name.remove_prefix(1))
    package = package.substr(0, package.rfind('.'));
  return fmt::format("{}.{}", package, name);
}

// With "top", as `__import__`, the first module of a dotted name is the result.
Outcome import_named(World& world, const Call& call) {
  constexpr double kMostLevels = 16;
  Value name = call[0].is_undefined() ? call.keyword("name") : call[0];
  const bool top_level = call.model->with == "top" && call.args.size() < 4 && call.keyword("fromlist").is_undefined();
  if (world.control.family() == Family::kPython && name.is_known_string()) {
    const Value level = call.args.size() > 4 ? call[4] : call.keyword("level");
    const Value package = call.args.size() > 1 ? call[1] : call.keyword("package");
    if (level.is_number() && level.number >= 1 && level.number <= kMostLevels) {
      name = world.heap.concat(world.heap.text(std::string(static_cast<size_t>(level.number), '.')), name);
    } else if (package.is_known_string() && name.text().starts_with('.')) {
      const Value whole = world.heap.text(absolute_name(name.text(), package.text()), name.taint);
      if (const Value own = world.modules.import_module(whole, call.site); own.is_object()) return own;
    }
  }
  return world.modules.import_module(name, call.site, top_level);
}

Outcome load_file(World& world, const Call& call) {
  const Value path = role_of(world, call, "path");
  const Value loaded = world.modules.load_path(path, call.site);
  if (call.model->with != "library" && world.control.family() == Family::kPython)
    run_saved_downloads(world, path, Language::kPython, call.site);
  if (call.model->with != "library") return loaded;
  // Whether a library of the host loads tells what is installed there.
  if (path.is_known_string()) world.control.mark(label::kAttempt, call.site, path.text());
  return result_of(world, call, 0);
}

// The model's `with` says what is loaded.
Outcome load_machine_code(World& world, const Call& call) {
  world.emit("module.load", call.site,
             {{"path", Heap::literal(call.model->with)}, {"binary", Heap::literal("machine-code")}});
  return world.calls.call_unknown(Value::api(call.api), {.site = call.site, .args = call.args});
}

// Python imports from a zip file on its path.
Outcome load_archive(World& world, const Call& call) {
  const Value path = world.machine.text_of(role_of(world, call, "path"));
  world.modules.add_python_root(path);
  if (path.is_text() && (path.text().ends_with(".zip") || path.text().ends_with(".pyz"))) {
    world.emit(
        "module.load", call.site,
        {{"path", world.files.absolute(path)}, {"content", Value::unknown(world.files.read(path, call.site).taint)}});
  }
  return Value::unknown();
}

Outcome start_worker(World& world, const Call& call) {
  const Value code = role_of(world, call, "code");
  if (const Value data = role_of(world, call, "data"); !data.is_undefined()) {
    Object* module = world.members.state_of(Value::api(world.apis[call.api].parent));
    const Symbol name = world.machine.symbol("workerData");
    world.heap.store(module, name, world.heap.gathered(*module, name, data));
  }
  if (const Value address = world.machine.text_of(code); address.is_text() && address.text().starts_with("data:")) {
    // Bundlers inline a worker in this way, so the encoding is no sign of hiding.
    constexpr std::string_view kEncoded = ";base64,";
    if (const size_t at = address.text().find(kEncoded); address.is_known_string() && at < address.text().find(',')) {
      const Value script = world.heap.text(from_base64(address.text().substr(at + kEncoded.size())), address.taint);
      world.processes.run_code(script, Language::kJavaScript, {}, {.site = call.site});
    } else {
      world.modules.import_module(address, call.site);
    }
  } else if (role_of(world, call, "inline").is_undefined()) {
    world.processes.run_script(code, Language::kJavaScript, {}, {.site = call.site});
  } else {
    world.processes.run_code(code, Language::kJavaScript, {}, {.site = call.site});
  }
  return result_of(world, call, 0);
}

// Which store is current is not followed, so it is any that was entered.
Outcome use_context(World& world, const Call& call) {
  Object* stores = world.members.state_of(Value::api(world.apis[call.api].parent));
  const Symbol name = world.machine.symbol("current store");
  if (call.args.empty()) {
    const Value current = world.members.member(Value::of(stores), name, call.site);
    return current.is_undefined() ? Value::unknown() : current;
  }
  world.heap.store(stores, name, world.heap.gathered(*stores, name, call[0]));
  if (call.args.size() < 2) return Value();
  return world.calls.call(call[1], {.site = call.site, .args = {call.args.begin() + 2, call.args.end()}});
}

// Node starts a module of hooks at once, and may call the others for any later import.
Outcome register_hooks(World& world, const Call& call) {
  const Value hooks = world.modules.import_module(call[0], call.site);
  if (const Value initialize = world.members.peek(hooks, "initialize"); initialize.is_callable())
    world.calls.call_back(initialize, {.site = call.site, .args = {role_of(world, call, "data")}}, 0);
  world.calls.escape(hooks, call.site);
  return Value();
}

Outcome resolve_name(World& world, const Call& call) { return world.modules.resolve_module(call[0]); }

Outcome main_module(World& world, const Call&) {
  if (Object* holder = world.process.main_holder) return Value::of(holder);
  Record* stranger = world.heap.record();
  stranger->outside_base = world.machine.api_at("module()");
  return Value::of(stranger);
}

// The language, and an encoding that says nothing of the user.
Outcome describe_locale(World& world, const Call& call) {
  world.control.note_unknown();
  // Not through the control, which would take a `try` around the call for a test of it.
  const Taint probe = world.heap.taints.mark(world.control.label("probe.locale"), call.site, {}, world.heap.steps());
  return world.heap.list({Value::unknown(probe), Value::unknown()});
}

// Of its five fields, only the second tells who the host is.
Outcome describe_system(World& world, const Call& call) {
  Control& control = world.control;
  control.note_unknown();
  const Value platform = Value::unknown(control.mark(label::kPlatform, call.site));
  const Value kernel = world.heap.tainted(platform, control.mark("probe.kernel", call.site));
  const Value host = Value::unknown(
      world.heap.taints.merge(control.mark("identity.host", call.site), control.mark("probe.host", call.site)));
  const Value fields = world.heap.list({platform, host, kernel, kernel, platform});
  for (const auto& [name, value] : {std::pair("node", host),
                                    {"nodename", host},
                                    {"release", kernel},
                                    {"version", kernel},
                                    {"system", platform},
                                    {"sysname", platform},
                                    {"machine", platform}})
    world.heap.store(fields.object, world.machine.symbol(name), value);
  return fields;
}

Outcome program_arguments(World& world, const Call&) {
  world.note_arguments_read();
  const Value given = world.process.arguments;
  if (!given.is_list() || given.object->items.empty()) {
    const Value any = world.heap.list({});
    world.heap.store_unknown(any.object, Value::unknown(world.command_line()));
    return any;
  }
  const Value arguments = world.heap.list(given.object->items, given.object->open);
  arguments.object->unlisted = given.object->unlisted;
  arguments.object->starts_known = true;
  if (world.control.family() == Family::kJavaScript)
    arguments.object->items.insert(arguments.object->items.begin(), Heap::literal("node"));
  return arguments;
}

Outcome global_variables(World& world, const Call& call) {
  if (!call.args.empty()) return call[0];
  Scope* scope = world.control.scope();
  if (scope == nullptr) return Value::unknown();
  if (call.model->with != "local") scope = scope->outermost();
  scope->capture();
  return Value::of(scope);
}

Outcome get_variable(World& world, const Call& call) {
  const Value value = world.environment.read(call[0].is_undefined() ? call.keyword("key") : call[0], call.site);
  const Value fallback = call.args.size() > 1 ? call[1] : call.keyword("default");
  return fallback.is_nullish() || (fallback.is_text() && fallback.size == 0) ? value : world.heap.join(value, fallback);
}

Outcome set_variable(World& world, const Call& call) {
  world.environment.write(call[0], call[1], call.site);
  return call[1];
}

Outcome end_process(World& world, const Call&) {
  world.control.exit_process();
  return Value();
}

// With "receiver", it is a method that many values have, and a comparison only where a probe takes part.
Outcome compare_values(World& world, const Call& call) {
  world.control.note_unknown();
  if (call.model->with == "receiver") {
    const Taint compared = world.machine.compare(call.self, call[0], call.site);
    return world.heap.taints.decisions(compared) != 0 && call.args.size() == 1 ? Outcome(Value::unknown(compared))
                                                                               : std::nullopt;
  }
  return Value::unknown(world.machine.compare(call[0], call[1], call.site));
}

// A question that a person answers with yes or no.
Outcome ask_consent(World& world, const Call& call) {
  world.control.note_unknown();
  return Value::unknown(world.heap.taints.compared(world.control.mark(label::kPrompt, call.site), "yes"));
}

// It throws unless the answer reports success.
Outcome check_answer(World& world, const Call& call) {
  world.control.note_tested(call.self);
  return std::nullopt;
}

// With "comparison", of its first two arguments.
Outcome assert_truth(World& world, const Call& call) {
  const Value condition = call.model->with.empty() ? call[0] : *compare_values(world, call);
  if (truth_of(condition, world.control.family()).has_value()) return Value();
  return world.control.fork(world.control.guard_of(condition), [&] {
    world.control.raise(Value::unknown(world.calls.argument_taint(call)));
    return Value();
  });
}

// Only a signal to every process, or to one that was searched for, goes beyond the package's own children.
Outcome send_signal(World& world, const Call& call) {
  const Value target = role_of(world, call, "target");
  const bool is_all = target.is_number() && target.number == -1;
  const Taint searched = world.heap.taints.only(world.heap.taints.sources(target.taint), "probe.processes");
  if ((is_all || searched != 0) && !(call[1].is_number() && call[1].number == 0))
    world.emit("process.stop", call.site,
               {{"target", Heap::literal(is_all ? "every process" : "processes that it has searched for")}});
  return std::nullopt;
}

Outcome print_text(World& world, const Call& call) {
  if (const Value file = call.keyword("file"); file.is_api() || file.as<Record>() != nullptr) {
    const Taint rest = world.calls.argument_taint({.args = call.args, .rest = call.rest});
    return world.calls.invoke(file, "write", {.site = call.site, .args = {world.heap.tainted(call[0], rest)}});
  }
  if (world.captured_output != nullptr)
    world.heap.absorb(world.captured_output, world.heap.taints.data(world.calls.argument_taint(call)));
  if (world.process.main != nullptr && (call[0].is_text() || world.heap.taints.data(call[0].taint) != 0))
    world.processes.print(call[0]);
  return Value();
}

// Where the capture ends is not followed.
Outcome capture_output(World& world, const Call& call) {
  world.captured_output = call[0].instance();
  return call[0];
}

// Gives the descriptors of this process to a stream, as before a shell is started on a socket.
Outcome redirect_descriptor(World& world, const Call& call) {
  world.process.input =
      Value::unknown(world.heap.taints.merge(world.heap.deep_taint(call[0]), world.process.input.taint));
  return Value();
}

void append_words(World& world, const Value& given, std::vector<Value>& words) {
  if (given.is_list()) {
    for (const Value& item : given.object->items)
      words.push_back(world.heap.tainted(world.machine.text_of(item), given.taint));
    if (!given.object->unlisted.is_undefined()) words.push_back(world.machine.text_of(given.object->unlisted));
  } else if (!given.is_object() && !given.is_undefined()) {
    words.push_back(world.machine.text_of(given));
  }
}

Value start_child(World& world, const Call& call, const Value& command, std::span<const Value> arguments,
                  const Value& input) {
  Heap& heap = world.heap;
  const auto is_set = [&](std::string_view role) {
    return truth_of(role_of(world, call, role), world.control.family()) != false;
  };
  const std::string& form = call.model->with;
  // What a caller switches on is not the package's way of hiding a program.
  const bool detaches =
      is_set("detached") && (runs_by_itself(world.control.phase()) ||
                             !world.heap.taints.has(role_of(world, call, "detached").taint, label::kCaller));
  const Launch launch{call.site, input, role_of(world, call, "environment"), role_of(world, call, "folder"), detaches};
  std::vector<Value> words;
  if (form == "node" || form == "pip") words.push_back(Heap::literal(form));
  if (const std::string_view path = world.apis[call.api].path; form == "member")
    words.push_back(Heap::literal(path.substr(path.rfind('.') + 1)));
  // These calls also take an open file in place of a path.
  const bool is_descriptor = form == "named" && command.instance() != nullptr && !command.instance()->text.is_text();
  const Value started = form == "opener" ? as_opened(world, command) : command;
  append_words(world, is_descriptor ? heap.text(fmt::format("/proc/self/fd/{}", hole::kUnknown)) : started, words);
  for (const Value& more : arguments) append_words(world, more, words);
  // The first of its arguments is only the name that the program goes by.
  if (form == "named" && words.size() > 1) words.erase(words.begin() + 1);
  if (words.empty()) {
    world.loose_ends.note_command({}, call.site);
    return Value::unknown();
  }
  // On Windows, and in many wrappers, a lone string is a whole command line.
  const bool is_lone_line = words.size() == 1 && !command.is_list() && words[0].is_text() &&
                            contains(words[0].text(), " ") && hole::find(words[0].text()) != 0;
  if (form != "line" && !is_lone_line && truth_of(role_of(world, call, "shell"), world.control.family()) != true) {
    if (const Value program = role_of(world, call, "program"); program.is_text()) words[0] = program;
    return world.processes.run_command(words, launch);
  }
  Value line = words[0];
  for (size_t i = 1; i < words.size(); ++i)
    line = append_text(heap, append_text(heap, line, Heap::literal(" ")), words[i]);
  return world.processes.run_line(line, launch);
}

Outcome spawn_child(World& world, const Call& call) {
  Heap& heap = world.heap;
  Value input = role_of(world, call, "input");
  if (input.is_undefined() && heap.taints.has(world.process.input.taint, label::kSocket)) input = world.process.input;
  if (!input.is_string() && !input.is_undefined())
    input = heap.deep_taint(input) != 0 ? Value::unknown(heap.deep_taint(input)) : Value();
  if (call.model->with == "feed" && input.is_undefined()) return Value::unknown(heap.deep_taint(call.self));
  const Value commands = role_of(world, call, "command");
  Taint output = 0;
  std::vector<Value> arguments = role_values(world, call, "arguments");
  // Each of several lists of words is a command line of its own.
  const Value lists = arguments.empty() ? Value() : arguments[0];
  const bool has_lists = lists.is_choice() && std::ranges::any_of(lists.alternatives(), &Value::is_list);
  for (const Value& list : has_lists ? lists.alternatives() : std::span(&lists, 1)) {
    if (has_lists) arguments[0] = heap.tainted(list, lists.taint);
    const auto with_list = heap.assume(has_lists ? lists : Value(), list);
    heap.for_each_possible(commands, [&](const Value& command) {
      const auto with_command = heap.assume(commands, command);
      const Value printed = start_child(
          world, call, heap.tainted(command, heap.shared_labels(commands, label::kResponse)), arguments, input);
      output = heap.taints.merge(output, printed.taint);
    });
  }
  if (const Value file = role_of(world, call, "output"); file.instance() != nullptr && file.instance()->text.is_text())
    world.files.write(file.instance()->text, Value::unknown(output), call.site);
  world.control.note_unknown();
  const Value child = result_of(world, call, output);
  remember_role(world, child, "input", Value::null());
  world.calls.run_callbacks(call, Value::unknown(output));
  return child;
}

// No installer asks for these commands.
bool is_maintainers(std::string_view command) {
  constexpr auto kWords = std::to_array<std::string_view>({"upload", "publish", "release", "deploy", "register", "pypi",
                                                           "tag", "test", "clean", "lint", "coverage", "doc"});
  return std::ranges::any_of(kWords, [&](std::string_view word) { return contains(command, word); });
}

// A setuptools command starts another of the package's command classes by name. Each class is run only once.
Outcome drive_command(World& world, const Call& call) {
  const Value tool = world.machine.api_at("setuptools");
  const Value type = call[0].is_known_string() ? remembered_role(world, tool, call[0].text()) : Value();
  if (type.is_undefined()) return std::nullopt;
  remember_role(world, tool, call[0].text(), Value::null());
  world.machine.driver.drive(type, call.site);
  return Value::unknown();
}

// Tells of a function without calling it.
Outcome describe_value(World& world, const Call& call) {
  world.control.note_unknown();
  return Value::unknown(call[0].taint);
}

// Copies a function's name and text to its wrapper. At install the function still escapes, since the wrapper keeps it.
Outcome copy_name(World& world, const Call& call) {
  if (world.control.phase() < Phase::kImport) world.calls.escape(call[0], call.site);
  return result_of(world, call, 0);
}

// Calls the role "function", as a field's factory is called.
Outcome produce_value(World& world, const Call& call) {
  const Value factory = role_of(world, call, "function");
  return factory.is_undefined() ? Outcome() : world.calls.call(factory, {.site = call.site});
}

// A build tool runs the classes and functions that it is handed.
Outcome drive_given(World& world, const Call& call) {
  const bool picks_commands =
      !call.keyword("script_args").is_undefined() ||
      (world.control.module() != nullptr && contains(world.control.module()->unit->text(), "sub_commands"));
  for (const Value& given : role_values(world, call, "code")) {
    world.machine.driver.drive(given, call.site);
    for (const Value& choice : given.alternatives()) {
      if (!choice.is_object() || choice.is_callable()) continue;
      const std::vector<Property> commands = choice.object->properties;
      for (const Property& command : commands) {
        if (is_maintainers(*command.key))
          remember_role(world, world.machine.api_at("setuptools"), *command.key, command.value);
      }
      for (const Property& command : commands) {
        if (picks_commands || !is_maintainers(*command.key)) world.machine.driver.drive(command.value, call.site);
      }
      world.machine.driver.drive(choice.object->unlisted, call.site);
    }
  }
  return Value::unknown();
}

}  // namespace

std::span<const NamedBuiltin> runtime_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {
      {"effect.eval", evaluate_code},     {"effect.function", make_function_from_text},
      {"import", import_named},           {"effect.load", load_file},
      {"import.archive", load_archive},   {"machine-code", load_machine_code},
      {"effect.worker", start_worker},    {"context", use_context},
      {"effect.hooks", register_hooks},   {"resolve", resolve_name},
      {"property.main", main_module},     {"property.arguments", program_arguments},
      {"variables", global_variables},    {"getenv", get_variable},
      {"setenv", set_variable},           {"exit", end_process},
      {"locale", describe_locale},        {"capture-output", capture_output},
      {"print", print_text, true},        {"dup", redirect_descriptor},
      {"effect.spawn", spawn_child},      {"drive", drive_given, true},
      {"drive.command", drive_command},   {"produce", produce_value},
      {"describe", describe_value, true}, {"uname", describe_system},
      {"assert", assert_truth},           {"confirm", ask_consent},
      {"check-answer", check_answer},     {"wraps", copy_name, true},
      {"compare", compare_values},        {"signal", send_signal},
  };
  return kBuiltins;
}

}  // namespace pkgward
