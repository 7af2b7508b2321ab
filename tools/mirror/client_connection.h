#pragma once

#include <atomic>
#include <chrono>
#include <string>
#include <string_view>

#include "tools/base/descriptor.h"
#include "tools/mirror/turns.h"

namespace pkgward {

// The most requests that may be blocked on slow clients at once.
constexpr unsigned kMostStalledRequests = 1024;

// What a server's connections share.
struct ServerLoad {
  Turns turns;  // limits the requests that are handled at once
  std::atomic<unsigned> stalled = 0;
  std::atomic<bool> draining = false;
};

// A client's socket. A request releases ServerLoad::turns while it waits for the client, so a slow client delays nobody
// else. Waiting uses up a time allowance, which only transferred bytes renew.
class ClientConnection {
 public:
  ClientConnection(Descriptor socket, std::string address, ServerLoad& load)
      : peer(std::move(address)), socket_(std::move(socket)), load_(load) {}

  const std::string peer;
  std::string received;  // and not yet parsed

  int socket() const { return socket_.get(); }
  // Adds what has arrived. False if the client has gone.
  bool receive_now();
  void begin_request() { allowance_ = kFirstAllowance; }
  // The caller must hold one of ServerLoad::turns. Both return false if the client has gone or is too slow.
  bool receive();
  bool send(std::string_view bytes);
  bool is_too_slow() const { return allowance_ <= Seconds::zero(); }

 private:
  using Seconds = std::chrono::duration<double>;
  static constexpr Seconds kFirstAllowance{10};

  void earn(size_t bytes);
  bool wait_for(short event);

  Descriptor socket_;
  ServerLoad& load_;
  Seconds allowance_ = kFirstAllowance;
};

}  // namespace pkgward
