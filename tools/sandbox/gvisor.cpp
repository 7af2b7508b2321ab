// gVisor, a kernel in user space. It starts where bubblewrap would start the command, and sees the same files.

#include <nlohmann/json.hpp>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/sandbox/bubblewrap.h"
#include "tools/sandbox/observer.h"
#include "tools/sandbox/posix.h"
#include "tools/sandbox/syscall_filter.h"
#include "tools/sandbox/usage.h"

namespace pkgward {

std::string_view statx_library();

namespace {

constexpr const char* kGuestRoot = "/guest";
constexpr const char* kStatxLibrary = "/etc/statx.so";
// The shell stays as process 1, because a command in that place would ignore the signals that it does not handle.
constexpr const char* kGuestStart = R"(printf +; (exec "$@"); exit)";

std::filesystem::path runsc_program() {
  const auto program = find_program("runsc");
  if (!program) throw Error("the boundary gvisor needs runsc, which is not on PATH. On Debian: apt install runsc");
  return *program;
}

// gVisor's seccomp returns only EPERM. The calls that get ENOSYS on the host are left out: gVisor lacks them anyway.
nlohmann::json guest_filter() {
  nlohmann::json rules = nlohmann::json::array();
  for (const DeniedCall& call : denied_calls()) {
    if (call.error != EPERM) continue;
    nlohmann::json conditions = nlohmann::json::array();
    for (const ArgumentTest& test : call.tests) {
      conditions.push_back(
          {{"index", test.argument}, {"op", "SCMP_CMP_MASKED_EQ"}, {"value", test.mask}, {"valueTwo", test.value}});
    }
    rules.push_back(
        {{"names", nlohmann::json::array({call.name})}, {"action", "SCMP_ACT_ERRNO"}, {"args", conditions}});
  }
  return {{"defaultAction", "SCMP_ACT_ALLOW"}, {"syscalls", rules}};
}

// The OCI runtime configuration (config.json).
std::string guest_configuration(const Profile& profile, const std::vector<std::string>& command) {
  std::vector<std::string> words = {"/bin/sh", "-c", kGuestStart, "sh"};
  words.insert(words.end(), command.begin(), command.end());
  std::vector<std::string> variables;
  for (const auto& [name, value] : confined_environment(profile))
    variables.push_back(fmt::format("{}={}", name, value));
  // These capabilities apply only in the guest's kernel. They let an observed command become another user.
  std::vector<std::string> rights;
  if (profile.observer != nullptr) rights = {"CAP_CHOWN", "CAP_SETUID", "CAP_SETGID", "CAP_DAC_OVERRIDE", "CAP_KILL"};
  nlohmann::json namespaces;
  for (const char* type : {"pid", "ipc", "uts", "mount"}) namespaces.push_back({{"type", type}});
  const auto limit = [](const char* type, uint64_t most) {
    return nlohmann::json{{"type", type}, {"soft", most}, {"hard", most}};
  };
  const nlohmann::json configuration = {
      {"ociVersion", "1.0.0"},
      {"root", {{"path", kGuestRoot}, {"readonly", false}}},
      {"hostname", profile.host_name},
      {"process",
       {{"user", {{"uid", 0}, {"gid", 0}}},
        {"args", words},
        {"env", variables},
        {"cwd", profile.folder.string()},
        {"noNewPrivileges", true},
        {"capabilities", {{"bounding", rights}, {"effective", rights}, {"permitted", rights}}},
        {"rlimits", {limit("RLIMIT_NPROC", profile.limits.processes), limit("RLIMIT_CORE", 0)}}}},
      {"linux", {{"namespaces", namespaces}, {"seccomp", guest_filter()}}}};
  try {
    return configuration.dump();
  } catch (const nlohmann::json::type_error&) {
    throw Error("gVisor takes only UTF-8 in a command, its folder and its variables");
  }
}

class GvisorBoundary : public Boundary {
 public:
  void require_installed() const override {
    runsc_program();
    bubblewrap_boundary().require_installed();
  }

  SandboxLaunch launch(const Profile& profile, const std::vector<std::string>& command) const override {
    const std::string root = kGuestRoot;
    BubblewrapCall call(profile);
    // runsc needs capabilities to make its own namespaces and mounts, and drops them afterwards.
    call.add({"--uid", "0", "--gid", "0", "--cap-add", "ALL", "--tmpfs", "/tmp"});
    call.add({"--ro-bind", runsc_program(), "/runsc"});
    call.add_file("/bundle/config.json", guest_configuration(profile, command));
    call.add_view(root);
    call.add({"--dir", root + "/proc", "--dir", root + "/sys"});
    call.add_file(root + kStatxLibrary, statx_library());
    call.add_file(root + "/etc/ld.so.preload", kStatxLibrary);

    // The "host" network is bubblewrap's namespace, which has only a loopback interface.
    std::vector<std::string> runsc = {"/runsc", "--root=/tmp/state", "--network=host", "--ignore-cgroups",
                                      "--oci-seccomp"};
    if (profile.observer != nullptr) {
      runsc.insert(runsc.end(), {"--overlay2=all:memory", "--strace", "--debug-log-format=json",
                                 fmt::format("--debug-log=/proc/self/fd/{}", static_cast<int>(kTraceDescriptor)),
                                 "--strace-syscalls=" + join(profile.observer->traced_calls(), ",")});
    }
    runsc.insert(runsc.end(), {"run", "--bundle=/bundle", "sandbox"});
    SandboxLaunch launch = call.finish(runsc);
    launch.announces_start = true;
    return launch;
  }

  // Memory only: the guest's kernel enforces the process limit, and host threads do not map to its processes.
  std::string exceeded_limit(pid_t init, const SandboxLimits& limits) const override {
    return limit_passed({.kibibytes = usage_of(init, "runsc-memory").kibibytes}, limits);
  }
};

}  // namespace

const Boundary& gvisor_boundary() {
  static const GvisorBoundary boundary;
  return boundary;
}

}  // namespace pkgward
