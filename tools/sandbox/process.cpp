#include "tools/sandbox/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>

#include "analyzer/support/error.h"
#include "tools/sandbox/posix.h"

namespace pkgward {
namespace {

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

ChildProcess::ChildProcess(const std::vector<std::string>& command, const std::vector<std::string>& environment,
                           const std::vector<int>& descriptors) {
  // Duplicate them above the target numbers first, so that one dup2 cannot overwrite the source of the next.
  const int count = static_cast<int>(descriptors.size());
  std::vector<Descriptor> copies;
  copies.reserve(descriptors.size());
  for (const int descriptor : descriptors) {
    copies.emplace_back(checked(fcntl(descriptor, F_DUPFD_CLOEXEC, count), "copy a descriptor"));
  }
  const auto arguments = c_strings(command);
  const auto variables = c_strings(environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int failure = 0;
  for (int number = 0; number < count && failure == 0; ++number) {
    failure = posix_spawn_file_actions_adddup2(&actions, copies[number].get(), number);
  }
  if (failure == 0) failure = posix_spawn_file_actions_addclosefrom_np(&actions, count);
  if (failure == 0) failure = posix_spawn(&id_, arguments[0], &actions, nullptr, arguments.data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw Error("cannot start {}: {}", command[0], std::strerror(failure));
}

ChildProcess::~ChildProcess() {
  kill();
  wait();
}

void ChildProcess::kill() const {
  if (!status_) ::kill(id_, SIGKILL);
}

int ChildProcess::wait() {
  while (!status_) {
    int status = 0;
    const pid_t ended = waitpid(id_, &status, 0);
    if (ended == id_) status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    if (ended < 0 && errno != EINTR) status_ = 255;
  }
  return *status_;
}

std::string output_of(const std::vector<std::string>& command) {
  std::vector<std::string> environment;
  for (char** variable = environ; *variable != nullptr; ++variable) environment.emplace_back(*variable);
  const Descriptor nothing = memory_file("");
  Pipe output;
  ChildProcess process(command, environment, {nothing.get(), output.writer.get(), STDERR_FILENO});
  output.writer = Descriptor();
  std::string text;
  std::array<char, 4096> buffer{};
  while (const int size = checked(read(output.reader.get(), buffer.data(), buffer.size()), "read from a pipe")) {
    text.append(buffer.data(), size);
  }
  if (const int status = process.wait(); status != 0) throw Error("{} ended with status {}", command[0], status);
  return text;
}

}  // namespace pkgward
