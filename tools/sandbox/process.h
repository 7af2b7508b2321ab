#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace pkgward {

// A child process. It is killed if it outlives the object.
class ChildProcess {
 public:
  // `command[0]` is a path. The child's descriptor N is `descriptors[N]`, and it has no others.
  ChildProcess(const std::vector<std::string>& command, const std::vector<std::string>& environment,
               const std::vector<int>& descriptors);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  pid_t id() const { return id_; }
  void kill() const;
  // The exit status, or 128 plus the signal.
  int wait();

 private:
  pid_t id_ = 0;
  std::optional<int> status_;
};

// The standard output of one of the user's own tools, run unconfined with this process's environment.
// Throws Error if it fails.
std::string output_of(const std::vector<std::string>& command);

}  // namespace pkgward
