// Commands that change the shell itself, or compute from its variables.

#include <re2/re2.h>

#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"
#include "analyzer/world/builtins/command_words.h"

namespace pkgward {
namespace {

// With "all", it takes every line.
Outcome read_line(World& world, const Call& call) {
  const Taint taint =
      call.launch->input.is_undefined() ? world.control.mark(label::kPrompt, call.site) : call.launch->input.taint;
  world.control.hold(world.heap.taints.only(taint, label::kPrompt));
  const Value input = call.launch->input.is_text() ? call.launch->input : Value::unknown(taint);
  const Value lines = call.model->with == "all" ? input : any_line(world.heap, input);
  const std::vector<Value> names = call.args.empty() ? std::vector{Heap::literal("REPLY")} : call.args;
  for (size_t i = 0; i < names.size() && world.control.scope() != nullptr; ++i) {
    // Another separator may have been set.
    Value field = names.size() == 1 ? lines : Value::unknown(taint);
    for (const Value& line : names.size() == 1 ? std::span<const Value>() : lines.alternatives()) {
      world.heap.step(line.is_text() ? line.size / 16 : 0);
      const std::vector<std::string_view> parts = split(line.is_text() ? line.text() : "", ' ');
      if (i < parts.size() && line.is_text())
        field = world.heap.join(
            field,
            Heap::literal(i + 1 < names.size() ? parts[i] : line.text().substr(parts[i].data() - line.data), taint));
    }
    if (names[i].is_known_string())
      world.heap.store(world.control.scope(), world.machine.symbol(names[i].text()), field);
  }
  return Value::unknown();
}

// Any word that is no option may be the value of the next one.
Outcome take_option(World& world, const Call& call) {
  Scope* scope = world.control.scope();
  Value values = Value::unknown();
  const Value given = world.machine.walker.eval({.op = ir::Op::kName, .name = world.machine.symbol("@")});
  for (const Value& word : given.is_list() ? std::vector(given.object->items) : std::vector{given}) {
    if (!word_text(word).starts_with('-'))
      values = values.is_unknown() && values.taint == 0 ? word : world.heap.join(values, word);
  }
  world.control.note_unknown();
  world.heap.store(scope, world.machine.symbol("OPTARG"), values);
  if (call[1].is_known_string()) world.heap.store(scope, world.machine.symbol(call[1].text()), Value::unknown());
  return Value::unknown();
}

Outcome set_trap(World& world, const Call& call) {
  if (call.args.size() > 1 && known_text(call[0]) != "-") world.process.traps.emplace_back(call[0], call.site);
  return Value();
}

Outcome set_or_list(World& world, const Call& call) {
  const std::span<const Value> words = words_of(call);
  if (words.empty()) return Value::unknown(world.control.mark(label::kEnvironment, call.site));
  if (word_text(words[0]) == "--" && world.control.scope() != nullptr)
    bind_words(world.heap, *world.control.scope(), words.subspan(1));
  return Value();
}

std::optional<std::string> trimmed_by(Heap& heap, std::string_view text, std::string_view how, std::string_view glob) {
  constexpr size_t kLongestGlob = 64;
  constexpr uint64_t kStepsToCompile = 200;
  if (how == "%" && glob == "/*" && contains(text, "/") && !hole::is_in(text.substr(text.rfind('/'))))
    return std::string(text.substr(0, text.rfind('/')));
  if (how == "##" && glob == "*/" && contains(text, "/") && !hole::is_in(text.substr(text.rfind('/'))))
    return std::string(text.substr(text.rfind('/') + 1));
  // Other letters may be several bytes long.
  const auto is_wide = [](char c) { return (c & 0x80) != 0; };
  if (glob.size() > kLongestGlob || contains_any(glob, "[(\\") || std::ranges::any_of(text, is_wide) ||
      std::ranges::any_of(glob, is_wide))
    return std::nullopt;
  heap.step(kStepsToCompile + text.size());
  const std::string pattern =
      replace_all(replace_all(RE2::QuoteMeta(std::string(glob)), "\\?", "."), "\\*", how == "#" ? ".*?" : ".*");
  const RE2 whole(how[0] == '#' ? "(?s)" + pattern + "(.*)" : (how == "%" ? "(?s)(.*)" : "(?s)(.*?)") + pattern,
                  RE2::Latin1);
  std::string kept;
  return RE2::FullMatch({text.data(), text.size()}, whole, &kept) ? kept : std::string(text);
}

// ${name#glob} and its three relatives. The words are the operator, the glob and the value.
Outcome trim_variable(World& world, const Call& call) {
  const std::span<const Value> words = words_of(call);
  const Value unknown = Value::unknown(world.heap.deep_taint(call.self));
  if (words.size() != 3 || known_text(words[0]).empty() || !words[1].is_known_string()) return unknown;
  Value any;
  for (const Value& text : words[2].alternatives()) {
    const auto kept = trimmed_by(world.heap, word_text(text), words[0].text(), words[1].text());
    const Value one = kept ? world.heap.text(*kept) : Heap::literal(hole::kUnknown);
    world.heap.gather(any, one);
  }
  return world.heap.tainted(any, unknown.taint);
}

}  // namespace

std::span<const NamedBuiltin> shell_state_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {{"command.read", read_line},
                                               {"command.trap", set_trap},
                                               {"command.options", take_option},
                                               {"command.variables", set_or_list},
                                               {"command.trim", trim_variable}};
  return kBuiltins;
}

}  // namespace pkgward
