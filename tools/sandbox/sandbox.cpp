#include "tools/sandbox/sandbox.h"

#include <poll.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>
#include <nlohmann/json.hpp>
#include <optional>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/sandbox/bubblewrap.h"
#include "tools/sandbox/inner_sockets.h"
#include "tools/sandbox/interrupt.h"
#include "tools/sandbox/observer.h"
#include "tools/sandbox/posix.h"
#include "tools/sandbox/process.h"

namespace pkgward {
namespace {

constexpr size_t kKeptOutput = 16384;
constexpr std::chrono::milliseconds kSamplePeriod(50);

// PID 1 of a sandbox. When it dies, the kernel kills every other process in the namespace.
class SandboxInit {
 public:
  explicit SandboxInit(pid_t id) : id_(id), handle_(checked(syscall(SYS_pidfd_open, id, 0), "watch the sandbox")) {}
  ~SandboxInit() {
    kill();
    pollfd ended{handle_.get(), POLLIN};
    while (poll(&ended, 1, -1) < 0 && errno == EINTR) {
    }
  }

  pid_t id() const { return id_; }
  void kill() const { syscall(SYS_pidfd_send_signal, handle_.get(), SIGKILL, nullptr, 0); }

 private:
  pid_t id_;
  Descriptor handle_;
};

class ConfinedRun {
 public:
  ConfinedRun(const Profile& profile, const OutputSink& sink) : profile_(profile), sink_(sink) {}

  Outcome run(const std::vector<std::string>& command) {
    const SandboxLaunch call = boundary_.launch(profile_, command);
    awaits_start_ = call.announces_start;
    Pipe input;
    input.writer = Descriptor();
    std::vector<int> descriptors = {input.reader.get(), streams_[0].writer.get(), streams_[1].writer.get(),
                                    streams_[kStatusStream].writer.get(), start_.reader.get()};
    if (profile_.observer != nullptr) descriptors.push_back(streams_[kTraceStream].writer.get());
    for (const Descriptor& file : call.files) descriptors.push_back(file.get());
    bubblewrap_.emplace(call.command, std::vector<std::string>(), descriptors);
    for (Pipe& stream : streams_) stream.writer = Descriptor();

    while (streams_[kStatusStream].reader) {
      read_streams();
      if (!released_ && contains(status_, "\n")) release();
      enforce_limits();
    }
    outcome_.status = bubblewrap_->wait();
    init_.reset();
    while (read_streams()) {
    }
    if (proxy_) outcome_.contacts = proxy_->finish();
    outcome_.seconds = elapsed();
    if (interrupted()) outcome_.stopped_by = "an interruption";
    // bubblewrap reports an exit code only for a command that it started.
    if (outcome_.stopped_by.empty() && (!listening_ || awaits_start_ || !contains(status_, "\"exit-code\""))) {
      throw Error("{}", explain_setup_failure(outcome_.output.empty() ? setup_failure_ : outcome_.output));
    }
    return std::move(outcome_);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr size_t kStatusStream = 2;
  static constexpr size_t kTraceStream = 3;

  double elapsed() const { return std::chrono::duration<double>(Clock::now() - began_).count(); }

  // bubblewrap has made the namespaces, and holds the command back until the proxy listens in them.
  void release() {
    released_ = true;
    const pid_t id = nlohmann::json::parse(status_.substr(0, status_.find('\n'))).at("child-pid");
    try {
      init_.emplace(id);
      if (profile_.observer != nullptr) {
        profile_.observer->listen(id);
      } else {
        proxy_.emplace(
            profile_.network, [id](int type, uint16_t port) { return bind_inside(id, type, port); },
            profile_.interceptor);
      }
      listening_ = true;
      start_.writer = Descriptor();
    } catch (const Error& error) {
      setup_failure_ = error.what();
      kill();
    }
  }

  void kill() {
    if (init_) init_->kill();
    bubblewrap_->kill();
  }

  void enforce_limits() {
    if (Clock::now() < next_sample_ || !outcome_.stopped_by.empty()) return;
    next_sample_ = Clock::now() + kSamplePeriod;
    if (interrupted()) {
      outcome_.stopped_by = "an interruption";
    } else if (elapsed() > static_cast<double>(profile_.limits.seconds)) {
      outcome_.stopped_by = fmt::format("the limit of {} s (--sandbox-seconds)", profile_.limits.seconds);
    } else if (init_) {
      outcome_.stopped_by = boundary_.exceeded_limit(init_->id(), profile_.limits);
    }
    if (!outcome_.stopped_by.empty()) kill();
  }

  // Whether anything happened.
  bool read_streams() {
    std::array<pollfd, 4> watched{};
    for (size_t index = 0; index < watched.size(); ++index) watched[index] = {streams_[index].reader.get(), POLLIN};
    const int wait = streams_[kStatusStream].reader ? static_cast<int>(kSamplePeriod.count()) : 0;
    if (poll(watched.data(), watched.size(), wait) <= 0) return false;
    for (size_t index = 0; index < watched.size(); ++index) {
      if (watched[index].revents == 0) continue;
      std::array<char, 16384> buffer;
      const size_t size = checked(read(watched[index].fd, buffer.data(), buffer.size()), "read the sandbox's output");
      if (size == 0) {
        streams_[index].reader = Descriptor();
      } else if (index == kStatusStream) {
        status_.append(buffer.data(), size);
      } else if (index != kTraceStream) {
        take_output(static_cast<int>(index) + 1, {buffer.data(), size});
      } else if (profile_.observer != nullptr) {
        profile_.observer->take_log({buffer.data(), size});
      }
    }
    return true;
  }

  void take_output(int stream, std::string_view bytes) {
    if (stream == STDOUT_FILENO && std::exchange(awaits_start_, false)) bytes.remove_prefix(1);
    outcome_.output.append(bytes);
    if (outcome_.output.size() > kKeptOutput) outcome_.output.erase(0, outcome_.output.size() - kKeptOutput);
    if (sink_ && !bytes.empty()) sink_(stream, bytes);
  }

  const Profile& profile_;
  const Boundary& boundary_ = boundary_of(profile_.boundary);
  const OutputSink& sink_;
  const Clock::time_point began_ = Clock::now();
  Clock::time_point next_sample_ = began_ + kSamplePeriod;
  std::array<Pipe, 4> streams_;  // output, errors, bubblewrap's status, and the log of a guest's kernel
  Pipe start_;                   // closing it starts the command, so it must outlive the processes
  std::optional<Proxy> proxy_;
  std::optional<ChildProcess> bubblewrap_;
  std::optional<SandboxInit> init_;
  bool released_ = false;
  bool listening_ = false;
  bool awaits_start_ = false;
  std::string status_;
  std::string setup_failure_;
  Outcome outcome_;
};

}  // namespace

std::string Outcome::ending() const {
  return stopped_by.empty() ? fmt::format("ended with status {}", status) : "was stopped by " + stopped_by;
}

Outcome run_confined(const Profile& profile, const std::vector<std::string>& command, const OutputSink& sink) {
  stop_if_interrupted();
  return ConfinedRun(profile, sink).run(command);
}

}  // namespace pkgward
