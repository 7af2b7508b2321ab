#include "tools/mirror/client_connection.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace pkgward {

bool ClientConnection::receive_now() {
  std::array<char, size_t{32} * 1024> piece;
  const ssize_t count = recv(socket(), piece.data(), piece.size(), 0);
  if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
  received.append(piece.data(), count);
  earn(count);
  return true;
}

bool ClientConnection::receive() {
  for (const size_t before = received.size(); receive_now();) {
    if (received.size() > before) return true;
    if (!wait_for(POLLIN)) break;
  }
  return false;
}

bool ClientConnection::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::send(socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count > 0) {
      bytes.remove_prefix(count);
      earn(count);
    } else if ((errno != EAGAIN && errno != EINTR) || !wait_for(POLLOUT)) {
      return false;
    }
  }
  return true;
}

void ClientConnection::earn(size_t bytes) {
  constexpr double kSlowestBytesASecond = 8192;
  constexpr Seconds kLargestAllowance{30};
  if (load_.draining || is_too_slow()) return;
  allowance_ = std::min(allowance_ + Seconds(static_cast<double>(bytes) / kSlowestBytesASecond), kLargestAllowance);
}

bool ClientConnection::wait_for(short event) {
  constexpr int kSliceMilliseconds = 250;
  constexpr Seconds kUploadAllowanceAtStop{1};
  if (load_.draining && event == POLLIN) allowance_ = std::min(allowance_, kUploadAllowanceAtStop);
  if (load_.stalled >= kMostStalledRequests) allowance_ = Seconds::zero();
  if (is_too_slow()) return false;
  ++load_.stalled;
  load_.turns.unlock();
  const auto start = std::chrono::steady_clock::now();
  pollfd watched{.fd = socket(), .events = event};
  poll(&watched, 1, kSliceMilliseconds);
  allowance_ -= std::chrono::steady_clock::now() - start;
  load_.turns.lock();
  --load_.stalled;
  return true;
}

}  // namespace pkgward
