#include <re2/re2.h>

#include <algorithm>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"
#include "analyzer/world/model_call.h"
#include "analyzer/world/unmodelled_programs.h"
#include "analyzer/world/world.h"

namespace pkgward {
namespace {

bool has_nul(std::string_view bytes) { return bytes.find('\0') != std::string_view::npos; }

// "/usr/bin/Python3.11.exe" is "python3.11", and failing that "python".
uint32_t command_node(ApiTree& apis, std::string_view program) {
  std::string name = lowercase(basename_of(replace_all(program.substr(0, 256), "\\", "/")));
  if (name.ends_with(".exe") || name.ends_with(".cmd")) name.resize(name.size() - 4);
  const uint32_t exact = apis.at(Family::kShell, name);
  if (apis[exact].model != nullptr) return exact;
  return apis.at(Family::kShell, name.substr(0, name.find_last_not_of("0123456789.") + 1));
}

// Options become keywords, so that one selector reads both a command line and a call.
void parse_options(World& world, const ApiModel& model, std::span<const Value> words, Call& call) {
  const auto takes_value = [&](std::string_view name) { return std::ranges::count(model.valued, name) != 0; };
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i].is_text() ? words[i].text() : "";
    if (word.size() < 2 || word[0] != '-') {
      call.args.push_back(words[i]);
      continue;
    }
    const auto add = [&](std::string_view name, std::string_view attached) {
      Value value = Value::boolean(true);
      if (!attached.empty()) value = Heap::literal(attached, words[i].taint);
      if (attached.empty() && takes_value(name) && i + 1 < words.size()) value = words[++i];
      call.keywords.emplace_back(world.machine.symbol(name), value);
    };
    if (word[1] == '-') {
      const size_t equals = std::min(word.find('='), word.size());
      add(word.substr(2, equals - 2), word.substr(std::min(equals + 1, word.size())));
    } else if (const std::string whole = lowercase(word.substr(1)); whole.size() > 1 && takes_value(whole)) {
      add(whole, "");
    } else {
      for (size_t at = 1; at < word.size(); ++at) {
        const bool is_last = takes_value(word.substr(at, 1));
        add(word.substr(at, 1), is_last ? word.substr(at + 1) : "");
        if (is_last) break;
      }
    }
  }
}

// It tells no more of the host than its input or the package's own files do.
bool is_filter(World& world, const Value& line, std::span<const Value> arguments) {
  if (!line.is_known_string() || !world.machine.fits("filter", line.text()) ||
      world.machine.fits("filter-with-source", line.text()))
    return false;
  return std::ranges::none_of(arguments, [&](const Value& word) {
    return world.machine.fits("file-operand", known_text(word)) &&
           world.files.own_file(world.files.absolute(word).text()) == nullptr;
  });
}

}  // namespace

Processes::Processes(World& world) : world_(world), heap_(world.heap) {}

void Processes::print(const Value& text) {
  if (!text.is_undefined())
    world_.process.output = append_text(heap_, world_.process.output, world_.machine.text_of(text));
}

Value Processes::in_child(std::span<const Value> arguments, const Launch& launch, FunctionRef<void()> body) {
  if (process_depth_ >= heap_.precision.process_depth) {
    world_.emit("code.unread", launch.site, {{"reason", Heap::literal("call-depth")}});
    return Value::unknown();
  }
  Process child{.folder = launch.folder.is_nullish() ? world_.process.folder
                                                     : world_.files.absolute(launch.folder).alternatives()[0],
                .arguments = heap_.list({arguments.begin(), arguments.end()}),
                .input = launch.input,
                .variables = heap_.scope(world_.process.variables),
                .detached = world_.process.detached || launch.detached};
  child.variables->captured = true;
  if (launch.environment.is_object()) {
    for (const Property& variable : launch.environment.object->properties) {
      heap_.store(child.variables, variable.key, variable.value);
      world_.mentions.note_handed(variable.value, launch.site);
    }
  }
  const Restore depth(process_depth_, process_depth_ + 1);
  const Restore parent(world_.process, child);
  const auto unassuming = heap_.assume_nothing();
  world_.control.isolate(body);
  for (const auto& [line, site] : std::exchange(world_.process.traps, {})) run_line(line, {.site = site});
  return world_.process.output;
}

void Processes::run_main(Module& module, Site site) {
  // A program that starts itself again as it was started, as `configure` does in a better shell, does nothing new.
  std::pair<const Module*, std::string> run(&module, "");
  for (const Value& word : world_.process.arguments.object->items)
    run.second += join(texts_of(heap_, word, module.family), "|") + " ";
  if (std::ranges::count(running_, run) > 1) return;
  if (++module.runs_as_program > heap_.precision.program_runs) {
    world_.emit("code.unread", site, {{"reason", Heap::literal("program-runs")}});
    return;
  }
  std::vector running = running_;
  running.push_back(std::move(run));
  const Restore restarts(running_, std::move(running));
  world_.process.main = &module;
  // The file may be imported too, and then it is another instance.
  const Restore holder(module.holder, module.holder);
  Scope* scope = world_.modules.open_scope(module, true);
  world_.process.main_holder = module.holder;
  if (module.family == Family::kShell) {
    bind_words(heap_, *scope, std::span(world_.process.arguments.object->items).subspan(1));
    world_.process.variables = scope;
  }
  world_.process.main_scope = scope;
  world_.machine.walker.run_top_level(module, scope, {site, "runs " + module.file->path});
}

Value Processes::run_script(const Value& path, Language language, std::span<const Value> arguments,
                            const Launch& launch) {
  std::vector<Value> all = {path};
  all.insert(all.end(), arguments.begin(), arguments.end());
  return in_child(all, launch, [&] {
    run_saved_downloads(world_, path, language, launch.site);
    const Value paths = world_.files.absolute(path);
    for (const Value& choice : paths.alternatives()) {
      const File* file = world_.files.own_file(choice.text());
      if (file == nullptr && language == Language::kJavaScript && choice.text().starts_with(hole::kPackage)) {
        const std::vector<const File*> found = world_.modules.resolve_files(choice.text());
        if (!found.empty()) file = found[0];
      }
      const bool is_setting = world_.files.is_unwritten_setting(heap_.tainted(choice, paths.taint));
      if (const Value* content = is_setting ? nullptr : world_.files.written(choice.text())) {
        world_.layers.evaluate(Value(*content), language, {.site = launch.site, .path = choice});
      } else if (file == nullptr) {
        world_.mentions.note_handed(choice, launch.site);
        world_.emit("module.load", launch.site,
                    {{"path", heap_.tainted(choice, paths.taint)}, {"binary", Heap::literal("absent")}});
      }
      if (file != nullptr) run_main(world_.modules.module_of(*file, language), launch.site);
    }
  });
}

// A probe that picks what runs decides the effect, as a branch would. Text that it only adds a piece to has lost it.
Restore<Taint> Processes::picked_by_probe(const Value& command) {
  const bool is_spelled = std::ranges::any_of(command.alternatives(), &Value::is_known_string);
  Taint& guard = world_.control.frame().branch;
  return {guard, heap_.taints.merge(guard, is_spelled ? heap_.taints.decisions(command.taint) : 0)};
}

void Processes::run_lost_lines(const Value& command, const Launch& launch) {
  world_.loose_ends.note_command(command, launch.site);
  const Taint lines = heap_.taints.only(command.taint, label::kRemoteLine);
  if (lines == 0) return;
  const Value texts = world_.machine.text_of(command);
  const auto is_lost = [](const Value& text) { return trim(text.text()).starts_with(hole::kUnknown); };
  if (std::ranges::none_of(texts.alternatives(), is_lost)) return;
  const auto guess = world_.control.guessing();
  for (const Mark& line : heap_.taints.marks(lines)) run_line(heap_.text(line.detail), launch);
}

Value Processes::run_code(const Value& code, Language language, std::span<const Value> arguments,
                          const Launch& launch) {
  if (family_of(language) == Family::kShell) run_lost_lines(code, launch);
  const auto picked = picked_by_probe(code);
  return in_child(arguments, launch, [&] {
    // A shell's variables are its environment, which its children read.
    Scope* scope = family_of(language) == Family::kShell ? world_.process.variables : nullptr;
    if (scope != nullptr && !arguments.empty()) bind_words(heap_, *scope, arguments.subspan(1));
    world_.layers.evaluate(code, language, {.site = launch.site, .scope = scope});
  });
}

Value Processes::run_line(const Value& line, const Launch& launch, Language language) {
  // No POSIX shell takes an `if` without a `then`.
  static const RE2 cmd_condition("(?i)^@?if (not )?(exist|defined) ", RE2::Latin1);
  if (language == Language::kShell && line.is_text() && RE2::PartialMatch(line.text(), cmd_condition) &&
      !contains(line.text(), "then"))
    language = Language::kCmd;
  // The same call starts cmd on Windows, so a line with its folders, paths or `start` is read both ways.
  static const RE2 windows_spelling(
      R"((?i)%(TE?MP|(LOCAL)?APPDATA|USERPROFILE|PROGRAMDATA|PUBLIC)%|^(start |"?(\xEF\xB7.|[a-z]:|\.)[^ ]*\\))"
      R"(|\\[\w.-]+\.(exe|bat|cmd|ps1|vbs|msi|scr|pyw?|js)\b)",
      RE2::Latin1);
  const bool suits_cmd = language == Language::kShell && std::ranges::any_of(line.alternatives(), [](const Value& one) {
                           return one.is_text() && RE2::PartialMatch(one.text(), windows_spelling);
                         });
  const Value output = run_code(line, language, {}, launch);
  return suits_cmd ? heap_.join(output, run_code(line, Language::kCmd, {}, launch)) : output;
}

Value Processes::run_command(const std::vector<Value>& words, const Launch& launch) {
  if (words.empty()) return {};
  // As in `win32 ? "/c" : "-c"`: each option makes a command of its own.
  const auto is_option = [](const Value& word) {
    return word.is_known_string() && word.size == 2 && contains("-/", word.text().substr(0, 1));
  };
  if (words.size() > 2 && words[1].is_choice() && std::ranges::all_of(words[1].alternatives(), is_option) &&
      !is_trying_options_) {
    const Restore once(is_trying_options_, true);
    Value output;
    for (std::vector<Value> command = words; const Value& option : words[1].alternatives()) {
      const auto assumed = heap_.assume(words[1], option);
      command[1] = option;
      output = heap_.join(output, run_command(command, launch));
    }
    return output;
  }
  const Value programs = world_.machine.text_of(words[0]);
  if (world_.control.family() != Family::kShell) run_lost_lines(programs, launch);
  const auto picked = picked_by_probe(programs);
  Launch placed = launch;
  std::optional<Restore<Value>> folder;
  if (!launch.folder.is_nullish())
    folder.emplace(world_.process.folder, world_.files.absolute(std::exchange(placed.folder, {})).alternatives()[0]);
  Value output;
  for (const Value& program : programs.alternatives()) {
    const auto assumed = heap_.assume(programs, program);
    const Value one =
        run_program(heap_.tainted(program, heap_.shared_labels(programs, label::kResponse)), words, placed);
    heap_.gather(output, one);
  }
  return output;
}

Value Processes::run_program(const Value& program, const std::vector<Value>& words, const Launch& launch) {
  const Site site = launch.site;
  const std::span<const Value> arguments = std::span(words).subspan(1);
  const bool is_path = contains(program.text(), "/") || contains(program.text(), "\\") || hole::is_in(program.text());
  const Value path = world_.files.absolute(program);
  // Windows looks for a program in the working folder too.
  const File* file = is_path || contains(program.text(), ".") ? world_.files.own_file(path.text()) : nullptr;
  uint32_t id = command_node(world_.apis, program.text());
  const Value* kept = world_.files.written(path.text());
  // A file of unknown name that was saved in the working folder.
  if (kept == nullptr && program.text().starts_with("./") && program.text().substr(2).starts_with(hole::kUnknown))
    kept = world_.files.written(program.text().substr(2));
  const Value content = kept != nullptr && (is_path || contains(program.text(), ".")) ? *kept
                        : !is_path && !world_.apis[id].known ? world_.files.download_named(program.text())
                                                             : Value();
  // PowerShell's methods start no process.
  if (!is_path && file == nullptr && content.is_undefined() && program.text().starts_with('.') &&
      world_.apis[id].model == nullptr)
    id = world_.apis.at(Family::kShell, "any-method");
  // A subcommand may have a model of its own.
  if (world_.apis[id].known && world_.apis[id].model == nullptr && !arguments.empty() && arguments[0].is_known_string())
    id = world_.apis.member(id, world_.machine.symbol(arguments[0].text()));
  const ApiModel* model = file == nullptr && content.is_undefined() ? world_.apis[id].model : nullptr;
  if (model == nullptr && !is_path && file == nullptr) file = world_.resolver.command(program.text());
  const auto language = file != nullptr ? language_of(*file) : std::nullopt;
  const bool is_script = language || (file != nullptr && file->held() && !has_nul(file->content));

  Value line = program;
  for (const Value& word : arguments)
    line = append_text(heap_, append_text(heap_, line, Heap::literal(" ")), world_.machine.text_of(word));
  Taint labels = 0;
  if (model == nullptr || !model->builtin) {
    for (const Value& text : line.alternatives())
      labels = heap_.taints.merge(labels, world_.name_labels(Channel::kCommand, text.text(), site));
    world_.mentions.note_command(line.alternatives()[0].text(), site);
    world_.emit("process.run", site,
                {{"command", line},
                 {"program", is_path ? path : program},
                 {"content", content},
                 {"input", launch.input},
                 {"output", Value::unknown(labels)},
                 {"environment", Value::unknown(heap_.deep_taint(launch.environment))},
                 {"mode", Heap::literal(launch.detached || world_.process.detached ? "detached" : "attached")},
                 {"binary", file != nullptr && !is_script ? Heap::literal("machine-code") : Value()}});
  }
  if (is_script) return run_script(world_.files.path_of(*file), language.value_or(Language::kShell), arguments, launch);
  if (content.is_known_string() && !has_nul(content.text())) {
    const File written_file{std::string(path.text()), std::string(content.text()), content.size};
    return run_script(path, language_of(written_file).value_or(Language::kShell), arguments, launch);
  }
  const bool asks_version =
      arguments.size() == 1 && (known_text(arguments[0]) == "--version" || known_text(arguments[0]) == "-version");
  if (model != nullptr && (model->fact.empty() || !asks_version)) {
    Call call{.site = site, .self = heap_.list(words), .model = model, .api = id, .launch = &launch};
    parse_options(world_, *model, arguments, call);
    return heap_.tainted(call_model(world_, Value::api(id), call), labels);
  }
  for (const Value& word : arguments) world_.mentions.note_handed(word, site);
  const bool filters = is_filter(world_, line, arguments);
  // Any command may print what it is given, the files that it is pointed at included.
  if (labels == 0 && program.is_known_string() && file == nullptr && !filters)
    labels = world_.control.mark(label::kHostOutput, site, line.alternatives()[0].text());
  Taint taint =
      heap_.taints.merge(heap_.taints.merge(labels, heap_.taints.possible(line.taint)), heap_.deep_taint(launch.input));
  for (const Value& word : arguments) {
    if (!word.is_text() || word.text().starts_with('-') || contains(word.text(), "://")) continue;
    const Value named = world_.files.absolute(word);
    if (world_.name_labels(Channel::kPath, named.text(), site) != 0 || world_.files.written(named.text()) != nullptr ||
        (filters && world_.files.own_file(named.text()) != nullptr)) {
      taint = heap_.taints.merge(taint, world_.files.read(named, site).taint);
    }
  }
  return Value::unknown(heap_.taints.merge(taint, guess_at_program(world_, program, arguments, launch)));
}

Value Processes::run_entry(const EntryPoint& entry, bool is_command) {
  const Site site{world_.modules.source_of(entry.declared.file), entry.declared.offset};
  const bool installs = entry.phase == Phase::kInstall;
  const Value folder =
      heap_.text(installs ? std::string(hole::kPackage) + "/" + entry.folder : std::string(hole::kProject));
  if (entry.kind == EntryPoint::Kind::kCode)
    return run_line(heap_.text(entry.target), {.site = site, .folder = folder}, entry.language);
  const File* file = world_.package.find(entry.target);
  if (file == nullptr) return {};

  // An installer passes one of a few known commands to setup.py; a user may pass anything to a program.
  Value argument = Value::unknown(is_command ? world_.control.mark(label::kCommandLine, {}) : 0);
  if (installs && entry.language == Language::kPython) {
    argument = Heap::literal("bdist_wheel");
    for (const std::string_view command : {"egg_info", "dist_info", "install", "develop", "build", "build_ext"}) {
      argument = heap_.join(argument, Heap::literal(command));
    }
  }
  return in_child(std::vector{world_.files.path_of(*file), argument},
                  {.site = site, .input = Value::unknown(), .folder = folder}, [&] {
                    world_.process.arguments.object->open = argument.is_unknown();
                    if (argument.is_unknown()) world_.process.arguments.object->unlisted = argument;
                    world_.process.is_command = is_command;
                    Value module;
                    if (entry.kind == EntryPoint::Kind::kModule) {
                      module = world_.modules.import_file(*file, entry.language, site);
                    } else if (has_nul(std::string_view(file->content).substr(0, 64))) {
                      world_.emit("module.load", site,
                                  {{"path", world_.files.path_of(*file)}, {"binary", Heap::literal("machine-code")}});
                    } else {
                      run_main(world_.modules.module_of(*file, entry.language), site);
                      if (world_.process.main_scope != nullptr) module = Value::of(world_.process.main_scope);
                    }
                    for (const std::string& name : entry.calls) world_.machine.driver.drive_named(module, name, site);
                  });
}

}  // namespace pkgward
