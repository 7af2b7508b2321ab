#include "tools/detonate/recorder.h"

#include <arpa/inet.h>
#include <openssl/ssl.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <list>

#include "analyzer/report/wording.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/detonate/traffic.h"
#include "tools/sandbox/inner_sockets.h"
#include "tools/sandbox/wire.h"

namespace pkgward {
namespace {

constexpr uint16_t kDnsPort = 53;
// 198.18.0.1, in a range that is kept for tests. Code that looks for a sinkhole distrusts a loopback address.
constexpr uint32_t kFirstRecordedAddress = 0xc6120001;
constexpr size_t kMostRecordedNames = 4096;
constexpr size_t kMostMessages = 2000;
constexpr size_t kMostOpenConnections = 64;
// For what is still queued when the sandbox has ended.
constexpr std::chrono::seconds kLongestDrain(30);
constexpr size_t kMostBytesOfConnection = size_t{8} << 20;
constexpr size_t kLongestRecordedUrl = 400;
constexpr char kTlsRecord = 0x16;
// The body is valid as JSON, JavaScript and Python, so that most code goes on to its next step.
constexpr std::string_view kRecordedAnswer = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\n{}";

std::string address_text(in_addr address) {
  std::array<char, INET_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET, &address, text.data(), text.size());
}

// Blocking is safe: the peer ends with its sandbox.
class RecordedConnection {
 public:
  explicit RecordedConnection(int socket) : socket_(socket) {}

  bool starts_tls() const {
    char first = 0;
    return recv(socket_, &first, 1, MSG_PEEK) == 1 && first == kTlsRecord;
  }
  bool accept_tls(SSL_CTX* context) {
    tls_.reset(SSL_new(context));
    // No session tickets: writing one fails the handshake if the client has already sent its data and closed.
    return tls_ && SSL_set_num_tickets(tls_.get(), 0) == 1 && SSL_set_fd(tls_.get(), socket_) == 1 &&
           SSL_accept(tls_.get()) == 1;
  }
  bool read_into(std::string& bytes) {
    std::array<char, 65536> piece;
    const ssize_t size =
        tls_ ? SSL_read(tls_.get(), piece.data(), piece.size()) : recv(socket_, piece.data(), piece.size(), 0);
    if (size > 0) bytes.append(piece.data(), size);
    return size > 0;
  }
  void answer() {
    if (tls_) {
      SSL_write(tls_.get(), kRecordedAnswer.data(), kRecordedAnswer.size());
      SSL_shutdown(tls_.get());
    } else {
      send(socket_, kRecordedAnswer.data(), kRecordedAnswer.size(), MSG_NOSIGNAL);
    }
    shutdown(socket_, SHUT_WR);
  }

 private:
  int socket_;
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_{nullptr, SSL_free};
};

}  // namespace

void NetworkRecorder::listen(pid_t inside) {
  make_every_address_local(inside);
  ports_.insert(kDnsPort);
  for (const uint16_t port : ports_) {
    for (const int type : {SOCK_STREAM, SOCK_DGRAM})
      listeners_.push_back({bind_inside(inside, type, port), type, port});
  }
  loop_ = std::async(std::launch::async, [this] { serve(); });
}

std::set<Message> NetworkRecorder::finish() {
  stop_.writer = Descriptor();
  if (loop_.valid()) loop_.get();
  return messages_;
}

void NetworkRecorder::serve() {
  // OpenSSL writes without MSG_NOSIGNAL. The connections' threads inherit this.
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

  std::vector<pollfd> watched;
  watched.reserve(listeners_.size() + 1);
  for (const Listener& listener : listeners_) watched.push_back({listener.socket.get(), POLLIN});
  watched.push_back({stop_.reader.get(), POLLIN});
  std::list<std::future<void>> connections;
  auto deadline = std::chrono::steady_clock::time_point::max();
  for (bool has_work = true; has_work || watched.back().revents == 0;) {
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    if (watched.back().revents != 0) deadline = std::min(deadline, std::chrono::steady_clock::now() + kLongestDrain);
    if (std::chrono::steady_clock::now() > deadline) {
      overflowed_ = abandoned_ = true;
      return;
    }
    has_work = false;
    for (size_t index = 0; index < listeners_.size(); ++index) {
      if ((watched[index].revents & POLLIN) == 0) continue;
      has_work = true;
      if (listeners_[index].type == SOCK_DGRAM) {
        take_datagram(listeners_[index]);
        continue;
      }
      connections.remove_if(
          [](const auto& work) { return work.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
      // Further connections wait in the queue, with what they have sent.
      if (connections.size() >= kMostOpenConnections) {
        connections.front().wait_for(std::chrono::milliseconds(10));
        continue;
      }
      Descriptor client(accept4(watched[index].fd, nullptr, nullptr, SOCK_CLOEXEC));
      if (!client && errno != EAGAIN && errno != ECONNABORTED) throw Error("the recorder cannot accept a connection");
      if (!client) continue;
      connections.push_back(std::async(std::launch::async, [this, owned = std::move(client)]() mutable {
        const Descriptor closed_on_return = std::move(owned);
        try {
          take_connection(closed_on_return.get());
        } catch (const std::exception&) {
          overflowed_ = true;
        }
      }));
    }
  }
  for (const std::future<void>& work : connections) {
    if (work.wait_until(deadline) != std::future_status::ready) overflowed_ = abandoned_ = true;
  }
}

void NetworkRecorder::take_datagram(const Listener& listener) {
  std::string packet(65536, '\0');
  sockaddr_in sender{};
  socklen_t length = sizeof sender;
  auto* const peer = reinterpret_cast<sockaddr*>(&sender);
  const ssize_t size = recvfrom(listener.socket.get(), packet.data(), packet.size(), 0, peer, &length);
  if (size < 0) return;
  packet.resize(size);
  std::set<std::string> decoys = decoys_in(packet);
  const std::string name = listener.port == kDnsPort ? queried_name(packet) : "";
  if (name.empty()) {
    // On a local route, the packet's source address is the destination address that the sender chose.
    return note({.host = host_at(address_text(sender.sin_addr)),
                 .port = listener.port,
                 .detail = "UDP, " + counted(packet.size(), "byte"),
                 .decoys = std::move(decoys)});
  }
  decoys.merge(decoys_in(name));
  note({.is_lookup = true, .host = lowercase(shortened(name, kLongestRecordedUrl)), .decoys = std::move(decoys)});
  if (const auto query = parse_name_query(packet)) {
    const std::string answer = query->answer(address_for(query->name));
    sendto(listener.socket.get(), answer.data(), answer.size(), 0, peer, length);
  }
}

void NetworkRecorder::take_connection(int socket) {
  sockaddr_in dialled{};
  socklen_t length = sizeof dialled;
  checked(getsockname(socket, reinterpret_cast<sockaddr*>(&dialled), &length), "read a socket's address");
  Message message{.host = host_at(address_text(dialled.sin_addr)), .port = ntohs(dialled.sin_port)};
  RecordedConnection connection(socket);
  const bool secure = connection.starts_tls();
  if (secure && !connection.accept_tls(authority_.context_for(message.host))) {
    message.detail = "TLS that the client broke off";
    return note(std::move(message));
  }

  std::string bytes;
  std::optional<RecordedRequest> request;
  for (bool answered = false; !abandoned_ && connection.read_into(bytes);) {
    if (bytes.size() > kMostBytesOfConnection) {
      overflowed_ = true;
      break;
    }
    if (answered) continue;
    request = parse_recorded_request(bytes);
    answered = request && request->complete;
    if (answered) connection.answer();
  }
  message.decoys = decoys_in(bytes);
  message.detail = counted(bytes.size(), "byte");
  if (request) {
    message.decoys.merge(decoys_in(request->body));
    const std::string port = message.port == (secure ? 443 : 80) ? "" : fmt::format(":{}", message.port);
    const std::string origin = fmt::format("{}://{}{}", secure ? "https" : "http", message.host, port);
    message.url =
        shortened(origin + (request->target.starts_with('/') ? "" : "/") + request->target, kLongestRecordedUrl);
    message.detail = fmt::format("{}, {}", shortened(request->method, 16), counted(request->body.size(), "byte"));
  }
  note(std::move(message));
}

// One at a time, since each search may take much memory.
std::set<std::string> NetworkRecorder::decoys_in(std::string_view bytes) {
  const std::lock_guard lock(search_mutex_);
  return abandoned_ ? std::set<std::string>() : marks_.found_in(bytes);
}

uint32_t NetworkRecorder::address_for(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const size_t index = std::ranges::find(names_, name) - names_.begin();
  if (index == names_.size() && index < kMostRecordedNames) names_.push_back(name);
  return kFirstRecordedAddress + index;
}

std::string NetworkRecorder::host_at(const std::string& address) {
  in_addr number{};
  if (inet_pton(AF_INET, address.c_str(), &number) != 1) return address;
  const std::lock_guard lock(mutex_);
  const uint32_t index = ntohl(number.s_addr) - kFirstRecordedAddress;
  return index < names_.size() ? names_[index] : address;
}

void NetworkRecorder::note(Message message) {
  const std::lock_guard lock(mutex_);
  // A message with a new decoy is kept even past the cap, so that a flood cannot hide a theft.
  const bool has_new_decoy = !std::ranges::includes(decoys_seen_, message.decoys);
  decoys_seen_.insert(message.decoys.begin(), message.decoys.end());
  if (messages_.size() < kMostMessages || has_new_decoy) {
    messages_.insert(std::move(message));
  } else {
    overflowed_ = true;
  }
}

}  // namespace pkgward
