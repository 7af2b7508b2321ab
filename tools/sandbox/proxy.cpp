#include "tools/sandbox/proxy.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <future>
#include <list>
#include <mutex>

#include "tools/sandbox/interceptor.h"
#include "tools/sandbox/outer_proxy.h"
#include "tools/sandbox/posix.h"
#include "tools/sandbox/wire.h"

namespace pkgward {
namespace {

constexpr uint16_t kNameServerPort = 53;
constexpr uint32_t kFirstStandIn = 0x7f010001;  // 127.1.0.1
constexpr size_t kMostConnections = 256;
constexpr size_t kMostContacts = 256;
constexpr size_t kLongestRequestHead = 32768;
constexpr int kConnectMilliseconds = 10000;

bool would_block() { return errno == EAGAIN || errno == EINTR; }

std::string host_and_port(const Endpoint& endpoint) {
  return fmt::format("{}:{}", Endpoint{endpoint.host}.text(), endpoint.port);
}

}  // namespace

bool Contact::local() const {
  const auto address = numeric_address(endpoint.host);
  return result == Result::kLocalAddress || ("." + endpoint.host).ends_with(".localhost") ||
         (address && address->reach() != Reach::kPublic);
}

std::string Contact::reason() const {
  return result == Result::kLocalAddress ? "it leads to a local or link-local address" : "it is not granted";
}

class Proxy::Server {
 public:
  Server(AllowList allowed, const Binder& bind, Interceptor* interceptor)
      : allowed_(std::move(allowed)), interceptor_(interceptor), name_server_(bind(SOCK_DGRAM, kNameServerPort)) {
    std::set<uint16_t> ports = allowed_.ports();
    // Validates the user's proxy variables now, while an error can still stop the command.
    for (const uint16_t port : ports) outer_proxy_for({"", port}, port == 80);
    ports.insert(kProxyPort);
    for (const uint16_t port : ports) listeners_.push_back(bind(SOCK_STREAM, port));
    loop_ = std::async(std::launch::async, [this] { serve(); });
  }
  ~Server() { stop_.writer = Descriptor(); }

  std::vector<Contact> finish() {
    stop_.writer = Descriptor();
    loop_.get();
    return contacts_;
  }

 private:
  void serve() {
    std::vector<pollfd> watched = {{stop_.reader.get(), POLLIN}, {name_server_.get(), POLLIN}};
    for (const Descriptor& listener : listeners_) watched.push_back({listener.get(), POLLIN});
    std::list<std::future<void>> connections;
    while (watched[0].revents == 0) {
      if (poll(watched.data(), watched.size(), -1) < 0) continue;
      if (watched[1].revents != 0) answer_name_query();
      connections.remove_if(
          [](const auto& work) { return work.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
      for (size_t index = 2; index < watched.size(); ++index) {
        if (watched[index].revents == 0) continue;
        Descriptor client(accept4(watched[index].fd, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
        if (!client || connections.size() >= kMostConnections) continue;
        connections.push_back(std::async(std::launch::async, [this, owned = std::move(client)]() mutable {
          const Descriptor closed_on_return = std::move(owned);
          serve_client(closed_on_return.get());
        }));
      }
    }
  }

  // No query is passed on, so names cannot carry data out.
  void answer_name_query() {
    std::array<char, 512> packet{};
    SocketAddress sender{.length = sizeof(sockaddr_storage)};
    const ssize_t size = recvfrom(name_server_.get(), packet.data(), packet.size(), 0,
                                  reinterpret_cast<sockaddr*>(&sender.storage), &sender.length);
    const auto query = parse_name_query({packet.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))});
    if (!query) return;
    const bool granted = allowed_.names(query->name);
    if (!granted) note({{query->name}, Contact::Result::kNotGranted});
    const std::string answer = query->answer(granted ? stand_in_for(query->name) : std::nullopt);
    sendto(name_server_.get(), answer.data(), answer.size(), 0, sender.get(), sender.length);
  }

  std::optional<uint32_t> stand_in_for(const std::string& name) {
    const std::lock_guard lock(mutex_);
    const size_t index = std::find(stand_ins_.begin(), stand_ins_.end(), name) - stand_ins_.begin();
    if (index >= kMostContacts) return std::nullopt;
    if (index == stand_ins_.size()) stand_ins_.push_back(name);
    return kFirstStandIn + index;
  }

  Endpoint endpoint_behind(const sockaddr_in& dialled) {
    const uint16_t port = ntohs(dialled.sin_port);
    const uint32_t address = ntohl(dialled.sin_addr.s_addr);
    const std::lock_guard lock(mutex_);
    if (address - kFirstStandIn < stand_ins_.size()) return {stand_ins_[address - kFirstStandIn], port};
    if (address == INADDR_LOOPBACK && allowed_.allows({"localhost", port})) return {"localhost", port};
    std::array<char, INET_ADDRSTRLEN> text{};
    return {inet_ntop(AF_INET, &dialled.sin_addr, text.data(), text.size()), port};
  }

  void serve_client(int client) {
    sockaddr_in dialled{};
    socklen_t length = sizeof dialled;
    if (getsockname(client, reinterpret_cast<sockaddr*>(&dialled), &length) != 0) return;
    if (interceptor_ != nullptr) {
      interceptor_->serve(client);
    } else if (ntohs(dialled.sin_port) == kProxyPort) {
      serve_http(client);
    } else if (const Upstream upstream = reach(endpoint_behind(dialled)); upstream.socket) {
      relay(client, upstream.socket.get());
    }
  }

  void serve_http(int client) {
    std::string received;
    size_t end = 0;
    while ((end = received.find("\r\n\r\n")) == std::string::npos) {
      if (received.size() > kLongestRequestHead || !receive(client, received)) return;
    }
    const auto request = parse_proxy_request(std::string_view(received).substr(0, end + 2));
    if (!request) return reject(client, "400 Bad Request", "not a proxy request");
    const Upstream upstream = reach(request->endpoint, !request->tunnel);
    if (upstream.contact.refused()) {
      return reject(client, "403 Forbidden", "refused " + request->endpoint.text() + ": " + upstream.contact.reason());
    }
    if (!upstream.socket) return reject(client, "502 Bad Gateway", "cannot reach " + request->endpoint.text());
    if (request->tunnel && !send_all(client, "HTTP/1.1 200 Connected\r\n\r\n")) return;
    std::string head = request->forwarded;
    if (upstream.outer && !request->tunnel) {
      head.insert(head.find('\n') + 1, upstream.outer->login);
      head.insert(head.find(' ') + 1, "http://" + host_and_port(request->endpoint));
    }
    if (send_all(upstream.socket.get(), head + received.substr(end + 4))) {
      relay(client, upstream.socket.get());
    }
  }

  void reject(int client, std::string_view status, const std::string& why) {
    const std::string body = "pkgward: " + why + "\n";
    send_all(client, fmt::format("HTTP/1.1 {}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}", status,
                                 body.size(), body));
  }

  struct Upstream {
    Contact contact;
    Descriptor socket;
    std::optional<OuterProxy> outer;
  };

  // With an outer proxy and a plain HTTP request, no tunnel is opened: the caller sends the request to that proxy.
  Upstream reach(const Endpoint& endpoint, bool plain_request = false) {
    Upstream upstream{{endpoint, Contact::Result::kNotGranted}, Descriptor()};
    if (allowed_.allows(endpoint)) {
      const auto addresses = resolve_host(endpoint.host, endpoint.port);
      const bool permitted = std::all_of(addresses.begin(), addresses.end(), [&](const SocketAddress& address) {
        return allowed_.allows(endpoint, address.reach());
      });
      upstream.contact.result = permitted ? Contact::Result::kAllowed : Contact::Result::kLocalAddress;
      if (permitted) upstream.outer = outer_proxy_for(endpoint, plain_request || endpoint.port == 80);
      const auto& outer = upstream.outer;
      for (const SocketAddress& address :
           outer ? resolve_host(outer->endpoint.host, outer->endpoint.port) : addresses) {
        if (permitted && !upstream.socket) upstream.socket = connect_to(address);
      }
      if (outer && upstream.socket && !plain_request && !open_tunnel(upstream.socket.get(), *outer, endpoint))
        upstream.socket = Descriptor();
    }
    note(upstream.contact);
    return upstream;
  }

  bool open_tunnel(int peer, const OuterProxy& outer, const Endpoint& endpoint) const {
    if (!send_all(peer,
                  fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", host_and_port(endpoint), outer.login)))
      return false;
    // A byte at a time, since what follows the head belongs to the client.
    std::string head;
    for (char byte = 0; !head.ends_with("\r\n\r\n"); head += byte) {
      if (head.size() > kLongestRequestHead || !wait_for(peer, POLLIN, kConnectMilliseconds) ||
          recv(peer, &byte, 1, 0) != 1)
        return false;
    }
    return head.starts_with("HTTP/1.0 2") || head.starts_with("HTTP/1.1 2");
  }

  Descriptor connect_to(const SocketAddress& address) {
    Descriptor peer(socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    int error = 0;
    socklen_t length = sizeof error;
    const bool connected = peer && (connect(peer.get(), address.get(), address.length) == 0 || errno == EINPROGRESS) &&
                           wait_for(peer.get(), POLLOUT, kConnectMilliseconds) &&
                           getsockopt(peer.get(), SOL_SOCKET, SO_ERROR, &error, &length) == 0 && error == 0;
    return connected ? std::move(peer) : Descriptor();
  }

  void relay(int client, int host) {
    auto upload = std::async(std::launch::async, [&] { pour(client, host); });
    pour(host, client);
    shutdown(client, SHUT_RD);
  }

  void pour(int from, int to) {
    std::string bytes;
    while (receive(from, bytes) && send_all(to, bytes)) bytes.clear();
    shutdown(to, SHUT_WR);
  }

  // False on a time-out, or once the proxy is stopping.
  bool wait_for(int peer, short event, int milliseconds = -1) const {
    std::array<pollfd, 2> watched = {{{stop_.reader.get(), POLLIN}, {peer, event}}};
    return poll(watched.data(), watched.size(), milliseconds) > 0 && watched[0].revents == 0;
  }

  bool receive(int peer, std::string& bytes) const {
    std::array<char, 65536> buffer;
    if (!wait_for(peer, POLLIN)) return false;
    const ssize_t size = recv(peer, buffer.data(), buffer.size(), 0);
    if (size > 0) bytes.append(buffer.data(), size);
    return size > 0 || (size < 0 && would_block());
  }

  bool send_all(int peer, std::string_view bytes) const {
    while (!bytes.empty()) {
      if (!wait_for(peer, POLLOUT)) return false;
      const ssize_t size = send(peer, bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (size < 0 && !would_block()) return false;
      bytes.remove_prefix(std::max<ssize_t>(size, 0));
    }
    return true;
  }

  void note(const Contact& contact) {
    const std::lock_guard lock(mutex_);
    // Each kind has its own bound, so that a flood of refusals cannot keep a real connection out of the log.
    const auto alike = std::count_if(contacts_.begin(), contacts_.end(),
                                     [&](const Contact& other) { return other.result == contact.result; });
    if (static_cast<size_t>(alike) >= kMostContacts) return;
    if (std::find(contacts_.begin(), contacts_.end(), contact) == contacts_.end()) contacts_.push_back(contact);
  }

  const AllowList allowed_;
  Interceptor* interceptor_;
  Descriptor name_server_;
  std::vector<Descriptor> listeners_;
  Pipe stop_;  // closing its writer wakes every thread
  std::mutex mutex_;
  std::vector<std::string> stand_ins_;
  std::vector<Contact> contacts_;
  std::future<void> loop_;  // last, so that it ends before the members that it uses
};

Proxy::Proxy(const AllowList& allowed, const Binder& bind, Interceptor* interceptor)
    : server_(std::make_unique<Server>(allowed, bind, interceptor)) {}
Proxy::~Proxy() = default;

std::vector<Contact> Proxy::finish() { return server_->finish(); }

}  // namespace pkgward
