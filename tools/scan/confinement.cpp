#include "tools/scan/confinement.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace pkgward {
namespace {

#ifdef PKGWARD_SANITIZED
constexpr bool kSanitized = true;
#else
constexpr bool kSanitized = false;
#endif

// Computing, and using descriptors that are already open.
constexpr auto kWorkerSystemCalls = std::to_array<int>({
    SCMP_SYS(read),
    SCMP_SYS(pread64),
    SCMP_SYS(write),
    SCMP_SYS(writev),
    SCMP_SYS(recvfrom),
    SCMP_SYS(recvmsg),
    SCMP_SYS(sendto),
    SCMP_SYS(close),
    SCMP_SYS(brk),
    SCMP_SYS(munmap),
    SCMP_SYS(mremap),
    SCMP_SYS(madvise),
    SCMP_SYS(futex),
    SCMP_SYS(set_robust_list),
    SCMP_SYS(rseq),
    SCMP_SYS(sched_yield),
    SCMP_SYS(rt_sigaction),
    SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(rt_sigreturn),
    SCMP_SYS(sigaltstack),
    SCMP_SYS(getpid),
    SCMP_SYS(gettid),
    SCMP_SYS(getrandom),
    SCMP_SYS(clock_gettime),
    SCMP_SYS(exit),
    SCMP_SYS(exit_group),
    SCMP_SYS(restart_syscall),
    SCMP_SYS(sched_getaffinity),
});

}  // namespace

void forget_inheritance(Descriptor& kept) {
  // clearenv alone would leave the strings in memory.
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    explicit_bzero(*variable, std::strlen(*variable));
  }
  clearenv();

  constexpr int kFirstFree = STDERR_FILENO + 1;
  if (kept.get() < kFirstFree) kept = Descriptor(fcntl(kept.get(), F_DUPFD, kFirstFree));
  // A sanitizer reports on standard error.
  const int last_silenced = kSanitized ? STDOUT_FILENO : STDERR_FILENO;
  const int nowhere = open("/dev/null", O_RDWR);
  for (int number = 0; number <= last_silenced; ++number) nowhere >= 0 ? dup2(nowhere, number) : close(number);
  for (int number = kFirstFree; number < kept.get(); ++number) close(number);
  closefrom(kept.get() + 1);
}

void limit_memory(uint64_t bytes) {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  // A sanitizer maps terabytes for its own use.
  if (kSanitized) return;
  rlimit memory{};
  getrlimit(RLIMIT_DATA, &memory);
  memory.rlim_max = memory.rlim_cur = std::min<rlim_t>(memory.rlim_cur, bytes);
  setrlimit(RLIMIT_DATA, &memory);
}

bool restrict_with_landlock() {
  const long version = syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  if (version < 1) return false;
  // Every right that this kernel knows is handled and none is granted. Older headers lack the last two fields.
  const int file_rights = version >= 5 ? 16 : version >= 3 ? 15 : version >= 2 ? 14 : 13;
  const struct {
    uint64_t files;
    uint64_t network;  // binding and connecting
    uint64_t scopes;   // abstract sockets and signals
  } handled{(uint64_t{1} << file_rights) - 1, version >= 4 ? 3U : 0U, version >= 6 ? 3U : 0U};
  const Descriptor rules(static_cast<int>(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)));
  return rules && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_landlock_restrict_self, rules.get(), 0) == 0;
}

bool restrict_with_seccomp() {
  // A denied call fails with EPERM and does not kill, since libraries probe for optional files.
  const std::unique_ptr<void, void (*)(void*)> filter(seccomp_init(SCMP_ACT_ERRNO(EPERM)), seccomp_release);
  if (!filter) return false;
  bool built = true;
  const auto add = [&](uint32_t action, int call, std::initializer_list<scmp_arg_cmp> tests = {}) {
    built &= seccomp_rule_add_array(filter.get(), action, call, tests.size(), tests.begin()) == 0;
  };
  for (const int call : kWorkerSystemCalls) add(SCMP_ACT_ALLOW, call);
  for (const int call : {SCMP_SYS(mmap), SCMP_SYS(mprotect)}) {
    add(SCMP_ACT_ALLOW, call, {{2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0}});
  }
  // Threads but no processes. The flags of clone3 cannot be inspected, and the C library falls back without it.
  add(SCMP_ACT_ALLOW, SCMP_SYS(clone), {{0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD}});
  add(SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3));
  add(SCMP_ACT_ALLOW, SCMP_SYS(tgkill), {{0, SCMP_CMP_EQ, static_cast<scmp_datum_t>(getpid()), 0}});
  // TSYNC applies the filter to existing threads too.
  built &= seccomp_attr_set(filter.get(), SCMP_FLTATR_CTL_TSYNC, 1) == 0;
  return built && seccomp_load(filter.get()) == 0;
}

}  // namespace pkgward
