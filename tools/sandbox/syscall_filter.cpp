#include "tools/sandbox/syscall_filter.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

#include "analyzer/support/error.h"
#include "tools/sandbox/posix.h"

namespace pkgward {
namespace {

// libseccomp may not know fchmodat2 (Linux 6.6) by name. Its number is the same on every architecture.
constexpr int kFchmodat2 = 452;

class FilterRules {
 public:
  FilterRules() {
    if (!context_) throw Error("cannot start a seccomp filter");
  }

  void deny(int call, int error, const std::vector<scmp_arg_cmp>& conditions = {}) {
    require(seccomp_rule_add_array(context_.get(), SCMP_ACT_ERRNO(error), call, conditions.size(), conditions.data()));
  }
  void deny(const char* call, int error, const std::vector<scmp_arg_cmp>& conditions = {}) {
    deny(seccomp_syscall_resolve_name(call), error, conditions);
  }
  void write_to(int file) { require(seccomp_export_bpf(context_.get(), file)); }

 private:
  static void require(int result) {
    if (result < 0) throw Error("cannot build the seccomp filter: {}", std::strerror(-result));
  }

  // Calls through another architecture's table, such as 32-bit x86, kill the caller.
  std::unique_ptr<void, void (*)(void*)> context_{seccomp_init(SCMP_ACT_ALLOW), seccomp_release};
};

using DeniedCalls = std::vector<DeniedCall>;

ArgumentTest has_bits(unsigned argument, uint64_t bits) { return {argument, bits, bits}; }
// The kernel ignores the upper half of an int argument, so the filter must too.
ArgumentTest is_int(unsigned argument, uint64_t value) { return {argument, 0xffffffff, value}; }
scmp_arg_cmp comparison_of(const ArgumentTest& test) {
  return {test.argument, SCMP_CMP_MASKED_EQ, test.mask, test.value};
}

void deny_kernel_surface(DeniedCalls& calls) {
  for (const char* call : {"ptrace",
                           "process_vm_readv",
                           "process_vm_writev",
                           "pidfd_getfd",
                           "kcmp",
                           "add_key",
                           "request_key",
                           "keyctl",
                           "bpf",
                           "perf_event_open",
                           "userfaultfd",
                           "syslog",
                           "acct",
                           "quotactl",
                           "open_by_handle_at",
                           "unshare",
                           "setns",
                           "mount",
                           "umount2",
                           "pivot_root",
                           "chroot",
                           "open_tree",
                           "move_mount",
                           "fsopen",
                           "fsconfig",
                           "fsmount",
                           "fspick",
                           "mount_setattr",
                           "init_module",
                           "finit_module",
                           "delete_module",
                           "kexec_load",
                           "kexec_file_load",
                           "reboot",
                           "swapon",
                           "swapoff",
                           "modify_ldt",
                           "fanotify_init"}) {
    calls.push_back({call, EPERM});
  }
  // These pass their arguments in memory, which seccomp cannot inspect. On ENOSYS, libraries use the older calls.
  for (const char* call : {"clone3", "openat2", "io_uring_setup", "io_uring_enter", "io_uring_register"}) {
    calls.push_back({call, ENOSYS});
  }
  calls.push_back({"clone", EPERM, {has_bits(0, CLONE_NEWUSER)}});
  for (const int request : {TIOCSTI, TIOCLINUX}) calls.push_back({"ioctl", EPERM, {is_int(1, request)}});
}

// A network namespace does not confine every family: vsock reaches the hypervisor.
void deny_rare_sockets(FilterRules& rules) {
  for (int family = 0; family < AF_NETLINK; ++family) {
    if (family == AF_UNIX || family == AF_INET || family == AF_INET6) continue;
    rules.deny("socket", EAFNOSUPPORT, {comparison_of(is_int(0, family))});
  }
  rules.deny("socket", EAFNOSUPPORT, {{0, SCMP_CMP_GT, AF_NETLINK, 0}});
  rules.deny("socket", EAFNOSUPPORT, {{0, SCMP_CMP_EQ, AF_NETLINK, 0}, {2, SCMP_CMP_NE, NETLINK_ROUTE, 0}});
}

// What a script writes belongs to the user, so a set-user-id file would hand that user's rights to anyone.
void deny_set_user_id(DeniedCalls& calls) {
  for (const char* call : {"chmod", "fchmod", "creat", "mknod"}) calls.push_back({call, EPERM, {has_bits(1, S_ISUID)}});
  for (const char* call : {"fchmodat", "mknodat"}) calls.push_back({call, EPERM, {has_bits(2, S_ISUID)}});
  for (const int creating : {O_CREAT, O_TMPFILE}) {
    calls.push_back({"open", EPERM, {has_bits(1, creating), has_bits(2, S_ISUID)}});
    calls.push_back({"openat", EPERM, {has_bits(2, creating), has_bits(3, S_ISUID)}});
  }
}

}  // namespace

std::vector<DeniedCall> denied_calls() {
  DeniedCalls calls;
  deny_kernel_surface(calls);
  deny_set_user_id(calls);
  return calls;
}

Descriptor compile_syscall_filter() {
  FilterRules rules;
  for (const DeniedCall& call : denied_calls()) {
    std::vector<scmp_arg_cmp> conditions;
    std::ranges::transform(call.tests, std::back_inserter(conditions), comparison_of);
    rules.deny(call.name.c_str(), call.error, conditions);
  }
  rules.deny(kFchmodat2, ENOSYS);
  deny_rare_sockets(rules);
  Descriptor file = memory_file("");
  rules.write_to(file.get());
  checked(lseek(file.get(), 0, SEEK_SET), "rewind the seccomp filter");
  return file;
}

}  // namespace pkgward
