// PowerShell's commands. A method or a constructor is a command too, named with a leading dot and fed its receiver.

#include <array>
#include <ranges>
#include <utility>

#include "analyzer/frontend/windows/powershell.h"
#include "analyzer/support/text.h"

namespace pkgward::frontend::windows {
namespace {

// The aliases that name something else in a POSIX shell. The models have the others.
constexpr auto kAliases = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"ls", "get-childitem"},
    {"dir", "get-childitem"},
    {"type", "get-content"},
    {"cat", "get-content"},
    {"rm", "remove-item"},
    {"del", "remove-item"},
    {"rd", "remove-item"},
    {"rmdir", "remove-item"},
    {"cp", "copy-item"},
    {"copy", "copy-item"},
    {"mv", "move-item"},
    {"move", "move-item"},
    {"sort", "sort-object"},
    {"select", "select-object"},
});

// Their values would be taken for positional arguments.
constexpr auto kSettings =
    std::to_array<std::string_view>({"-erroraction", "-ea", "-warningaction", "-encoding", "-contenttype",
                                     "-timeoutsec", "-itemtype", "-propertytype"});

// These change the object that they are called on, and those their first argument.
constexpr auto kFilling = std::to_array<std::string_view>({"add", "append", "appendline", "open", "connect"});
constexpr auto kReading = std::to_array<std::string_view>({"read", "receive"});

}  // namespace

PowerShellReader::Ir PowerShellReader::each_item(Ir* items, bool filters) {
  const uint32_t begin = at_;
  Ir item = name(begin, "_");
  Ir body = statements('}');
  if (filters) body = make(Op::kBlock, begin, {value_of(body), output_of(item)});
  if (items != nullptr && *items != nullptr)
    return make(Op::kForEach, begin, {item, std::exchange(*items, nullptr), body});
  Ir input = make(Op::kCapture, begin, {make(Op::kCommand, begin, {build_.text(begin, "cat")})});
  return make(Op::kBlock, begin, {make(Op::kAssign, begin, {item, input}), body});
}

void PowerShellReader::add_argument(Operands& words) {
  const bool is_splatted = peek() == '@' && is_name_byte(peek(1));
  Ir value = argument();
  if (const auto table = is_splatted && value->op == Op::kName ? keys_.find(value->name) : keys_.end();
      table != keys_.end()) {
    constexpr size_t kMostKeys = 32;
    if (table->second.size() > kMostKeys) note_syntax_error();
    for (const std::string& key : table->second | std::views::take(kMostKeys))
      words.insert(words.end(), {build_.text(value->offset, "-" + key), field_of(value, key)});
  } else if (value->op == Op::kList) {
    words.insert(words.end(), value->operands.begin(), value->operands.end());
  } else if (value->op == Op::kText && words.size() > 1 &&
             std::ranges::count(kSettings, lowercase(words.back()->text)) != 0 &&
             !signatures_.contains(words[0]->text)) {
    words.pop_back();
  } else {
    words.push_back(as_text(value));
  }
}

PowerShellReader::Ir PowerShellReader::command(Ir* items) {
  const uint32_t begin = at_;
  if (peek() == '&' || (peek() == '.' && contains(" \t($'\"{", rest().substr(1, 1)))) advance();
  skip_space();
  if (accept("{")) return statements('}');
  Operands words = {command_name(as_text(argument()))};
  const std::string_view called = words[0]->text;
  const bool maps = called == "%" || called == "foreach" || called == "foreach-object";
  const bool filters = called == "?" || called == "where" || called == "where-object";
  skip_space();
  if ((maps || filters) && accept("{")) return each_item(items, filters);
  std::vector<std::pair<Redirection, Ir>> redirections;
  for (; !ends_command(); skip_space()) {
    if (accept(",")) {
      skip_lines();
    } else if (const std::optional<Redirection> found = accept_redirection()) {
      skip_space();
      if (found->oper != Operator::kNone) redirections.emplace_back(*found, argument());
    } else {
      add_argument(words);
    }
  }
  const auto has_word = [&](std::string_view word) {
    return std::ranges::any_of(words, [&](Ir one) { return lowercase(one->text) == word; });
  };
  if (const auto* alias = std::ranges::find(kAliases, called, [](const auto& row) { return row.first; });
      alias != kAliases.end())
    words[0] = build_.text(begin, alias->second);
  // Windows PowerShell has these two aliases, and later versions run the programs.
  if ((called == "curl" || called == "wget") &&
      (has_word("-uri") || has_word("-outfile") || has_word("-method") || has_word("-usebasicparsing")))
    words[0] = build_.text(begin, "invoke-webrequest");
  if (called == "new-object") {
    std::erase_if(words, [](Ir word) { return word->text.starts_with('-'); });
    if (words.size() > 1 && words[1]->op == Op::kText)
      return output_of(method_call(nullptr, words[1], {words.begin() + 2, words.end()}));
  }
  order_named_arguments(words);
  Ir body = make(Op::kCommand, begin, words);
  for (const auto& [redirection, file] : redirections) body = redirect(body, redirection, file);
  return body;
}

// In a call of one of the script's functions, moves the value of each -Name to that parameter's position.
void PowerShellReader::order_named_arguments(Operands& words) {
  constexpr size_t kMostParameters = 64;
  const auto signature = signatures_.find(words[0]->text);
  if (signature == signatures_.end() || signature->second.size() > kMostParameters) return;
  const std::vector<Symbol>& names = signature->second;
  Operands ordered(names.size() + 1);
  Operands positional = {words[0]};
  for (size_t i = 1; i < words.size(); ++i) {
    const bool is_named = words[i]->text.starts_with('-') && i + 1 < words.size();
    const auto found =
        is_named ? std::ranges::find(names, build_.intern(lowercase(words[i]->text.substr(1)))) : names.end();
    if (found == names.end()) {
      positional.push_back(words[i]);
    } else {
      ordered[static_cast<size_t>(found - names.begin()) + 1] =
          words[i + 1]->text.starts_with('-') ? words[i] : words[++i];
    }
  }
  auto next = positional.begin();
  for (Ir& word : ordered) {
    if (word == nullptr) word = next != positional.end() ? *next++ : build_.text(words[0]->offset, "");
  }
  ordered.insert(ordered.end(), next, positional.end());
  words = std::move(ordered);
}

// With no receiver it is a type's method, or the type itself.
PowerShellReader::Ir PowerShellReader::method_call(Ir receiver, Ir method, const Operands& arguments) {
  const uint32_t begin = method->offset;
  const std::string spelled = lowercase(method->text.substr(method->text.rfind('.') + 1));
  Word called(build_, begin);
  called.add('.');
  called.add(method->op == Op::kText ? build_.text(begin, spelled) : method);
  Operands words = {finish(called)};
  words.insert(words.end(), arguments.begin(), arguments.end());
  Ir fed = output_of(receiver != nullptr ? receiver : build_.text(begin, ""));
  Ir result =
      make(Op::kCapture, fed->offset, {make(Op::kPipeline, fed->offset, {fed, make(Op::kCommand, begin, words)})});
  Ir changed = std::ranges::count(kFilling, spelled) != 0                         ? receiver
               : std::ranges::count(kReading, spelled) != 0 && !arguments.empty() ? arguments[0]
                                                                                  : nullptr;
  if (changed == nullptr || changed->op != Op::kName) return result;
  return make(Op::kAssign, result->offset, {changed, make(Op::kConcat, result->offset, {changed, result})});
}

}  // namespace pkgward::frontend::windows
