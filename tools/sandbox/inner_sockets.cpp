#include "tools/sandbox/inner_sockets.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <linux/rtnetlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cstring>

#include "analyzer/support/error.h"
#include "tools/base/descriptor_passing.h"
#include "tools/sandbox/posix.h"

namespace pkgward {
namespace {

// Runs in a fork, as only a process with one thread may change its user namespace. It makes system calls only.
[[noreturn]] void bind_and_send(int users, int network, int family, int type, uint16_t port, int channel) {
  // For AF_NETLINK this reads as a sockaddr_nl with port id 0, so the kernel assigns one.
  const sockaddr_in any{.sin_family = static_cast<sa_family_t>(family), .sin_port = htons(port)};
  const bool entered = setns(users, CLONE_NEWUSER) == 0 && setns(network, CLONE_NEWNET) == 0;
  const int bound = entered ? socket(family, type | SOCK_NONBLOCK, 0) : -1;
  const bool failed = bound < 0 || bind(bound, reinterpret_cast<const sockaddr*>(&any), sizeof any) != 0 ||
                      (type == SOCK_STREAM && listen(bound, SOMAXCONN) != 0);
  const int error = failed ? errno : 0;
  send_with_descriptor(channel, &error, sizeof error, failed ? -1 : bound);
  _exit(0);
}

Descriptor socket_inside(pid_t inside, int family, int type, uint16_t port, const std::string& action) {
  const Descriptor network(checked(open(fmt::format("/proc/{}/ns/net", inside).c_str(), O_RDONLY | O_CLOEXEC), action));
  const Descriptor users(checked(ioctl(network.get(), NS_GET_USERNS), action));
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), action);
  const Descriptor ours(ends[0]);
  Descriptor theirs(ends[1]);

  const pid_t helper = checked(fork(), action);
  if (helper == 0) bind_and_send(users.get(), network.get(), family, type, port, theirs.get());
  theirs = Descriptor();
  waitpid(helper, nullptr, 0);

  int error = 0;
  Descriptor bound;
  if (checked(receive_with_descriptor(ours.get(), &error, sizeof error, bound), action) == 0) error = EPIPE;
  if (error == 0 && !bound) error = EMFILE;
  if (error != 0) throw Error("cannot {}: {}", action, std::strerror(error));
  return bound;
}

}  // namespace

Descriptor bind_inside(pid_t inside, int type, uint16_t port) {
  return socket_inside(inside, AF_INET, type, port, fmt::format("listen on port {} in the sandbox", port));
}

void make_every_address_local(pid_t inside) {
  const std::string action = "add a route in the sandbox";
  const Descriptor routing = socket_inside(inside, AF_NETLINK, SOCK_RAW, 0, action);
  // As `ip route add local default dev lo` does.
  const struct {
    nlmsghdr header{.nlmsg_len = NLMSG_LENGTH(sizeof(rtmsg) + RTA_LENGTH(sizeof(int))),
                    .nlmsg_type = RTM_NEWROUTE,
                    .nlmsg_flags = NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK};
    rtmsg route{.rtm_family = AF_INET,
                .rtm_table = RT_TABLE_LOCAL,
                .rtm_protocol = RTPROT_BOOT,
                .rtm_scope = RT_SCOPE_HOST,
                .rtm_type = RTN_LOCAL};
    rtattr device{.rta_len = RTA_LENGTH(sizeof(int)), .rta_type = RTA_OIF};
    int loopback = 1;
  } request;
  struct {
    nlmsghdr header;
    nlmsgerr result;
  } answer{};
  // bubblewrap may not have brought the interface up yet.
  constexpr int kAttempts = 5000;
  for (int attempt = 0; attempt < kAttempts; ++attempt, usleep(1000)) {
    checked(send(routing.get(), &request, sizeof request, 0), action);
    checked(recv(routing.get(), &answer, sizeof answer, 0), action);
    if (answer.result.error != -ENETDOWN && answer.result.error != -ENODEV) break;
  }
  if (answer.result.error != 0) throw Error("cannot {}: {}", action, std::strerror(-answer.result.error));
}

}  // namespace pkgward
