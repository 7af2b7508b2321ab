// Commands whose effect depends on their words. The receiver of the call is the list of all of them, and the result
// is what they print.

#include <re2/re2.h>

#include <algorithm>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/digest.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"
#include "analyzer/value/format.h"
#include "analyzer/world/builtins/command_words.h"
#include "analyzer/world/unmodelled_programs.h"

namespace pkgward {
namespace {

Value spaced(Heap& heap, std::span<const Value> words) {
  Value line = Heap::literal("");
  for (const Value& word : words)
    line = append_text(heap, &word == words.data() ? line : append_text(heap, line, Heap::literal(" ")), word);
  return line;
}

// Puts the item wherever a word has the mark, as `find -exec` and `xargs -I` do.
std::vector<Value> filled_in(Heap& heap, std::span<const Value> words, std::string_view mark, const Value& item) {
  std::vector<Value> filled(words.begin(), words.end());
  for (Value& word : filled) {
    const std::string_view text = word_text(word);
    const size_t at = text.find(mark);
    if (at == std::string_view::npos) continue;
    word = append_text(heap, append_text(heap, Heap::literal(text.substr(0, at), word.taint), item),
                       Heap::literal(text.substr(at + mark.size())));
  }
  return filled;
}

// How many leading words are options, with their values.
size_t options_end(const Call& call, std::span<const Value> words) {
  const auto takes_value = [&](std::string_view name) { return std::ranges::count(call.model->valued, name) != 0; };
  size_t next = 0;
  while (next < words.size() && word_text(words[next]).starts_with('-') && word_text(words[next]) != "-") {
    const std::string_view option = word_text(words[next++]);
    const std::string_view name = option.substr(std::min(option.find_first_not_of('-'), option.size()));
    // In a cluster such as `-euo`, the first letter that takes a value gets the rest, or else the next word.
    const auto* letter = std::ranges::find_if(name, [&](const char& c) { return takes_value({&c, 1}); });
    const bool ends_cluster = !option.starts_with("--") && letter != name.end() && letter + 1 == name.end();
    if (takes_value(name) || ends_cluster) ++next;
  }
  return std::min(next, words.size());
}

// `printf` and `echo -e` read backslashes.
Value unescaped(World& world, const Value& word, Site site) {
  if (!word.is_text()) return word;
  const auto spelled = contains(word.text(), "\\x") && word.is_known_string()
                           ? decode_as("unicode_escape", word.text(), kMostDecodedBytes)
                           : std::nullopt;
  if (!spelled) return world.heap.text(replace_all(replace_all(word.text(), "\\n", "\n"), "\\t", "\t"), word.taint);
  const bool is_plain = std::ranges::all_of(*spelled, [](char c) { return c >= ' ' || c == '\n'; });
  return world.heap.text(
      *spelled, world.heap.taints.merge(word.taint, is_plain ? world.control.mark("concealed.escapes", site) : 0));
}

Outcome echo_words(World& world, const Call& call) {
  std::span<const Value> words = words_of(call);
  const bool stores = call.model->with == "format" && words.size() > 2 && word_text(words[0]) == "-v";
  const std::string_view variable = stores ? known_text(words[1]) : "";
  if (stores) words = words.subspan(2);
  if (call.model->with == "format" && !words.empty() && words[0].is_text()) {
    const Value format = unescaped(world, words[0], call.site);
    // The format is used again until no word is left.
    const size_t fields = percent_fields(format.text());
    const Value plain = world.heap.text(replace_all(replace_all(format.text(), "%q", "%s"), "%b", "%s"), format.taint);
    Value printed = Heap::literal("");
    for (size_t next = 1; next == 1 || (fields > 0 && next < words.size()); next += std::max<size_t>(fields, 1)) {
      world.heap.step(1 + plain.size / 64);
      const auto some = words.subspan(next, std::min(fields, words.size() - next));
      printed = append_text(world.heap, printed,
                            percent_format(world.heap, plain, world.heap.list({some.begin(), some.end()})));
    }
    if (!stores || world.control.scope() == nullptr) return printed;
    world.heap.store(world.control.scope(), world.machine.symbol(variable), printed);
    return Value();
  }
  const bool has_flag = !words.empty() && word_text(words[0]).size() <= 3 && word_text(words[0]).starts_with('-');
  const Value line = spaced(world.heap, words.subspan(has_flag ? 1 : 0));
  return append_text(world.heap, call.keyword("e").is_undefined() ? line : unescaped(world, line, call.site),
                     Heap::literal(call.keyword("n").is_undefined() ? "\n" : ""));
}

Outcome concatenate_files(World& world, const Call& call) {
  return files_or_input(world, call, role_values(world, call, "path"));
}

Outcome tee_input(World& world, const Call& call) {
  const Value content = role_of(world, call, "content").is_undefined() ? files_or_input(world, call, {})
                                                                       : role_of(world, call, "content");
  for (const Value& path : role_values(world, call, "path")) world.files.write(path, content, call.site);
  return content;
}

Outcome copy_blocks(World& world, const Call& call) {
  const auto named = [&](std::string_view name) {
    std::vector<Value> paths;
    for (const Value& word : call.args) {
      if (word_text(word).starts_with(name))
        paths.push_back(Heap::literal(word.text().substr(name.size()), word.taint));
    }
    return paths;
  };
  const Value content = files_or_input(world, call, named("if="));
  const std::vector<Value> targets = named("of=");
  for (const Value& path : targets) world.files.write(path, content, call.site);
  return targets.empty() ? content : Value();
}

Value filtered(World& world, const Call& call, const Value& data, bool decodes) {
  if (!decodes || !data.is_known_string()) return Value::unknown(data.taint);
  const Taint taint =
      world.heap.taints.merge(data.taint, world.name_labels(Channel::kEncoding, call.model->with, call.site));
  const auto decoded = decode_as(call.model->with, data.text(), kMostDecodedBytes);
  return decoded ? world.heap.text(*decoded, taint) : Value::unknown(taint);
}

// Decodes when the role "decode" selects something, or when the model has no such role. A model with the role
// "printed" works in place unless that selects something.
Outcome filter_codec(World& world, const Call& call) {
  const auto has_role = [&](std::string_view name) {
    return std::ranges::count(call.model->roles, name, &RoleModel::name) != 0;
  };
  const Value given = role_of(world, call, "data");
  const std::vector<Value> paths = role_values(world, call, "path");
  const bool decodes = !has_role("decode") || !role_of(world, call, "decode").is_undefined();
  const Value result =
      filtered(world, call, given.is_undefined() ? files_or_input(world, call, paths) : given, decodes);
  if (const Value target = role_of(world, call, "target"); target.is_text())
    world.files.write(target, result, call.site);
  if (!has_role("printed") || !role_of(world, call, "printed").is_undefined()) return result;
  for (const Value& path : paths) {
    std::string_view name = word_text(path);
    if (decodes) name.remove_suffix(extension_of(name).size());
    const std::string_view ending = decodes ? "" : call.model->with == "gzip" ? ".gz" : ".xz";
    world.files.write(world.heap.text(fmt::format("{}{}", name, ending), path.taint), result, call.site);
  }
  return result;
}

Outcome search_text(World& world, const Call& call) {
  const Value pattern = role_of(world, call, "pattern");
  if (pattern.is_undefined()) return std::nullopt;
  const Value text = files_or_input(world, call, role_values(world, call, "path"));
  return Value::unknown(world.heap.taints.merge(world.machine.compare(text, pattern, call.site), text.taint));
}

Outcome test_words(World& world, const Call& call) {
  const std::span<const Value> words = words_of(call);
  if (words.size() >= 3) return Value::unknown(world.machine.compare(words[0], words[2], call.site));
  if (words.size() == 2 && word_text(words[0]) != "-z" && word_text(words[0]) != "-n")
    return world.files.test(words[1], call.site);
  return Value::unknown(world.heap.taints.controls(world.heap.deep_taint(call.self)));
}

Outcome give_status(World&, const Call& call) { return Value::boolean(call.model->with == "true"); }

// `sudo`, `env`, `nohup` and their like run the rest of their words. With "input", so does `xargs`, with its input
// added.
Outcome run_rest(World& world, const Call& call) {
  std::span<const Value> words = words_of(call);
  words = words.subspan(options_end(call, words));
  Launch launch = *call.launch;
  const bool opens = call.model->with == "opener";
  const bool detaches = opens || call.model->with == "detached";
  launch.detached = launch.detached || detaches;
  if (call.model->with == "second" && !words.empty()) words = words.subspan(1);
  const bool is_library = call.model->with == "library";
  const auto is_setting = [&](std::string_view word) {
    const bool is_windows_option = word.empty() || (word[0] == '/' && word.size() <= 5 && word.rfind('/') == 0);
    return contains(word, "=") || ((detaches || is_library) && is_windows_option);
  };
  while (!words.empty() && is_setting(word_text(words[0]))) words = words.subspan(1);
  if (words.empty() && call.model->with == "or-shell" && !launch.input.is_undefined())
    return world.processes.run_command({Heap::literal("sh")}, launch);
  if (words.empty())
    return call.model->with == "environment" ? Value::unknown(world.control.mark(label::kEnvironment, call.site))
                                             : Value();
  // `open -a` names the application first, which then runs the file.
  if (opens && words.size() == 2 && !call.keyword("a").is_undefined()) world.processes.run_command({words[1]}, launch);
  std::vector<Value> command(words.begin(), words.end());
  if (opens && !runs_by_itself(world.control.phase())) {
    if (command.size() == 1 && world.machine.fits("media-file", word_text(command[0]))) return Value();
    command[0] = as_opened(world, command[0]);
  }
  // rundll32 takes the function's name after a comma.
  if (const std::string_view file = word_text(command[0]); is_library && contains(file, ","))
    command[0] = world.heap.text(file.substr(0, file.find(',')), command[0].taint);
  if (call.model->with == "input") {
    const Value item = any_line(world.heap, world.machine.text_of(std::exchange(launch.input, {})));
    if (const Value mark = call.keyword("I"); mark.is_known_string()) {
      command = filled_in(world.heap, words, mark.text(), item);
    } else {
      command.push_back(item);
    }
  }
  return world.processes.run_command(command, launch);
}

// `eval` and `source` run in the shell itself.
Outcome evaluate_words(World& world, const Call& call) {
  const bool is_file = call.model->with == "file";
  if (is_file) run_saved_downloads(world, call[0], Language::kShell, call.site);
  const Value words = words_of(call).empty() ? files_or_input(world, call, {}) : spaced(world.heap, words_of(call));
  const Language language = parse_term<Language>(call.model->with).value_or(Language::kShell);
  world.layers.evaluate(is_file ? world.files.read(call[0], call.site) : words, language,
                        {.site = call.site, .scope = world.control.scope(), .path = is_file ? call[0] : Value()});
  return Value::unknown();
}

// `node -p` prints the value of its code, which is followed if that is one expression.
Value printing(Heap& heap, const Value& code) {
  static const RE2 statement(
      R"([;\n]|^\s*(\{|(if|for|while|do|switch|try|throw|const|let|var|class|function|import)\b))", RE2::Latin1);
  if (!code.is_text() || code.text() == hole::kUnknown || RE2::PartialMatch(code.text(), statement)) return code;
  return heap.concat(heap.concat(Heap::literal("console.log("), code), Heap::literal("\n)"));
}

// The model's `with` is the language. Its program is the role "code", a module, a file, or else the input.
void run_scripts_named(World& world, const Value& name, Launch launch) {
  const Value folder = world.files.absolute(Heap::literal("."));
  if (!folder.is_text() || !folder.text().starts_with(hole::kPackage)) return;
  const std::string_view inside = folder.text().substr(std::min<size_t>(hole::kSize + 1, folder.size));
  for (const EntryPoint& script : world.resolver.npm_script(inside, known_text(name))) {
    launch.site = {world.modules.source_of(script.declared.file), script.declared.offset};
    world.processes.run_line(world.heap.text(script.target), launch);
  }
}

Outcome interpret(World& world, const Call& call) {
  const Launch& launch = *call.launch;
  const auto language = parse_term<Language>(call.model->with);
  const std::span<const Value> words = words_of(call);
  const size_t first = options_end(call, words);
  // Options after the script's name are the script's own.
  Call own{.site = call.site, .model = call.model, .api = call.api};
  for (const auto& keyword : call.keywords) {
    const auto names_it = [&](const Value& word) {
      return word_text(word).starts_with('-') && contains(lowercase(word_text(word)), lowercase(*keyword.first));
    };
    if (std::ranges::any_of(words.first(first), names_it)) own.keywords.push_back(keyword);
  }
  Value code = role_of(world, own, "code");
  if (code.kind == Value::Kind::kBool) code = first < words.size() ? words[first] : Value();
  if (!language) {
    const Value program = code.is_undefined() && call.args.empty() ? launch.input
                          : code.is_undefined()                    ? world.files.read(call[0], call.site)
                                                                   : code;
    for (const Value& path : role_of(world, own, "in-place").is_undefined() ? std::span<const Value>() : call.args)
      world.emit("file.write", call.site, {{"path", world.files.absolute(path)}, {"content", program}});
    if (!program.is_undefined())
      world.emit("code.eval", call.site, {{"language", call.self.object->items[0]}, {"code", program}});
    return Value::unknown(
        world.heap.taints.merge(program.taint, run_lines_within(world, std::span(&program, 1), launch)));
  }
  for (const Value& module : role_values(world, own, "preload"))
    word_text(module).starts_with("data:") ? world.modules.import_module(module, call.site, false)
                                           : world.processes.run_script(module, *language, {}, launch);
  if (const Value script = role_of(world, own, "script"); script.is_text()) {
    run_scripts_named(world, script, launch);
    return Value::unknown();
  }
  if (const Value module = role_of(world, own, "module"); module.is_text()) {
    const std::string stem = replace_all(module.text(), ".", "/");
    for (const std::string& path : {stem + ".py", stem + "/__main__.py"}) {
      const Value place = world.files.absolute(Heap::literal(path));
      if (world.files.own_file(place.text()) != nullptr || world.files.has_written(place.text()))
        return world.processes.run_script(world.heap.text(path), *language, call.args, launch);
    }
    world.mentions.note_handed(call);
    return Value::unknown();
  }
  if (!role_of(world, own, "printed").is_undefined()) code = printing(world.heap, code);
  if (!code.is_undefined())
    return world.processes.run_code(code, *language, words.subspan(std::min(first + 1, words.size())), launch);
  if (first < words.size() && !Files::names_input(word_text(words[first])) && own.keyword("s").is_undefined()) {
    return world.processes.run_script(words[first], *language, words.subspan(first + 1), launch);
  }
  if (own.keywords.size() == (own.keyword("s").is_undefined() && own.keyword("i").is_undefined() ? 0 : 1))
    world.loose_ends.note_code(launch.input, call.site);
  if (launch.input.is_undefined()) return Value::unknown();
  return world.processes.run_code(launch.input, *language, {}, {.site = launch.site, .detached = launch.detached});
}

// cmd splits its command line itself, so one word may hold several switches and the command.
Value without_switches(Heap& heap, const Value& lines) {
  static const RE2 switches(R"((?:/\w(?::\w+)? +)+)", RE2::Latin1);
  Heap::Gathering commands(heap);
  for (const Value& line : lines.alternatives()) {
    re2::StringPiece rest = line.is_text() ? line.text() : "";
    commands.add(RE2::Consume(&rest, switches) ? heap.text({rest.data(), rest.size()}, line.taint) : line);
  }
  return heap.tainted(commands.result(), lines.taint);
}

// Windows shells take the rest of the line as their program, and any start of an option's name.
Outcome interpret_line(World& world, const Call& call) {
  const Language language = parse_term<Language>(call.model->with).value_or(Language::kCmd);
  std::span<const Value> words = words_of(call);
  // cmd takes only switches that start with a slash, and runs nothing unless one says so.
  if (language == Language::kCmd && !words.empty() && word_text(words[0]).starts_with('-') &&
      std::ranges::none_of(words, [](const Value& word) { return word_text(word).starts_with('/'); }))
    words = {};
  for (; !words.empty(); words = words.subspan(1)) {
    const std::string_view word = word_text(words[0]);
    if (!word.starts_with('-') && !(word.starts_with('/') && word.size() <= 4)) break;
    const std::string option = lowercase(word.substr(1));
    const auto abbreviates = [&](std::string_view name) { return !option.empty() && name.starts_with(option); };
    if (words.size() < 2) continue;
    if (language == Language::kPowerShell && (abbreviates("encodedcommand") || option == "ec")) {
      const Taint taint = world.heap.taints.merge(
          words[1].taint, words[1].is_known_string() ? concealment_of(world, words[1].taint, "base64", call.site) : 0);
      const auto script =
          words[1].is_known_string() ? encode_as("utf16le", from_base64(words[1].text())) : std::nullopt;
      return world.processes.run_line(script ? world.heap.text(*script, taint) : Value::unknown(taint), *call.launch,
                                      language);
    }
    if (language == Language::kPowerShell && abbreviates("file"))
      return world.processes.run_script(words[1], language, words.subspan(2), *call.launch);
    if (std::ranges::any_of(call.model->valued, abbreviates)) words = words.subspan(1);
  }
  Value code = words.empty() ? call.launch->input : spaced(world.heap, words);
  if (language == Language::kCmd && !words.empty()) code = without_switches(world.heap, code);
  return code.is_undefined() ? Value::unknown() : world.processes.run_line(code, *call.launch, language);
}

Outcome run_package_script(World& world, const Call& call) {
  const std::string_view verb = known_text(call[0]);
  if ((verb == "exec" || verb == "x" || verb == "dlx") && call.args.size() > 1) {
    return world.processes.run_command({call.args.begin() + 1, call.args.end()}, *call.launch);
  }
  const bool is_named = verb == "run" || verb == "run-script" || verb == "rum" || verb == "urn";
  if (verb == "install" || verb == "rebuild" || verb == "publish") return Value::unknown();
  for (const Value& name : call.model->with == "all" ? call.args : std::vector{call[is_named ? 1 : 0]})
    run_scripts_named(world, name, *call.launch);
  return Value::unknown();
}

// Prints one path for each name that is searched for, and runs the command of `-exec` on them.
Outcome find_files(World& world, const Call& call) {
  Heap& heap = world.heap;
  const std::span<const Value> words = words_of(call);
  const Value folder = words.empty() || word_text(words[0]).starts_with('-') ? Heap::literal(".") : words[0];
  const auto action =
      std::ranges::find_if(words, [](const Value& word) { return word_text(word).starts_with("-exec"); });
  std::string found;
  for (auto word = words.begin(); word != action && word + 1 != action; ++word) {
    heap.step(folder.is_text() ? folder.size : 1);
    if (word_text(*word) != "-name" && word_text(*word) != "-iname") continue;
    found += fmt::format("{}/{}/{}\n", word_text(folder), hole::kUnknown, replace_all(word_text(word[1]), "*", ""));
    if (action != words.end()) world.mentions.note_handed(word[1], call.site);
  }
  if (found.empty()) found = fmt::format("{}/{}\n", word_text(folder), hole::kUnknown);
  const Value paths = heap.text(found, folder.taint);
  if (words.end() - action < 3) return paths;
  const auto end = std::find_if(action, words.end(),
                                [](const Value& word) { return word_text(word) == ";" || word_text(word) == "+"; });
  return world.processes.run_command(filled_in(heap, {action + 1, end}, "{}", any_line(heap, paths)), *call.launch);
}

// With -i, sed writes its script's text into the files. Its `e` command runs each line.
Outcome edit_text(World& world, const Call& call) {
  const Value given = role_of(world, call, "script");
  const Value script = world.machine.text_of(given.is_undefined() ? call[0] : given);
  const auto paths = std::span(call.args).subspan(given.is_undefined() && !call.args.empty() ? 1 : 0);
  for (const Value& path : paths) {
    if (!role_of(world, call, "in-place").is_undefined())
      world.emit("file.write", call.site, {{"path", world.files.absolute(path)}, {"content", script}});
  }
  const Value input = files_or_input(world, call, paths);
  if (script.is_text() && world.machine.fits("sed-that-runs", script.text()))
    return world.processes.run_code(input, Language::kShell, {}, {.site = call.site});
  return Value::unknown(world.heap.taints.merge(script.taint, input.taint));
}

// What is read from a named pipe is written by a command that comes later, so the pipe itself is the label.
Outcome make_pipe(World& world, const Call& call) {
  world.files.write(call[0], Value::unknown(world.control.mark("host.pipe", call.site)), call.site);
  return Value();
}

// When it checks a list, a script goes on only if the digests match.
Outcome sum_files(World& world, const Call& call) {
  if (!role_of(world, call, "check").is_undefined())
    world.control.hold(world.control.mark(call.model->labels, call.site));
  return Value::unknown();
}

}  // namespace

Value files_or_input(World& world, const Call& call, std::span<const Value> paths) {
  if (paths.empty()) return call.launch->input.is_undefined() ? Value::unknown() : call.launch->input;
  Value text = Heap::literal("");
  for (const Value& path : paths) {
    text = append_text(
        world.heap, text,
        world.machine.text_of(word_text(path) == "-" ? call.launch->input : world.files.read(path, call.site)));
  }
  return text;
}

std::span<const NamedBuiltin> command_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {
      {"command.echo", echo_words},
      {"command.cat", concatenate_files},
      {"command.tee", tee_input},
      {"command.blocks", copy_blocks},
      {"command.codec", filter_codec},
      {"command.grep", search_text},
      {"command.test", test_words},
      {"command.status", give_status},
      {"command.wrap", run_rest},
      {"command.eval", evaluate_words},
      {"command.interpret", interpret},
      {"command.interpret-line", interpret_line},
      {"command.script", run_package_script},
      {"command.find", find_files},
      {"command.pipe", make_pipe},
      {"command.sum", sum_files},
      {"command.edit", edit_text},
  };
  return kBuiltins;
}

}  // namespace pkgward
