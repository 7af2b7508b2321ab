#include <iostream>
#include <memory>

#include "analyzer/pipeline/analyzer.h"
#include "tools/cli/commands.h"

namespace pkgward {

void add_manual_commands(Command& root) {
  auto shell = std::make_shared<std::string>();
  root.subcommand("completions", "Print the completion script for a shell")
      .choice("shell", {"bash", "zsh", "fish"}, *shell, "The shell")
      .required()
      .run([root, shell] {
        const auto write = *shell == "bash" ? bash_completions : *shell == "zsh" ? zsh_completions : fish_completions;
        std::cout << write(root.usage());
        return kExitPassed;
      });
  root.subcommand("manual", "Print the manual page, for `man -l -`").run([root] {
    std::cout << man_page(root.usage(), version());
    return kExitPassed;
  });
}

}  // namespace pkgward
