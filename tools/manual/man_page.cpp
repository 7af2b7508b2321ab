#include <fmt/core.h>

#include "analyzer/support/text.h"
#include "tools/manual/usage.h"

namespace pkgward {
namespace {

constexpr std::string_view kVerdictsAndStatuses = R"(.SH VERDICTS
.TP
.B allow
Nothing of the package runs at install, and no threat was found.
.TP
.B sandbox
Code runs at install, and no threat was found.
.TP
.B review
It is suspicious, or code that runs by itself could not be analysed.
.TP
.B block
A trace shows a hostile chain.
.TP
.B error
It could not be read. This never passes.
.SH EXIT STATUS
.TP
.B 0
Every package passed.
.TP
.B 1
At least one package was refused.
.TP
.B 2
The usage was wrong, or a target could not be read.
)";

std::string roff(std::string_view text) {
  // The zero-width \& keeps roff from reading a line that starts with a dot or a quote as a request.
  return "\\&" + replace_all(replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"), "\n", "\n\\&");
}

std::string value_text(const Usage::Option& option) {
  return option.choices.empty() ? option.placeholder : join(option.choices, "|");
}

std::string synopsis(const std::string& path, const Usage& command) {
  std::string arguments = command.commands.empty() ? "[OPTION...]" : "COMMAND";
  for (const Usage::Option& option : command.options) {
    const std::string value = value_text(option) + (option.repeats ? "..." : "");
    if (option.flags.empty()) {
      arguments += option.required ? " " + value : " [" + value + "]";
    } else if (option.required) {
      arguments += " " + option.flags.back() + " " + value;
    }
  }
  return fmt::format("\\fB{}\\fR {}\n", roff(path), roff(arguments));
}

std::string option_list(const Usage& command) {
  std::string list;
  for (const Usage::Option& option : command.options) {
    const std::string flags = option.flags.empty() ? "" : fmt::format("\\fB{}\\fR ", roff(join(option.flags, ", ")));
    const std::string preset = option.default_value.empty() ? "" : " (default: " + option.default_value + ")";
    list += fmt::format(".TP\n{}\\fI{}\\fR\n{}\n", flags, roff(value_text(option)), roff(option.help + preset));
  }
  return list;
}

std::string command_sections(const std::string& above, const Usage& parent) {
  std::string sections;
  for (const Usage& command : parent.commands) {
    const std::string path = above + " " + command.name;
    sections += fmt::format(".SS {}\n{}.PP\n{}\n{}", roff(path), synopsis(path, command), roff(command.summary),
                            option_list(command));
    if (!command.footer.empty()) sections += fmt::format(".PP\n.nf\n{}\n.fi\n", roff(trim(command.footer)));
    sections += command_sections(path, command);
  }
  return sections;
}

}  // namespace

std::string man_page(const Usage& program, std::string_view version) {
  return fmt::format(
      ".TH PKGWARD 1 \"\" \"{0} {1}\" \"User Commands\"\n.ad l\n.nh\n.SH NAME\n{0} \\- {2}\n.SH SYNOPSIS\n{3}"
      ".SH OPTIONS\n{4}.SH COMMANDS\n{5}{6}",
      program.name, version, roff(program.summary), synopsis(program.name, program), option_list(program),
      command_sections(program.name, program), kVerdictsAndStatuses);
}

}  // namespace pkgward
