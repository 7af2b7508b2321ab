// Programs that have no model. Like a library, such a program is taken at its word: it possibly runs a command that it
// is given, and possibly requests an address.

#include "analyzer/world/unmodelled_programs.h"

#include <algorithm>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"
#include "analyzer/world/builtins/builtins.h"

namespace pkgward {
namespace {

// Whether a downloader with an address, or an interpreter with a program, begins here. Prose has neither.
bool begins_command(World& world, std::string_view name, std::string_view rest) {
  constexpr size_t kLongestName = 64;
  constexpr size_t kSearchedBytes = 512;
  if (name.size() > kLongestName) return false;
  const std::string_view program = basename_of(name);
  const ApiModel* model =
      world.models.apis(Family::kShell).find(program.substr(0, program.find_last_not_of("0123456789.") + 1));
  if (model == nullptr) return false;
  rest = trim(rest.substr(0, kSearchedBytes));
  world.heap.step(rest.size() / 16);
  if (model->op == "command.transfer" || model->op == "command.fetch") return contains(rest, "://");
  if (!model->op.starts_with("command.interpret")) return false;
  const Value script = world.files.absolute(Heap::literal(rest.substr(0, rest.find_first_of(" \"'"))));
  return (rest.starts_with('-') && contains(rest, " ")) || world.files.own_file(script.text()) != nullptr ||
         world.files.written(script.text()) != nullptr;
}

// The quoted part in which a command begins, or else the whole text, without the name in `name=command`.
std::string_view line_within(World& world, std::string_view text) {
  world.heap.step(text.size() / 8);
  size_t start = 0;
  size_t opened_at = 0;
  char quote = 0;
  bool expects_command = true;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quote == 0 ? c == '"' || c == '\'' || c == '`' : c == quote) {
      quote = quote == 0 ? c : '\0';
      opened_at = at + 1;
      expects_command = quote != 0;
    } else if (contains(";|&(\n=!", text.substr(at, 1))) {
      if ((c == '=' || c == '!') && !contains(text.substr(start, at - start).substr(0, 64), " ")) start = at + 1;
      expects_command = true;
    } else if (c != ' ' && c != '\t' && std::exchange(expects_command, false)) {
      const size_t end = std::min(text.substr(at, 128).find(' '), text.size() - at) + at;
      if (!begins_command(world, text.substr(at, end - at), text.substr(end))) continue;
      return quote != 0 ? text.substr(opened_at, text.find(quote, at) - opened_at) : text.substr(start);
    }
  }
  return {};
}

bool is_saved_download(World& world, const Value& word) {
  const bool may_be_path = word.is_text() && contains_any(word.text(), "./") && !is_url(word);
  if (!may_be_path) return false;
  const Value path = world.files.absolute(word);
  const Value* content = world.files.has_written(path.text()) ? world.files.written(path.text()) : nullptr;
  return content != nullptr && world.heap.taints.has(content->taint, label::kResponse);
}

// As much of the words as tells what kind of command they continue.
std::string telling_words(std::span<const Value> words) {
  constexpr size_t kTellingWords = 8;
  std::string text;
  for (const Value& word : words.first(std::min(words.size(), kTellingWords))) {
    const Value& first = word.alternatives()[0];
    text.append(first.is_text() ? first.text().substr(0, 128) : hole::kUnknown).append(" ");
  }
  return text;
}

// As in `ionice -c3 curl ...`.
Value run_later_words(World& world, const Value& program, std::span<const Value> words, const Launch& launch) {
  const bool launches = world.files.has_written() && world.machine.fits("launcher", program.text());
  for (; !words.empty(); words = words.subspan(1)) {
    const bool is_fed_shell =
        words.size() == 1 && !launch.input.is_undefined() && world.machine.fits("posix-shell", known_text(words[0]));
    if (is_fed_shell || (launches && is_saved_download(world, words[0])) ||
        begins_command(world, known_text(words[0]), telling_words(words.subspan(1))))
      return world.processes.run_command({words.begin(), words.end()}, launch);
  }
  return {};
}

Taint request_addresses(World& world, std::span<const Value> arguments, const Launch& launch) {
  Taints& taints = world.heap.taints;
  const auto is_address = [&](const Value& word) {
    return word.is_text() && !contains(word.text(), " ") &&
           (is_url(word) || world.machine.fits("bare-host", word.text()));
  };
  if (std::ranges::none_of(arguments, is_address)) return 0;
  Taint given = world.heap.deep_taint(launch.input);
  for (const Value& word : arguments) {
    // A token in an address is most likely meant for it, and a whole file is not.
    given = taints.merge(given, is_url(word) ? taints.without(word.taint, "credential.variable") : word.taint);
    if (word.is_text() && word.text().starts_with(hole::kHome))
      given = taints.merge(given, world.name_labels(Channel::kPath, word.text(), launch.site));
  }
  const Taint secrets = taints.secrets(given);
  Taint answers = 0;
  for (const Value& word : arguments) {
    if (!is_address(word)) continue;
    if (secrets != 0)
      send_request(world, word, Value::unknown(taints.possible(secrets)), launch.site, label::kResponse);
    if (is_url(word))
      answers =
          taints.merge(answers, world.control.mark(label::kResponse, launch.site, word.text(), Certainty::kPossible));
  }
  return answers;
}

void write_output(World& world, std::span<const Value> arguments, Taint content, Site site) {
  const auto names_output = [](const Value& word) {
    return known_text(word) == "-o" || known_text(word) == "-O" || known_text(word) == "--output";
  };
  const auto option = std::ranges::find_if(arguments, names_output);
  if (arguments.end() - option > 1 && world.heap.taints.has(content, label::kResponse))
    world.files.write(option[1], Value::unknown(world.heap.taints.possible(content)), site);
}

// Given nothing to work on but a download, a program that is not known may well be a shell, unless a caller chose it.
bool may_run_input(World& world, const Value& program, std::span<const Value> arguments, const Launch& launch) {
  const std::string_view name = basename_of(program.text());
  if (!world.heap.taints.has(world.heap.deep_taint(launch.input), label::kResponse)) return false;
  const bool is_callers =
      world.heap.taints.has(program.taint, label::kCaller) && world.heap.taints.data(program.taint) == 0;
  const auto starts_shell = [&](const Value& word) { return world.machine.fits("runs-its-input", known_text(word)); };
  return std::ranges::any_of(arguments, starts_shell) ||
         (!is_callers && (hole::is_in(name) || contains_any(name, "?*[")) &&
          (arguments.empty() || known_text(arguments[0]) == "-" || known_text(arguments[0]) == "-s"));
}

}  // namespace

Taint run_lines_within(World& world, std::span<const Value> words, const Launch& launch) {
  const auto guess = world.control.guessing();
  Taint printed = 0;
  for (const Value& word : words) {
    for (const Value& text : word.alternatives()) {
      const std::string_view line = text.is_text() && contains(text.text(), " ") ? line_within(world, text.text()) : "";
      if (line.empty()) continue;
      printed =
          world.heap.taints.merge(printed, world.processes.run_line(Heap::literal(line, word.taint), launch).taint);
    }
  }
  return world.heap.taints.possible(printed);
}

Taint guess_at_program(World& world, const Value& program, std::span<const Value> arguments, const Launch& launch) {
  Taints& taints = world.heap.taints;
  const auto guess = world.control.guessing();
  if (may_run_input(world, program, arguments, launch))
    world.processes.run_code(launch.input, Language::kShell, {}, {.site = launch.site, .detached = launch.detached});
  // A program that is not known may also be a shell if it is given a download after a shell's option for a command.
  if (hole::is_in(basename_of(program.text())) && arguments.size() == 2 &&
      (known_text(arguments[0]) == "-c" || known_text(arguments[0]) == "/c") &&
      taints.has(arguments[1].taint, label::kResponse))
    world.processes.run_line(arguments[1], launch);
  if (const Value printed = run_later_words(world, program, arguments, launch); !printed.is_undefined())
    return taints.possible(printed.taint);
  // A program that is only given such a path most likely reads it, unless the path is assigned to a name.
  for (const Value& word : arguments) {
    if (const size_t sign = word.is_text() ? word.text().find('=') : std::string_view::npos;
        sign != std::string_view::npos && !word.text().starts_with('-'))
      world.files.guess_written(Heap::literal(word.text().substr(sign + 1)), launch.site);
  }
  std::vector<Value> texts = {program, launch.input};
  texts.insert(texts.end(), arguments.begin(), arguments.end());
  Launch unfed = launch;
  if (launch.input.is_text()) unfed.input = Value::unknown(launch.input.taint);
  const Taint printed =
      taints.merge(run_lines_within(world, texts, unfed), request_addresses(world, arguments, launch));
  write_output(world, arguments, taints.merge(printed, world.heap.deep_taint(launch.input)), launch.site);
  return printed;
}

void run_listed_command(World& world, const Value& given, Site site) {
  if (!given.is_list() || given.object->items.size() < 2 ||
      world.models.apis(Family::kShell).find(known_text(given.object->items[0]).substr(0, 64)) == nullptr)
    return;
  const auto is_word = [](const Value& item) { return !item.is_object(); };
  if (!std::ranges::all_of(given.object->items, is_word)) return;
  const auto guess = world.control.guessing();
  const std::vector<Value> words = given.object->items;
  if (begins_command(world, known_text(words[0]), telling_words(std::span(words).subspan(1))))
    world.processes.run_command(words, {.site = site});
}

void run_saved_downloads(World& world, const Value& path, Language language, Site site) {
  Taints& taints = world.heap.taints;
  if (!runs_by_itself(world.control.phase())) return;
  const auto guess = world.control.guessing();
  const Value texts = world.files.absolute(path);
  // A library that saves a download answers with its path.
  const Taint answer = taints.only(texts.taint, label::kResponse);
  for (const Value& text : texts.alternatives()) {
    if (world.files.written(text.text()) != nullptr) continue;
    const Value code = answer != 0 && text.text() == hole::kUnknown ? Value::unknown(taints.possible(answer))
                       : family_of(language) == Family::kShell      ? world.files.saved_downloads(text.text())
                                                                    : Value();
    if (!code.is_undefined()) world.layers.evaluate(code, language, {.site = site, .path = text});
  }
}

}  // namespace pkgward
