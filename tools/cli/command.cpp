#include "tools/cli/command.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "analyzer/pipeline/analyzer.h"
#include "analyzer/report/escape.h"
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
  // An empty list, and a number that was left unset, are no defaults worth showing.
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

}  // namespace

Usage Command::usage() const { return usage_of_app(*app_); }

Command Command::subcommand(const std::string& name, const std::string& summary) {
  return {*app_->add_subcommand(name, summary), *status_};
}

Command& Command::flag(const std::string& name, bool& value, const std::string& help) {
  app_->add_flag(name, value, help);
  return *this;
}

Command& Command::option(const std::string& name, const std::string& placeholder, std::string& value,
                         const std::string& help) {
  app_->add_option(name, value, help)->type_name(placeholder)->capture_default_str();
  return *this;
}

Command& Command::option(const std::string& name, const std::string& placeholder, uint64_t& value,
                         const std::string& help) {
  app_->add_option(name, value, help)
      ->type_name(placeholder)
      ->capture_default_str()
      ->check(CLI::Validator(CLI::NonNegativeNumber).description(""));
  return *this;
}

Command& Command::option(const std::string& name, const std::string& placeholder, std::vector<std::string>& values,
                         const std::string& help) {
  // A repeatable flag takes one value each time, or it would swallow the targets after it.
  app_->add_option(name, values, help)->type_name(placeholder)->allow_extra_args(!name.starts_with('-'));
  return *this;
}

Command& Command::choice(const std::string& name, const std::vector<std::string>& choices, std::string& value,
                         const std::string& help) {
  app_->add_option(name, value, help)->type_name("")->capture_default_str()->check(CLI::IsMember(choices));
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
  app.require_subcommand(1);
  app.set_version_flag("--version", [] {
    return "pkgward " + std::string(version()) + " (rules " + Analyzer().rules_digest().substr(0, 12) + ")";
  });
  Command root(app, status);
  add_commands(root);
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
