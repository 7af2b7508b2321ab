#include "tools/sandbox/bubblewrap.h"

#include <sys/resource.h>

#include <algorithm>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/sandbox/interceptor.h"
#include "tools/sandbox/posix.h"
#include "tools/sandbox/proxy.h"
#include "tools/sandbox/restriction.h"
#include "tools/sandbox/syscall_filter.h"
#include "tools/sandbox/usage.h"

namespace pkgward {

namespace fs = std::filesystem;

namespace {

uint64_t memory_bytes(const SandboxLimits& limits) { return std::min<uint64_t>(limits.memory_mib, 1ULL << 40) << 20; }

std::map<std::string, std::string> made_up_files(const Profile& profile) {
  // gVisor runs as root of its user namespace, which maps to the calling user.
  const bool is_mapped = profile.boundary == BoundaryKind::kGvisor;
  const uid_t user = is_mapped ? 0 : getuid();
  const gid_t group = is_mapped ? 0 : getgid();
  auto files = profile.files;
  files.insert({{"/etc/passwd", fmt::format("sandbox:x:{}:{}::{}:/bin/sh\n", user, group, kSandboxHome)},
                {"/etc/group", fmt::format("sandbox:x:{}:\n", group)},
                {"/etc/hosts", fmt::format("127.0.0.1 localhost {}\n", profile.host_name)},
                {"/etc/nsswitch.conf", "hosts: files dns\n"},
                {"/etc/resolv.conf", "nameserver 127.0.0.1\n"}});
  if (profile.interceptor != nullptr) files[kSandboxAuthority] = profile.interceptor->authority_pem();
  return files;
}

uint64_t within_hard_limit(int resource, uint64_t wanted) {
  rlimit limit{};
  checked(getrlimit(resource, &limit), "read a resource limit");
  return std::min<uint64_t>(wanted, limit.rlim_max);
}

fs::path bubblewrap_program() {
  const auto program = find_program("bwrap");
  if (!program)
    throw Error("the sandbox needs bubblewrap, and bwrap is not on PATH. On Debian: apt install bubblewrap");
  return *program;
}

class BubblewrapBoundary : public Boundary {
 public:
  void require_installed() const override { bubblewrap_program(); }

  SandboxLaunch launch(const Profile& profile, const std::vector<std::string>& command) const override {
    if (profile.observer != nullptr) throw Error("only gVisor can record what a command does");
    BubblewrapCall call(profile);
    // /proc is read-only because root may write to files that it owns there, even without capabilities.
    call.add({"--disable-userns", "--cap-drop", "ALL", "--hostname", profile.host_name, "--remount-ro", "/proc"});
    call.add_view("");
    for (const auto& [name, value] : confined_environment(profile)) call.add({"--setenv", name, value});
    call.add({"--chdir", profile.folder, "--seccomp", call.pass(compile_syscall_filter())});
    // The limits are set inside, where the kernel counts only the sandbox's own processes.
    std::vector<std::string> limited = {
        "/usr/bin/prlimit", "--core=0",
        fmt::format("--nproc={}", within_hard_limit(RLIMIT_NPROC, profile.limits.processes)),
        fmt::format("--data={}", within_hard_limit(RLIMIT_DATA, memory_bytes(profile.limits))), "--"};
    limited.insert(limited.end(), command.begin(), command.end());
    return call.finish(limited);
  }

  std::string exceeded_limit(pid_t init, const SandboxLimits& limits) const override {
    return limit_passed(usage_of(init), limits);
  }
};

}  // namespace

const Boundary& bubblewrap_boundary() {
  static const BubblewrapBoundary boundary;
  return boundary;
}

BubblewrapCall::BubblewrapCall(const Profile& profile) : profile_(profile) {
  // --unshare-all alone would go on without a user namespace.
  add({"--unshare-all", "--unshare-user", "--die-with-parent", "--new-session", "--clearenv"});
  add({"--proc", "/proc", "--dev", "/dev"});
}

std::string BubblewrapCall::pass(Descriptor file) {
  launch_.files.push_back(std::move(file));
  return std::to_string((profile_.observer != nullptr ? kTraceDescriptor : kStartDescriptor) + launch_.files.size());
}

void BubblewrapCall::add_file(const std::string& path, std::string_view bytes) {
  add({"--perms", "0644", "--file", pass(memory_file(bytes)), path});
}

void BubblewrapCall::add_system(const std::string& root) {
  add({"--ro-bind", "/usr", root + "/usr"});
  for (const char* folder : {"/bin", "/sbin", "/lib", "/lib32", "/lib64"}) {
    if (fs::is_symlink(folder)) {
      add({"--symlink", fs::read_symlink(folder), root + folder});
    } else {
      add({"--ro-bind-try", folder, root + folder});
    }
  }
  // The rest of /etc may hold registry tokens and keys.
  for (const char* path : {"/etc/alternatives", "/etc/ld.so.cache", "/etc/os-release", "/etc/ssl/certs",
                           "/etc/ssl/openssl.cnf", "/etc/pki/ca-trust/extracted", "/etc/pki/tls/certs"}) {
    add({"--ro-bind-try", path, root + path});
  }
  for (const char* folder : {"/usr/etc", "/usr/local/etc"}) {
    if (fs::is_directory(fs::symlink_status(folder))) add({"--tmpfs", root + folder, "--remount-ro", root + folder});
  }
}

void BubblewrapCall::add_mount(const Mount& mount, const std::string& root) {
  const std::string target = root + mount.target.string();
  if (mount.access != Mount::Access::kHide) {
    add({mount.access == Mount::Access::kWrite ? "--bind" : "--ro-bind", mount.source, target});
  } else if (fs::is_directory(mount.source)) {
    add({"--tmpfs", target, "--remount-ro", target});
  } else if (root.empty()) {
    // A hidden file reads as empty, which tools handle better than a permission error.
    add({"--dev-bind", "/dev/null", target});
  } else {
    // gVisor cannot open the host's /dev/null, so an empty file is mounted instead.
    add({"--ro-bind-data", pass(memory_file("")), target});
  }
}

void BubblewrapCall::add_view(const std::string& root) {
  // An observed command may switch to another user, who could not enter folders that bubblewrap makes implicitly.
  if (profile_.observer != nullptr) {
    add({"--dir", root + "/etc/ssl"});
    for (const Mount& mount : profile_.mounts) add({"--dir", root + mount.target.parent_path().string()});
  }
  add_system(root);
  for (const std::string_view folder : {"/tmp", "/dev/shm", kSandboxHome}) {
    if (folder == kSandboxHome && profile_.observer != nullptr) continue;
    add({"--size", std::to_string(memory_bytes(profile_.limits)), "--tmpfs", root + std::string(folder)});
  }
  for (const Mount& mount : profile_.mounts) add_mount(mount, root);
  for (const auto& [name, program] : profile_.commands)
    add({"--symlink", program, fmt::format("{}/sandbox/bin/{}", root, name)});
  for (const auto& [path, text] : made_up_files(profile_)) add_file(root + path, text);
}

SandboxLaunch BubblewrapCall::finish(const std::vector<std::string>& command) {
  add({"--remount-ro", "/dev", "--remount-ro", "/", "--json-status-fd", std::to_string(kStatusDescriptor), "--block-fd",
       std::to_string(kStartDescriptor)});
  // Options travel in a file, since every user can read a command line and granted variables may be secret.
  std::string packed;
  for (const std::string& option : options_) {
    if (option.find('\0') != std::string::npos) throw Error("a path or variable for the sandbox holds a NUL byte");
    packed.append(option).push_back('\0');
  }
  launch_.command = {bubblewrap_program(), "--args", pass(memory_file(packed))};
  launch_.command.insert(launch_.command.end(), command.begin(), command.end());
  return std::move(launch_);
}

std::map<std::string, std::string> confined_environment(const Profile& profile) {
  std::vector<std::string> path = profile.tool_folders;
  if (!profile.commands.empty()) path.emplace_back("/sandbox/bin");
  path.insert(path.end(), {"/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"});
  path.insert(path.end(), profile.dependency_folders.begin(), profile.dependency_folders.end());
  std::erase_if(path, [](const std::string& folder) { return contains(folder, ":"); });

  auto variables = profile.environment;
  variables.insert({{"PATH", join(path, ":")}, {"HOME", kSandboxHome}, {"USER", "sandbox"}, {"LANG", "C.UTF-8"}});
  for (const char* name : {"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"}) {
    if (profile.observer == nullptr) variables[name] = fmt::format("http://127.0.0.1:{}", kProxyPort);
  }
  return variables;
}

std::string explain_setup_failure(std::string_view output) {
  std::string text =
      fmt::format("the sandbox could not be set up, so nothing was run ({}).", shortened(trim(output), 400));
  if (contains(output, "Unknown option")) return text + " It needs bubblewrap 0.8 or later.";
  for (const char* sign : {"namespace", "uid map", "RTM_NEWADDR", "mount proc"}) {
    if (!contains(output, sign)) continue;
    if (const std::string cause = namespace_restriction(); !cause.empty())
      return fmt::format("{} This host forbids user namespaces. {}", text, cause);
    return text +
           " This host forbids user namespaces. To allow them: on Ubuntu 24.04 and later, give bwrap an AppArmor "
           "profile with the rule 'userns,'; elsewhere, set the sysctl user.max_user_namespaces above 0 and "
           "kernel.unprivileged_userns_clone to 1; in Docker, pass --security-opt with each of seccomp=unconfined, "
           "apparmor=unconfined and systempaths=unconfined.";
  }
  return text;
}

}  // namespace pkgward
