#include "tools/mirror/http_server.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <re2/re2.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <map>
#include <thread>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/mirror/client_address.h"
#include "tools/mirror/client_connection.h"

namespace pkgward {
namespace {

void set_socket_option(const Descriptor& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

Descriptor open_listener(const std::string& listen, std::string& host) {
  constexpr int kBacklog = 4096;
  static const RE2 form(R"(([\w.-]+|\[[\da-fA-F:.]+\]):(\d{1,5}))");
  unsigned port = 0;
  if (!RE2::FullMatch(listen, form, &host, &port) || port > UINT16_MAX) {
    throw Error("--listen: '{}' is not HOST:PORT with a name, an IPv4 address, or an IPv6 address in brackets", listen);
  }
  if (lowercase(host) == "localhost") host = "127.0.0.1";
  const auto addresses = resolve_host(host.starts_with('[') ? host.substr(1, host.size() - 2) : host, port);
  if (addresses.empty()) throw Error("cannot listen on {}: there is no such address", listen);
  const SocketAddress& address = addresses.front();
  Descriptor listener(socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  set_socket_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
  set_socket_option(listener, IPPROTO_TCP, TCP_NODELAY, 1);
  if (address.storage.ss_family == AF_INET6) set_socket_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (!listener || bind(listener.get(), address.get(), address.length) != 0 ||
      ::listen(listener.get(), kBacklog) != 0) {
    throw Error("cannot listen on {}: {}", listen, std::strerror(errno));
  }
  return listener;
}

// An upload takes three descriptors, and the service needs some of its own.
size_t most_open_connections() {
  constexpr rlim_t kEnough = 65536;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::min(files.rlim_max, kEnough);
  setrlimit(RLIMIT_NOFILE, &files);
  return files.rlim_cur / 4;
}

bool has_request_head(const ClientConnection& connection) {
  return contains(connection.received, "\r\n\r\n") || connection.received.size() > kLongestRequestHead;
}

}  // namespace

struct HttpServer::State {
  using Clock = std::chrono::steady_clock;
  using Connection = std::unique_ptr<ClientConnection>;
  struct Parked {
    Connection connection;
    Clock::time_point until;
  };

  void watch(int socket, int operation) const {
    epoll_event event{.events = EPOLLIN | EPOLLONESHOT, .data = {.fd = socket}};
    epoll_ctl(poller.get(), operation, socket, &event);
  }

  // This and the next three need the lock.
  void park(Connection connection, int operation) {
    const int socket = connection->socket();
    parked[socket] = {std::move(connection), Clock::now() + kIdleConnectionLifetime};
    watch(socket, operation);
  }

  void accept_clients() {
    for (;;) {
      SocketAddress peer{.length = sizeof(sockaddr_storage)};
      Descriptor accepted(accept4(listener.get(), reinterpret_cast<sockaddr*>(&peer.storage), &peer.length,
                                  SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (!accepted) break;
      if (parked.size() + open_requests >= most_connections) {
        if (parked.empty()) continue;
        parked.erase(std::ranges::min_element(parked, {}, [](const auto& entry) { return entry.second.until; }));
      }
      park(std::make_unique<ClientConnection>(std::move(accepted), address_text(peer), load), EPOLL_CTL_ADD);
    }
    // After any other fault, such as a lack of descriptors, the next sweep tries again.
    if (errno == EAGAIN || errno == ECONNABORTED) watch(listener.get(), EPOLL_CTL_MOD);
  }

  void read_head(int socket) {
    const auto found = parked.find(socket);
    if (found == parked.end()) return;
    Connection& connection = found->second.connection;
    const bool is_open = connection->receive_now();
    if (is_open && !has_request_head(*connection)) return watch(socket, EPOLL_CTL_MOD);
    if (is_open) ready.push_back(std::move(connection));
    parked.erase(found);
    if (!is_open) return;
    ++open_requests;
    arrived.notify_one();
    if (open_requests > workers.size() && workers.size() < most_workers) {
      workers.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }
  }

  void sweep() {
    std::erase_if(parked, [now = Clock::now()](const auto& entry) { return entry.second.until < now; });
    watch(listener.get(), EPOLL_CTL_MOD);
  }

  void poll_connections(const std::stop_token& stop) {
    constexpr std::chrono::milliseconds kSweepInterval{200};
    std::array<epoll_event, 64> events{};
    for (Clock::time_point swept; !stop.stop_requested();) {
      const int count = epoll_wait(poller.get(), events.data(), events.size(), kSweepInterval.count());
      for (int i = 0; i < count; ++i) {
        const std::lock_guard lock(mutex);
        try {
          events[i].data.fd == listener.get() ? accept_clients() : read_head(events[i].data.fd);
        } catch (const std::exception&) {
          continue;  // out of memory or threads; the existing workers carry on
        }
      }
      if (Clock::now() - swept < kSweepInterval) continue;
      swept = Clock::now();
      const std::lock_guard lock(mutex);
      sweep();
    }
  }

  // Gives whether the connection stays open.
  bool answer(ClientConnection& connection) try {
    do {
      const std::lock_guard turn(load.turns);
      connection.begin_request();
      IncomingRequest request(connection);
      const Reply reply = !request.is_valid ? problem_reply(400, "the request's head is malformed or too long")
                          : load.draining   ? problem_reply(503, "the service is stopping")
                                            : handle(request);
      if (!request.send(reply, load.draining)) return false;
    } while (has_request_head(connection));
    connection.received.shrink_to_fit();
    return true;
  } catch (const std::exception&) {
    return false;  // such as a lack of memory
  }

  void work(const std::stop_token& stop) {
    std::unique_lock lock(mutex);
    while (arrived.wait(lock, stop, [&] { return !ready.empty(); })) {
      Connection connection = std::move(ready.front());
      ready.pop_front();
      lock.unlock();
      if (!answer(*connection)) connection.reset();
      lock.lock();
      --open_requests;
      if (connection) park(std::move(connection), EPOLL_CTL_MOD);
    }
  }

  const std::function<Reply(IncomingRequest&)> handle;
  ServerLoad load;
  const size_t most_workers;
  const size_t most_connections = most_open_connections();
  std::string host;
  Descriptor listener{-1};
  Descriptor poller{epoll_create1(EPOLL_CLOEXEC)};
  std::mutex mutex;
  std::condition_variable_any arrived;
  std::map<int, Parked> parked;
  std::deque<Connection> ready;
  size_t open_requests = 0;
  std::vector<std::jthread> workers;
  std::jthread watcher;
};

HttpServer::HttpServer(const std::string& listen, unsigned requests_at_once,
                       std::function<Reply(IncomingRequest&)> handle)
    : state_(new State{std::move(handle), {Turns(requests_at_once)}, requests_at_once + kMostStalledRequests}) {
  if (!state_->poller) throw Error("cannot listen on {}: {}", listen, std::strerror(errno));
  state_->listener = open_listener(listen, state_->host);
  state_->watch(state_->listener.get(), EPOLL_CTL_ADD);
  state_->watcher =
      std::jthread([state = state_.get()](const std::stop_token& stop) { state->poll_connections(stop); });
}

HttpServer::~HttpServer() = default;

std::string HttpServer::url() const {
  sockaddr_in6 bound{};  // an IPv4 address has its port in the same place
  socklen_t length = sizeof bound;
  getsockname(state_->listener.get(), reinterpret_cast<sockaddr*>(&bound), &length);
  return fmt::format("http://{}:{}", state_->host, ntohs(bound.sin6_port));
}

void HttpServer::drain() { state_->load.draining = true; }

bool HttpServer::is_idle() const {
  const std::lock_guard lock(state_->mutex);
  return state_->open_requests == 0;
}

}  // namespace pkgward
