// Loaded into every program under gVisor. The runsc of Debian 12 refuses AT_NO_AUTOMOUNT, which `ls` and `stat` pass.
// Nothing is mounted on demand in a sandbox, so the flag can go.

#include <linux/fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

int statx(int folder, const char* path, int flags, unsigned mask, void* result) {
  return (int)syscall(SYS_statx, folder, path, flags & ~AT_NO_AUTOMOUNT, mask, result);
}
