#pragma once

#include <sys/types.h>

#include <atomic>
#include <future>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "tools/detonate/marks.h"
#include "tools/sandbox/authority.h"
#include "tools/sandbox/posix.h"

namespace pkgward {

// One look-up, request, connection or datagram.
struct Message {
  bool is_lookup = false;
  std::string host;  // the name that was looked up, or else the address
  uint16_t port = 0;
  std::string url;     // of an HTTP request
  std::string detail;  // "POST, 120 bytes"
  std::set<std::string> decoys;

  auto operator<=>(const Message&) const = default;
};

// A sinkhole: inside the sandbox every name and every IPv4 address leads here. It opens no outgoing connection.
class NetworkRecorder {
 public:
  NetworkRecorder(const Marks& marks, std::set<uint16_t> ports) : marks_(marks), ports_(std::move(ports)) {}
  ~NetworkRecorder() { stop_.writer = Descriptor(); }

  std::string authority_pem() const { return authority_.pem(); }
  // Serves the network namespace of the process `inside`.
  void listen(pid_t inside);
  // Call it when the sandbox has ended. It reads what is still queued.
  std::set<Message> finish();

  // The name to which it gave this address, or else the address.
  std::string host_at(const std::string& address);
  // Whether a limit left something out.
  bool overflowed() const { return overflowed_; }

 private:
  struct Listener {
    Descriptor socket;
    int type = 0;
    uint16_t port = 0;
  };

  void serve();
  void take_datagram(const Listener& listener);
  void take_connection(int socket);
  std::set<std::string> decoys_in(std::string_view bytes);
  uint32_t address_for(const std::string& name);
  void note(Message message);

  const Marks& marks_;
  std::set<uint16_t> ports_;
  Authority authority_;
  std::vector<Listener> listeners_;
  Pipe stop_;
  std::mutex search_mutex_;
  std::mutex mutex_;
  std::vector<std::string> names_;
  std::set<Message> messages_;
  std::set<std::string> decoys_seen_;
  std::atomic<bool> overflowed_ = false;
  std::atomic<bool> abandoned_ = false;  // the deadline for draining the queues has passed
  std::future<void> loop_;               // last, so that it ends before the members that it uses
};

}  // namespace pkgward
