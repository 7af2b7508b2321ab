#include "tools/base/descriptor_passing.h"

#include <sys/socket.h>

#include <array>
#include <cstring>

namespace pkgward {
namespace {

// Bytes with room for one descriptor.
struct DescriptorMessage {
  iovec data;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

}  // namespace

ssize_t send_with_descriptor(int socket, const void* bytes, size_t size, int descriptor) {
  DescriptorMessage message{.data = {const_cast<void*>(bytes), size}};
  if (descriptor < 0) {
    message.header.msg_controllen = 0;
  } else {
    const cmsghdr rights{.cmsg_len = CMSG_LEN(sizeof descriptor), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(message.control.data(), &rights, sizeof rights);
    std::memcpy(&message.control[CMSG_LEN(0)], &descriptor, sizeof descriptor);
  }
  return sendmsg(socket, &message.header, MSG_NOSIGNAL);
}

ssize_t receive_with_descriptor(int socket, void* bytes, size_t size, Descriptor& descriptor) {
  DescriptorMessage message{.data = {bytes, size}};
  const ssize_t received = recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC);
  const cmsghdr* rights = received > 0 ? CMSG_FIRSTHDR(&message.header) : nullptr;
  if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(rights), sizeof number);
    descriptor = Descriptor(number);
  }
  return received;
}

}  // namespace pkgward
