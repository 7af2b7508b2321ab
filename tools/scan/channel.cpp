#include "tools/scan/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "tools/base/descriptor_passing.h"

namespace pkgward {

std::pair<Descriptor, Descriptor> Channel::make_sockets() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error("cannot connect to a worker process: {}", std::strerror(errno));
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void Channel::while_waiting(std::function<void()> check) {
  check_ = std::move(check);
  const timeval interval{.tv_usec = 250'000};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(socket_.get(), SOL_SOCKET, option, &interval, sizeof interval);
}

void Channel::hang_up() { shutdown(socket_.get(), SHUT_RDWR); }

bool Channel::hung_up() const {
  pollfd state{.fd = socket_.get()};
  return poll(&state, 1, 0) > 0;
}

size_t Channel::moved(ssize_t result) const {
  if (result > 0) return result;
  if (result == 0 || (errno != EINTR && errno != EAGAIN)) throw ChannelClosed();
  return 0;
}

void Channel::send_all(std::string_view bytes) {
  while (!bytes.empty()) {
    bytes.remove_prefix(moved(send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL)));
    if (!bytes.empty() && check_) check_();
  }
}

void Channel::receive_all(char* bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    done += moved(recv(socket_.get(), bytes + done, size - done, MSG_WAITALL));
    if (done < size && check_) check_();
  }
}

void Channel::put(uint64_t number) { outgoing_.append(reinterpret_cast<const char*>(&number), sizeof number); }

void Channel::put(std::string_view text) {
  constexpr size_t kBufferBytes = size_t{64} << 10;
  put(text.size());
  if (outgoing_.size() + text.size() <= kBufferBytes) {
    outgoing_ += text;
    return;
  }
  flush();
  send_all(text);
}

void Channel::put_descriptor(const Descriptor& descriptor) {
  flush();
  const char byte = 0;
  while (moved(send_with_descriptor(socket_.get(), &byte, 1, descriptor.get())) == 0) {
    if (check_) check_();
  }
}

void Channel::flush() {
  send_all(outgoing_);
  outgoing_.clear();
}

uint64_t Channel::take_number() {
  uint64_t number = 0;
  receive_all(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

std::string Channel::take_text(uint64_t longest) {
  const uint64_t size = take_number();
  if (size > longest) throw ChannelClosed();
  std::string text(size, '\0');
  receive_all(text.data(), size);
  return text;
}

Descriptor Channel::take_descriptor() {
  char byte = 0;
  Descriptor taken;
  while (moved(receive_with_descriptor(socket_.get(), &byte, 1, taken)) == 0) continue;
  if (!taken) throw ChannelClosed();
  return taken;
}

}  // namespace pkgward
