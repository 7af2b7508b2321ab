#pragma once

#include <sys/types.h>

#include <cstdint>

#include "tools/base/descriptor.h"

namespace pkgward {

// A socket of `type`, bound to `port` in the network namespace of the process `inside`. A socket stays in the
// namespace that it was made in, so the proxy can serve the sandbox with no helper or socket file in there.
Descriptor bind_inside(pid_t inside, int type, uint16_t port);
// Makes every IPv4 address one of that namespace's own, so that its listeners get what is sent anywhere.
void make_every_address_local(pid_t inside);

}  // namespace pkgward
