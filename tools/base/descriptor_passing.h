#pragma once

#include <sys/types.h>

#include <cstddef>

#include "tools/base/descriptor.h"

namespace pkgward {

// One message on a Unix socket. These return what sendmsg and recvmsg do, and make system calls only, so a forked child
// may use them.

// A negative `descriptor` sends the bytes alone.
ssize_t send_with_descriptor(int socket, const void* bytes, size_t size, int descriptor);
// Leaves `descriptor` as it is if none came.
ssize_t receive_with_descriptor(int socket, void* bytes, size_t size, Descriptor& descriptor);

}  // namespace pkgward
