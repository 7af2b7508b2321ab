#include "tools/cli/command.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "analyzer/pipeline/analyzer.h"
#include "analyzer/report/escape.h"
#include "analyzer/report/terminal.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

Usage::Option usage_of_option(const CLI::Option& option) {
  Usage::Option usage{.default_value = option.get_default_str(),
                      .help = option.get_description(),
                      .required = option.get_required(),
                      .repeats = option.get_expected_max() > 1};
  for (const std::string& name : option.get_snames()) usage.flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) usage.flags.push_back("--" + name);
  if (option.get_expected_min() == 0) return {.flags = usage.flags, .help = usage.help};
  // CLI11 shows the choices only as a part of the type's name: ":{text,json}".
  usage.placeholder = option.get_type_name();
  if (const std::string type = usage.placeholder; type.starts_with(":{")) {
    for (const std::string_view choice : split(std::string_view(type).substr(2, type.size() - 3), ','))
      usage.choices.emplace_back(choice);
    usage.placeholder = "CHOICE";
  }
  if (usage.placeholder.empty()) usage.placeholder = option.get_single_name();
  // An empty list or a 0 means "unset", so it is not shown as a default.
  if (usage.repeats || usage.default_value == "0") usage.default_value.clear();
  return usage;
}

Usage usage_of_app(const CLI::App& app) {
  Usage usage{.name = app.get_name(), .summary = app.get_description(), .footer = app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    if (!option->get_group().empty()) usage.options.push_back(usage_of_option(*option));
  }
  for (const CLI::App* command : app.get_subcommands({})) {
    if (!command->get_group().empty()) usage.commands.push_back(usage_of_app(*command));
  }
  return usage;
}

constexpr size_t kHelpColumn = 30;

// Shows an option as the manual page does, and not in CLI11's notation for types.
class HelpFormatter : public CLI::Formatter {
 public:
  std::string make_option_opts(const CLI::Option* option) const override {
    const Usage::Option usage = usage_of_option(*option);
    if (!usage.choices.empty()) return " " + join(usage.choices, "|");
    return usage.flags.empty() || usage.placeholder.empty() ? "" : " " + usage.placeholder;
  }

  std::string make_option_desc(const CLI::Option* option) const override {
    const Usage::Option usage = usage_of_option(*option);
    std::string help = usage.help;
    if (!usage.default_value.empty()) help += " (default: " + usage.default_value + ")";
    if (usage.required && !usage.flags.empty()) help += " (required)";
    // CLI11 indents the further lines itself.
    return replace_all(wrapped(help, kHelpColumn), "\n" + std::string(kHelpColumn, ' '), "\n");
  }
};

std::string usage_error(const CLI::App* app, const CLI::Error& error) {
  const std::vector<CLI::App*> chosen = app->get_subcommands();
  const std::vector<std::string> unknown = app->remaining();
  if (chosen.empty() && unknown.empty()) return app->help();
  if (chosen.empty()) {
    return "pkgward: there is no command '" + for_terminal(unknown[0]) + "'; `pkgward --help` lists them\n";
  }
  return "pkgward: " + for_terminal(error.what()) + "\nSee `pkgward " + chosen[0]->get_name() + " --help`.\n";
}

}  // namespace

Usage Command::usage() const { return usage_of_app(*app_); }

Command Command::subcommand(const std::string& name, const std::string& summary) {
  return {*app_->add_subcommand(name, summary)->group(heading_), *status_};
}

Command Command::section(const std::string& heading) const {
  Command same = *this;
  same.heading_ = heading;
  return same;
}

Command& Command::flag(const std::string& name, bool& value, const std::string& help) {
  app_->add_flag(name, value, help)->group(heading_);
  return *this;
}

Command& Command::option(const std::string& name, const std::string& placeholder, std::string& value,
                         const std::string& help) {
  app_->add_option(name, value, help)->group(heading_)->type_name(placeholder)->capture_default_str();
  return *this;
}

Command& Command::option(const std::string& name, const std::string& placeholder, uint64_t& value,
                         const std::string& help) {
  app_->add_option(name, value, help)
      ->group(heading_)
      ->type_name(placeholder)
      ->capture_default_str()
      ->check(CLI::Validator(CLI::NonNegativeNumber).description(""));
  return *this;
}

Command& Command::option(const std::string& name, const std::string& placeholder, std::vector<std::string>& values,
                         const std::string& help) {
  // A repeatable flag takes one value each time, or it would swallow the targets after it.
  app_->add_option(name, values, help)
      ->group(heading_)
      ->type_name(placeholder)
      ->allow_extra_args(!name.starts_with('-'));
  return *this;
}

Command& Command::choice(const std::string& name, const std::vector<std::string>& choices, std::string& value,
                         const std::string& help) {
  app_->add_option(name, value, help)
      ->group(heading_)
      ->type_name("")
      ->capture_default_str()
      ->check(CLI::IsMember(choices));
  return *this;
}

Command& Command::required() {
  app_->get_options().back()->required();
  return *this;
}

Command& Command::footer(const std::string& text) {
  app_->footer(text);
  return *this;
}

void Command::run(std::function<int()> action) {
  app_->callback([status = status_, action = std::move(action)] { *status = action(); });
}

int run_program(int argc, char** argv, const std::function<void(Command&)>& add_commands) {
  int status = kExitError;
  CLI::App app("Decides whether an npm or PyPI package may run, without running any of it.", "pkgward");
  app.formatter(std::make_shared<HelpFormatter>());
  app.get_formatter()->label("Positionals", "Arguments");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.failure_message(usage_error);
  app.require_subcommand(1);
  app.set_version_flag("--version", [] {
    return "pkgward " + std::string(version()) + " (rules " + Analyzer().rules_digest().substr(0, 12) + ")";
  });
  Command root(app, status);
  add_commands(root);
  // Set last, or every subcommand would inherit it.
  app.footer("Start with `pkgward scan` in a project's folder. `pkgward COMMAND --help` describes a command.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitPassed : kExitError;
  } catch (const std::exception& error) {
    std::cerr << "pkgward: " << for_terminal(error.what()) << '\n';
    return kExitError;
  }
  return status;
}

}  // namespace pkgward
