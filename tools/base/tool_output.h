#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace pkgward {

struct ToolSetting {
  std::filesystem::path folder = "/";    // the default keeps it away from any project's configuration
  std::vector<std::string> environment;  // "NAME=value" sets a variable, and "NAME" removes it
  std::chrono::seconds patience{600};
};

// Runs one of the user's own programs, such as npm or git, with no shell and no terminal, and streams its standard
// output to `take`. Throws Error if it cannot start, fails or times out.
void run_tool(const std::vector<std::string>& command, const ToolSetting& setting,
              const std::function<void(std::string_view)>& take);
std::string tool_output(const std::vector<std::string>& command, const ToolSetting& setting);
std::string tool_output(const std::vector<std::string>& command, const std::filesystem::path& folder = "/");

}  // namespace pkgward
