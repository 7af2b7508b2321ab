#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tools/manual/usage.h"

namespace CLI {
class App;
}

namespace pkgward {

enum ExitStatus : int { kExitPassed = 0, kExitRefused = 1, kExitError = 2 };

// One subcommand. It keeps CLI11, which is slow to compile, inside command.cpp.
// A name without dashes is positional. Variables must outlive the parse: keep them in the action's closure.
class Command {
 public:
  Command(CLI::App& app, int& status) : app_(&app), status_(&status) {}

  Command subcommand(const std::string& name, const std::string& summary);
  // The same command, but --help lists the options or subcommands that are added through it under this heading.
  Command section(const std::string& heading) const;
  Command& flag(const std::string& name, bool& value, const std::string& help);
  Command& option(const std::string& name, const std::string& placeholder, std::string& value, const std::string& help);
  Command& option(const std::string& name, const std::string& placeholder, uint64_t& value, const std::string& help);
  Command& option(const std::string& name, const std::string& placeholder, std::vector<std::string>& values,
                  const std::string& help);
  Command& choice(const std::string& name, const std::vector<std::string>& choices, std::string& value,
                  const std::string& help);
  // Applies to the option added last.
  Command& required();
  Command& footer(const std::string& text);
  // The action returns the exit status. What it throws is printed, and exits with kExitError.
  void run(std::function<int()> action);

  Usage usage() const;

 private:
  CLI::App* app_;
  int* status_;
  std::string heading_ = "Options";
};

int run_program(int argc, char** argv, const std::function<void(Command&)>& add_commands);

}  // namespace pkgward
