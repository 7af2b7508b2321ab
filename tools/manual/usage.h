#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pkgward {

// A command as its definition describes it. The manual page and the completions are written from this alone.
struct Usage {
  struct Option {
    std::vector<std::string> flags;  // with their dashes; empty for a positional argument
    std::string placeholder;         // empty if it takes no value
    std::vector<std::string> choices;
    std::string default_value;
    std::string help;
    bool required = false;
    bool repeats = false;
  };

  std::string name;
  std::string summary;
  std::string footer;
  std::vector<Option> options;
  std::vector<Usage> commands;
};

// In the man macros of roff.
std::string man_page(const Usage& program, std::string_view version);

std::string bash_completions(const Usage& program);
std::string zsh_completions(const Usage& program);
std::string fish_completions(const Usage& program);

}  // namespace pkgward
