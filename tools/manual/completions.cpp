#include <fmt/core.h>

#include "analyzer/support/text.h"
#include "tools/manual/usage.h"

namespace pkgward {
namespace {

std::string_view first_line(std::string_view text) { return text.substr(0, text.find('\n')); }

// The branches of a `case` over "COMMAND PREVIOUS_WORD". Where none offers a word, bash completes file names.
std::string bash_branches(const Usage& command, const std::string& name) {
  std::string branches;
  std::vector<std::string> flags;
  std::vector<std::string> words;
  for (const Usage& subcommand : command.commands) words.push_back(subcommand.name);
  for (const Usage::Option& option : command.options) {
    if (option.flags.empty()) words.insert(words.end(), option.choices.begin(), option.choices.end());
    for (const std::string& flag : option.flags) {
      flags.push_back(flag);
      if (option.placeholder.empty()) continue;
      branches += fmt::format("    '{} {}') words={} ;;\n", name, flag, single_quoted(join(option.choices, " ")));
    }
  }
  return branches + fmt::format("    '{} '*) flags={} words={} ;;\n", name, single_quoted(join(flags, " ")),
                                single_quoted(join(words, " ")));
}

std::string zsh_specs(const Usage& command) {
  std::string specs;
  for (const Usage::Option& option : command.options) {
    const std::string action = option.choices.empty() ? "_files" : "(" + join(option.choices, " ") + ")";
    const std::string value =
        option.placeholder.empty() ? "" : ":" + replace_all(option.placeholder, ":", "\\:") + ":" + action;
    const std::string repeats = option.repeats ? "*" : "";
    if (option.flags.empty()) specs += " \\\n      " + single_quoted(repeats + value);
    for (const std::string& flag : option.flags) {
      const std::string help = replace_all(replace_all(first_line(option.help), "[", "\\["), "]", "\\]");
      specs += " \\\n      " + single_quoted(fmt::format("{}{}[{}]{}", repeats, flag, help, value));
    }
  }
  return specs;
}

std::string fish_options(const Usage& command, const std::string& start) {
  std::string lines;
  for (const Usage::Option& option : command.options) {
    if (option.flags.empty() && option.choices.empty()) continue;
    lines += start;
    for (const std::string& flag : option.flags)
      lines += flag.starts_with("--") ? " -l " + flag.substr(2) : " -s " + flag.substr(1);
    if (!option.choices.empty()) {
      lines += " -x -a " + single_quoted(join(option.choices, " "));
    } else if (!option.placeholder.empty()) {
      lines += " -r";
    }
    lines += " -d " + single_quoted(first_line(option.help)) + "\n";
  }
  return lines;
}

}  // namespace

std::string bash_completions(const Usage& program) {
  std::string branches = bash_branches(program, "");
  for (const Usage& command : program.commands) branches += bash_branches(command, command.name);
  return fmt::format(R"sh(_{0}() {{
  local command='' flags='' words='' current=${{COMP_WORDS[COMP_CWORD]}}
  ((COMP_CWORD == 1)) || command=${{COMP_WORDS[1]}}
  case "$command ${{COMP_WORDS[COMP_CWORD - 1]}}" in
{1}  esac
  [[ $current != -* ]] || words=$flags
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _{0} {0}
)sh",
                     program.name, branches);
}

std::string zsh_completions(const Usage& program) {
  std::string summaries;
  std::string branches;
  for (const Usage& command : program.commands) {
    summaries += "    " + single_quoted(fmt::format("{}:{}", command.name, first_line(command.summary))) + "\n";
    branches += fmt::format("  {})\n    _arguments{} ;;\n", command.name, zsh_specs(command));
  }
  return fmt::format(R"sh(#compdef {}
if ((CURRENT == 2)); then
  local -a subcommands=(
{}  )
  _describe command subcommands
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)sh",
                     program.name, summaries, branches);
}

std::string fish_completions(const Usage& program) {
  const std::string at_top = fmt::format("complete -c {} -n __fish_use_subcommand", program.name);
  std::string lines = fish_options(program, at_top);
  for (const Usage& command : program.commands) {
    lines += fmt::format("{} -f -a {} -d {}\n", at_top, command.name, single_quoted(first_line(command.summary)));
    lines += fish_options(
        command, fmt::format("complete -c {} -n '__fish_seen_subcommand_from {}'", program.name, command.name));
  }
  return lines;
}

}  // namespace pkgward
