#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace pkgward {

// Watches a sandbox from outside.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual std::vector<std::string> traced_calls() const = 0;
  // The network namespace of the process `inside` is ready, and the command has not started yet.
  virtual void listen(pid_t inside) = 0;
  // The log of the sandbox's kernel, as it comes: one JSON object a line.
  virtual void take_log(std::string_view bytes) = 0;
};

}  // namespace pkgward
