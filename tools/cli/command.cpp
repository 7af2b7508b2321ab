#include "tools/cli/command.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "analyzer/pipeline/analyzer.h"
#include "analyzer/report/escape.h"
#include "analyzer/support/text.h"

namespace pkgward {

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
