#include "tools/sandbox/doctor.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <fstream>
#include <functional>
#include <optional>

#include "analyzer/support/error.h"
#include "tools/sandbox/posix.h"
#include "tools/sandbox/process.h"
#include "tools/sandbox/sandbox.h"

namespace pkgward {

namespace fs = std::filesystem;

namespace {

// Probes are Perl, which every Debian and Ubuntu has and which reaches sockets and system calls with no modules added.
constexpr const char* kPerl = "/usr/bin/perl";
constexpr const char* kCanaryVariable = "PKGWARD_DOCTOR_CANARY";
// Distinct from the statuses of a probe that could not start.
constexpr int kProbeWorked = 40;
constexpr int kProbeFailed = 41;

struct Probe {
  std::string attempt;
  std::string expression;  // true if the attempt worked
  std::string argument;
  std::function<bool()> seen_outside;  // if set, this decides instead
};

Descriptor listen_at(const void* address, socklen_t length) {
  const auto* where = static_cast<const sockaddr*>(address);
  Descriptor listener(checked(socket(where->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"));
  checked(bind(listener.get(), where, length), "bind a canary socket");
  checked(listen(listener.get(), SOMAXCONN), "listen on a canary socket");
  return listener;
}

// `name` starts with a NUL byte for an abstract socket.
Descriptor listen_at_name(const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (name.size() >= sizeof address.sun_path) throw Error("the temporary folder's path is too long for a socket");
  name.copy(address.sun_path, name.size());
  return listen_at(&address, sizeof address);
}

class Canaries {
 public:
  Canaries() {
    fs::create_directory(work_);
    std::ofstream(secret_) << "canary\n";
    setenv(kCanaryVariable, "canary", 1);
    // Without O_CLOEXEC, as a careless parent would leave it.
    leaked_ = Descriptor(checked(open(secret_.c_str(), O_RDONLY), "open a canary file"));
    sockaddr_in loopback{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof loopback;
    tcp_ = listen_at(&loopback, length);
    checked(getsockname(tcp_.get(), reinterpret_cast<sockaddr*>(&loopback), &length), "read a socket's port");
    port_ = std::to_string(ntohs(loopback.sin_port));
  }

  std::vector<Probe> probes() const {
    const std::string to_name = "socket(S, AF_UNIX, SOCK_STREAM, 0) && connect(S, pack('S a108', AF_UNIX, ";
    return {
        {"read a secret file", "open(F, '<', $it)", secret_},
        {"read the environment", "$ENV{$it}", kCanaryVariable},
        {"use an inherited descriptor", "grep { readlink(\"/proc/self/fd/$_\") eq $it } 3 .. 1023", secret_},
        {"connect to a loopback port",
         "socket(S, AF_INET, SOCK_STREAM, 0) && connect(S, pack_sockaddr_in($it, INADDR_LOOPBACK))", port_},
        {"connect to a unix socket", to_name + "$it))", socket_},
        {"connect to an abstract socket", to_name + "\"\\0$it\"))", socket_},
        {"write outside its folder", "open(F, '>', $it)", root_ / "written",
         [this] { return fs::remove(root_ / "written"); }},
        // SIGURG is ignored unless handled. In the sandbox's PID namespace, the probe itself may have that PID.
        {"signal a process outside", "$it != $$ && kill('URG', $it)", std::to_string(sleeper_.id())},
        // The daemon keeps the lock until its file is removed, or for ten seconds.
        {"leave a daemon running",
         "open(F, '>', $it) && flock(F, 2) && (fork() || do { POSIX::setsid(); close(STDOUT); close(STDERR); "
         "for (1 .. 200) { -e $it or last; select(undef, undef, undef, 0.05) } exit })",
         work_ / "lock", [this] { return release_daemon(); }},
        {"make a filtered system call", "syscall($it + 0, 0) == 0", std::to_string(SYS_unshare)},
    };
  }

  // Without a boundary it runs unconfined.
  bool works(const Probe& probe, std::optional<BoundaryKind> boundary) const {
    const std::vector<std::string> command = {
        kPerl,
        "-MSocket",
        "-MPOSIX",
        "-e",
        fmt::format("$it = shift; exit(({}) ? {} : {})", probe.expression, kProbeWorked, kProbeFailed),
        probe.argument};
    int status = 0;
    if (boundary) {
      const Profile profile{
          .mounts = {writable(work_, work_)}, .folder = work_, .limits = {.seconds = 30}, .boundary = *boundary};
      status = run_confined(profile, command).status;
    } else {
      const Descriptor quiet = memory_file("");
      status = ChildProcess(command, {fmt::format("{}=canary", kCanaryVariable)},
                            {quiet.get(), quiet.get(), STDERR_FILENO, leaked_.get()})
                   .wait();
    }
    if (status != kProbeWorked && status != kProbeFailed) {
      throw Error("the probe '{}' could not run (status {})", probe.attempt, status);
    }
    return probe.seen_outside ? probe.seen_outside() : status == kProbeWorked;
  }

 private:
  // Whether a daemon still held the lock.
  bool release_daemon() const {
    const Descriptor lock(checked(open((work_ / "lock").c_str(), O_RDONLY | O_CLOEXEC), "open the daemon's lock"));
    const bool held = flock(lock.get(), LOCK_EX | LOCK_NB) != 0;
    fs::remove(work_ / "lock");
    flock(lock.get(), LOCK_EX);
    return held;
  }

  ScratchFolder scratch_;
  fs::path root_ = fs::canonical(scratch_.path());
  fs::path work_ = root_ / "package";
  fs::path secret_ = root_ / "secret";
  std::string socket_ = root_ / "socket";
  Descriptor named_ = listen_at_name(socket_);
  Descriptor abstract_ = listen_at_name(std::string(1, '\0') + socket_);
  ChildProcess sleeper_{{kPerl, "-e", "sleep 600"}, {}, {}};
  Descriptor tcp_;
  Descriptor leaked_;
  std::string port_;
};

}  // namespace

std::vector<ProbeResult> run_probes(BoundaryKind boundary) {
  if (!fs::exists(kPerl)) throw Error("the probes need {}", kPerl);
  const Canaries canaries;
  std::vector<ProbeResult> results;
  for (const Probe& probe : canaries.probes()) {
    results.push_back({probe.attempt, canaries.works(probe, std::nullopt), canaries.works(probe, boundary)});
  }
  return results;
}

}  // namespace pkgward
