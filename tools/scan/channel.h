#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "analyzer/support/error.h"
#include "tools/base/descriptor.h"

namespace pkgward {

// The other process has exited, or broken the protocol.
class ChannelClosed : public Error {
 public:
  ChannelClosed() : Error("the connection to a worker process was lost") {}
};

// One end of a stream socket between two of our processes. It carries numbers, texts and open descriptors.
class Channel {
 public:
  explicit Channel(Descriptor socket = Descriptor()) : socket_(std::move(socket)) {}
  static std::pair<Descriptor, Descriptor> make_sockets();

  // Calls `check` a few times a second while a send or receive blocks. `check` aborts the wait by throwing.
  void while_waiting(std::function<void()> check);
  // Shuts the socket down. Unlike close, this reaches the peer even if a forked process has a copy of the descriptor.
  void hang_up();
  bool hung_up() const;

  // What is put is sent by flush() at the latest.
  void put(uint64_t number);
  void put(std::string_view text);
  void put_descriptor(const Descriptor& descriptor);
  void flush();

  uint64_t take_number();
  std::string take_text(uint64_t longest = UINT64_MAX);
  Descriptor take_descriptor();

 private:
  void send_all(std::string_view bytes);
  void receive_all(char* bytes, size_t size);
  // The byte count of a send or receive, or 0 to retry. Throws ChannelClosed at the end of the stream or on an error.
  size_t moved(ssize_t result) const;

  Descriptor socket_;
  std::string outgoing_;
  std::function<void()> check_;
};

}  // namespace pkgward
