#pragma once

#include <sys/types.h>

#include <functional>
#include <mutex>
#include <optional>

#include "tools/scan/channel.h"

namespace pkgward {

// A fork server: a copy of this process from before it read credentials or started threads. A worker that it forks late
// inherits no secrets, and need not load the program again.
class Spawner {
 public:
  struct Child {
    pid_t id = 0;
    Channel channel;
  };

  // Each child runs `work`, and ends when that returns.
  explicit Spawner(const std::function<void(Channel&)>& work);
  // Ends every child and waits for it.
  ~Spawner();

  // Throws Error if no process can be started.
  Child spawn();
  // Ends the child if it still runs. Gives its status as from waitpid, if that is known.
  std::optional<int> end(pid_t child);

 private:
  std::mutex mutex_;
  pid_t id_ = 0;
  Channel channel_;
};

}  // namespace pkgward
