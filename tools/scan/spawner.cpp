#include "tools/scan/spawner.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <set>

#include "tools/scan/confinement.h"

namespace pkgward {
namespace {

// Any other request is the id of a child to end.
constexpr uint64_t kSpawnRequest = 0;

int wait_for_process(pid_t id) {
  int status = 0;
  while (waitpid(id, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

int end_process(pid_t id) {
  kill(id, SIGKILL);
  return wait_for_process(id);
}

// A forked process must never unwind into the code that forked it, nor run that code's exit handlers.
[[noreturn]] void run_and_exit(const char* name, const std::function<void()>& body) {
  prctl(PR_SET_NAME, name);
  try {
    body();
  } catch (...) {
    _exit(EXIT_FAILURE);
  }
  _exit(EXIT_SUCCESS);
}

void serve_spawn_requests(Channel& parent, const std::function<void(Channel&)>& work, std::set<pid_t>& children) {
  for (;; parent.flush()) {
    if (const auto request = static_cast<pid_t>(parent.take_number()); request != kSpawnRequest) {
      parent.put(children.erase(request) != 0 ? end_process(request) : 0);
      continue;
    }
    Descriptor socket = parent.take_descriptor();
    const pid_t child = fork();
    if (child == 0) {
      run_and_exit("pkgward-worker", [&] {
        parent = Channel();
        Channel channel(std::move(socket));
        work(channel);
      });
    }
    parent.put(child > 0 ? child : -errno);
    if (child > 0) children.insert(child);
  }
}

void run_spawner(Descriptor socket, const std::function<void(Channel&)>& work) {
  // Signals to the whole group are for the main process, which may want its scans to finish.
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) std::signal(number, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  forget_inheritance(socket);
  Channel parent(std::move(socket));
  std::set<pid_t> children;
  try {
    serve_spawn_requests(parent, work, children);
  } catch (const ChannelClosed&) {
    for (const pid_t child : children) kill(child, SIGKILL);
    for (const pid_t child : children) wait_for_process(child);
  }
}

}  // namespace

Spawner::Spawner(const std::function<void(Channel&)>& work) {
  std::pair<Descriptor, Descriptor> sockets = Channel::make_sockets();
  id_ = fork();
  if (id_ < 0) throw Error("cannot start a worker process: {}", std::strerror(errno));
  if (id_ == 0) {
    run_and_exit("pkgward-spawner", [&] {
      sockets.first = Descriptor();
      run_spawner(std::move(sockets.second), work);
    });
  }
  channel_ = Channel(std::move(sockets.first));
}

Spawner::~Spawner() {
  channel_.hang_up();
  wait_for_process(id_);
}

Spawner::Child Spawner::spawn() {
  auto [ours, theirs] = Channel::make_sockets();
  const std::lock_guard lock(mutex_);
  channel_.put(kSpawnRequest);
  channel_.put_descriptor(theirs);
  const auto child = static_cast<pid_t>(channel_.take_number());
  if (child < 0) throw Error("cannot start a worker process: {}", std::strerror(-child));
  return {child, Channel(std::move(ours))};
}

std::optional<int> Spawner::end(pid_t child) try {
  const std::lock_guard lock(mutex_);
  channel_.put(child);
  channel_.flush();
  return static_cast<int>(channel_.take_number());
} catch (const ChannelClosed&) {
  return std::nullopt;
}

}  // namespace pkgward
