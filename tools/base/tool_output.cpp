#include "tools/base/tool_output.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <utility>

#include "analyzer/support/error.h"
#include "analyzer/support/limits.h"
#include "analyzer/support/text.h"
#include "tools/base/descriptor.h"

namespace pkgward {
namespace {

constexpr size_t kLongestToolOutput = 256 * kMiB;

std::vector<std::string> environment_with(const std::vector<std::string>& changes) {
  // npm reads its variables in any letter case.
  const auto name_in = [](std::string_view entry) { return lowercase(entry.substr(0, entry.find('='))); };
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (std::ranges::count(changes, name_in(*entry), name_in) == 0) entries.emplace_back(*entry);
  }
  std::ranges::copy_if(changes, std::back_inserter(entries),
                       [](const std::string& entry) { return contains(entry, "="); });
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

// A child process in its own session. The destructor kills its process group unless succeeds() has reaped it.
class RunningTool {
 public:
  RunningTool(std::vector<std::string> words, const ToolSetting& setting, const Descriptor& output) {
    if (contains(words[0], "/")) words[0] = std::filesystem::absolute(words[0]);
    std::vector<std::string> environment = environment_with(setting.environment);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    // Its error output is discarded, since it may quote a configured URL with its password.
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addchdir_np(&actions, setting.folder.c_str());
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    const int failure = posix_spawnp(&id_, words[0].c_str(), &actions, &attributes, pointers_to(words).data(),
                                     pointers_to(environment).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) throw Error("cannot run {}: {}", words[0], std::strerror(failure));
  }
  RunningTool(const RunningTool&) = delete;
  RunningTool& operator=(const RunningTool&) = delete;
  ~RunningTool() {
    if (id_ == 0) return;
    kill(-id_, SIGKILL);
    succeeds();
  }

  bool succeeds() {
    const pid_t id = std::exchange(id_, 0);
    int status = 0;
    return TEMP_FAILURE_RETRY(waitpid(id, &status, 0)) == id && status == 0;
  }

 private:
  pid_t id_ = 0;
};

}  // namespace

void run_tool(const std::vector<std::string>& command, const ToolSetting& setting,
              const std::function<void(std::string_view)>& take) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot run {}: {}", command[0], std::strerror(errno));
  const Descriptor reader(ends[0]);
  RunningTool tool(command, setting, Descriptor(ends[1]));
  const auto deadline = std::chrono::steady_clock::now() + setting.patience;
  std::array<char, 1 << 16> piece{};
  for (pollfd watched{reader.get(), POLLIN};;) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw Error("{} took more than {} seconds", command[0], setting.patience.count());
    }
    if (poll(&watched, 1, 1000) <= 0) continue;
    const ssize_t count = TEMP_FAILURE_RETRY(read(reader.get(), piece.data(), piece.size()));
    if (count <= 0) break;
    take({piece.data(), static_cast<size_t>(count)});
  }
  if (!tool.succeeds()) throw Error("{} failed", command[0]);
}

std::string tool_output(const std::vector<std::string>& command, const ToolSetting& setting) {
  std::string output;
  run_tool(command, setting, [&](std::string_view bytes) {
    output += bytes;
    if (output.size() > kLongestToolOutput) throw Error("{} prints without end", command[0]);
  });
  return output;
}

std::string tool_output(const std::vector<std::string>& command, const std::filesystem::path& folder) {
  return tool_output(command, ToolSetting{.folder = folder});
}

}  // namespace pkgward
