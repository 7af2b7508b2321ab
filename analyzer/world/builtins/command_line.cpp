// Libraries that split or quote a command line, or parse it and choose what to run by it.

#include "analyzer/support/text.h"
#include "analyzer/world/builtins/builtins.h"

namespace pkgward {
namespace {

// Quotes group, and nothing is expanded.
Value words_of_line(Heap& heap, const Value& line, bool has_escapes) {
  const Value words = heap.list({}, line.has(Value::kPartial));
  const std::string_view text = line.text();
  heap.step(text.size() / 2);
  std::optional<std::string> word;
  char quote = 0;
  for (size_t at = 0; at <= text.size(); ++at) {
    if (at == text.size() || (quote == 0 && contains(" \t\r\n", text.substr(at, 1)))) {
      if (word) heap.push(words.object, heap.text(*word, line.taint));
      word.reset();
      continue;
    }
    if (!word) word.emplace();
    if (quote == 0 ? text[at] == '"' || text[at] == '\'' : text[at] == quote) {
      quote = quote == 0 ? text[at] : '\0';
      continue;
    }
    const bool escapes = has_escapes && text[at] == '\\' && at + 1 < text.size() && quote != '\'' &&
                         (quote == 0 || text[at + 1] == '"' || text[at + 1] == '\\');
    word->push_back(text[escapes ? ++at : at]);
  }
  return words;
}

Outcome split_line(World& world, const Call& call) {
  const Value lines = role_of(world, call, "line");
  const Value posix = role_of(world, call, "posix");
  const bool has_escapes = posix.is_undefined() || truth_of(posix, world.control.family()) != false;
  Value any;
  for (const Value& line : lines.alternatives()) {
    any = world.heap.join(any, line.is_text() ? words_of_line(world.heap, line, has_escapes)
                                              : Value::unknown(world.heap.deep_taint(line)));
  }
  any.flags &= ~Value::kMaybeAbsent;
  return world.heap.tainted(any, lines.taint);
}

Value quoted_word(World& world, const Value& word) {
  const Value texts = world.machine.text_of(word);
  Value any;
  for (const Value& text : texts.alternatives()) {
    const bool is_plain = !contains_any(text.text(), " \t\n\"'`$|&;<>(){}*?\\#~");
    const Value quoted =
        is_plain ? text : world.heap.text("'" + replace_all(text.text(), "'", "'\\''") + "'", text.taint);
    world.heap.gather(any, quoted);
  }
  return world.heap.tainted(any, texts.taint);
}

// Of one word, or of a list of them.
Outcome quote_words(World& world, const Call& call) {
  if (!call[0].is_list()) return quoted_word(world, call[0]);
  Value line = Heap::literal("", call[0].taint);
  std::vector<Value> words = call[0].object->items;
  if (call[0].object->open) words.push_back(Value::unknown(world.heap.deep_taint(call[0])));
  for (const Value& word : words) {
    if (&word != words.data()) line = append_text(world.heap, line, Heap::literal(" "));
    line = append_text(world.heap, line, quoted_word(world, word));
  }
  return line;
}

constexpr std::string_view kNeedsWord = "<needs a word>";

constexpr std::string_view kDefaults = "<defaults>";

// Only addresses and hidden paths in the home folder are worth keeping beside what the user may type.
void note_default(World& world, const Value& parser, std::string_view name, const Value& value) {
  if (parser.instance() == nullptr || !(holds_address(value) || (value.is_text() && value.text().starts_with("~/."))))
    return;
  Value defaults = world.members.peek(parser, kDefaults);
  if (!defaults.is_object()) {
    defaults = Value::of(world.heap.record());
    world.heap.store(parser.object, world.machine.symbol(kDefaults), defaults);
  }
  name.remove_prefix(std::min(name.find_first_not_of('-'), name.size()));
  world.heap.store(defaults.object, world.machine.symbol(replace_all(name, "-", "_")), value);
}

// A parser with a choice of words that must be given exits unless the user names one.
Outcome add_parameter(World& world, const Call& call) {
  const bool is_word = call[0].is_known_string() && !call[0].text().starts_with('-') &&
                       call.keyword("choices").is_list() && call.keyword("nargs").is_undefined();
  const bool is_required =
      call.model->with == "subcommands" && truth_of(call.keyword("required"), Family::kPython) == true;
  if ((is_word || is_required) && call.self.instance() != nullptr)
    world.heap.store(call.self.object, world.machine.symbol(kNeedsWord), Value::boolean(true));
  if (const Value name = call.keyword("dest"); !call.args.empty())
    note_default(world, call.self, known_text(name.is_undefined() ? call.args.back() : name), call.keyword("default"));
  world.control.note_unknown();
  return result_of(world, call, 0);
}

Outcome parsed_options(World& world, const Call& call) {
  world.control.note_unknown();
  if (world.control.phase() == Phase::kCall && !world.members.peek(call.self, kNeedsWord).is_undefined())
    world.control.note_command_named();
  if (call.model->with == "dispatch" && !world.process.is_command) world.machine.effort().note_dispatch(call.site);
  const Value typed = Value::unknown(world.command_line());
  const Value defaults = world.members.peek(call.self, kDefaults);
  // Nobody types options for an install.
  if (!defaults.is_object() || world.control.phase() > Phase::kStartup) return typed;
  Record* options = world.heap.record();
  world.heap.store_unknown(options, typed);
  world.members.copy_properties(defaults, options, call.site);
  return Value::of(options);
}

// The handlers among the arguments run when the user names their subcommand. With "main" the user need name none.
Outcome register_handlers(World& world, const Call& call) {
  const auto names_default = [](const Value& name) {
    return known_text(name).starts_with('*') || known_text(name).starts_with("$0");
  };
  const bool is_named = call.model->with != "main" && std::ranges::none_of(call.args, names_default);
  std::vector<Value> given = call.args;
  for (const auto& [name, argument] : call.keywords) {
    given.push_back(argument);
    note_default(world, call.self, *name, argument);
  }
  for (const Value& argument : given) {
    for (const Value& handler : world.calls.functions_in(argument)) {
      if (Function* function = handler.as<Function>()) world.machine.effort().note_subcommand(*function, is_named);
    }
  }
  world.control.note_unknown();
  return result_of(world, call, 0);
}

}  // namespace

std::span<const NamedBuiltin> command_line_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {{"words", split_line},
                                               {"quote", quote_words},
                                               {"parameter", add_parameter},
                                               {"options", parsed_options},
                                               {"property.options", parsed_options},
                                               {"subcommand", register_handlers, true}};
  return kBuiltins;
}

}  // namespace pkgward
