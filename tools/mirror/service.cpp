#include <csignal>
#include <nlohmann/json.hpp>

#include "analyzer/support/embedded_file.h"
#include "tools/mirror/mirror.h"
#include "tools/mirror/problem.h"
#include "tools/mirror/routes.h"
#include "tools/mirror/tokens.h"

namespace pkgward {

std::span<const EmbeddedFile> embedded_openapi();

namespace {

enum class RouteAccess : uint8_t { kAnyone, kFront, kReader, kDecider };

struct Route {
  std::string_view method;
  std::string_view path;  // a prefix if it ends with a slash
  RouteAccess access;
  Reply (*handle)(IncomingCall&);

  bool matches(std::string_view asked) const { return path.ends_with('/') ? asked.starts_with(path) : asked == path; }
};

Reply get_health(IncomingCall& call) {
  call.admission.store.database().query("SELECT 1");
  return {.body = R"({"status":"ok"})"};
}

Reply get_metrics(IncomingCall& call) {
  Admission& admission = call.admission;
  admission.metrics.record(Metric::kQueuedScans, {}, static_cast<double>(admission.queue_depth()));
  admission.metrics.record(Metric::kCacheBytes, {}, static_cast<double>(admission.shelf.bytes()));
  return {.content_type = "text/plain; version=0.0.4", .body = admission.metrics.text()};
}

Reply get_openapi(IncomingCall& /*call*/) { return {.body = std::string(embedded_openapi()[0].content)}; }

constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/v1/verdicts/", RouteAccess::kReader, get_verdict},
    {"POST", "/v1/scan", RouteAccess::kReader, post_scan},
    {"GET", "/v1/queue", RouteAccess::kReader, get_queue},
    {"GET", "/v1/decisions/", RouteAccess::kReader, get_decision},
    {"PUT", "/v1/decisions/", RouteAccess::kDecider, put_decision},
    {"GET", "/v1/openapi.json", RouteAccess::kReader, get_openapi},
    {"GET", "/npm/", RouteAccess::kFront, get_from_npm},
    {"GET", "/pypi/simple/", RouteAccess::kFront, get_python_index},
    {"GET", "/pypi/files/", RouteAccess::kFront, get_python_file},
    {"GET", "/metrics", RouteAccess::kReader, get_metrics},
    {"GET", "/healthz", RouteAccess::kAnyone, get_health},
});

Reply no_route_reply(const IncomingRequest& request) {
  for (const Route& route : kRoutes) {
    if (!route.matches(request.path)) continue;
    Reply reply = problem_reply(405, fmt::format("{} does not take {}", route.path, request.method));
    for (const Route& other : kRoutes) {
      if (other.path == route.path) reply.headers.emplace_back("Allow", other.method);
    }
    return reply;
  }
  return problem_reply(404, "there is no such route; /v1/openapi.json lists them");
}

struct Keyring {
  explicit Keyring(const MirrorOptions& options) : deciders(options.token_file), readers(options.reader_token_file) {}

  Tokens deciders;
  Tokens readers;
};

class MirrorService {
 public:
  MirrorService(const MirrorOptions& options, ScanHosts& hosts, const JudgeLoader& load_judge)
      : options_(options),
        load_judge_(load_judge),
        keyring_(std::make_shared<Keyring>(options)),
        admission_(options, hosts, load_judge()) {}

  Reply handle(IncomingRequest& request) {
    const auto start = std::chrono::steady_clock::now();
    const auto* route = std::ranges::find_if(
        kRoutes, [&](const Route& known) { return known.method == request.method && known.matches(request.path); });
    Reply reply = route == kRoutes.end() ? no_route_reply(request) : follow(*route, request);
    const std::string label(route == kRoutes.end() ? "none" : route->path);
    admission_.metrics.record(Metric::kRequests, {{"route", label}, {"status", std::to_string(reply.status)}});
    admission_.metrics.record(Metric::kRequestSeconds, {{"route", label}},
                              std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    return reply;
  }

  // Gives what to tell the operator. After a fault, everything stays as it was.
  std::string reload() {
    std::string fault;
    try {
      admission_.events.reopen();
      auto keyring = std::make_shared<const Keyring>(options_);
      admission_.replace_judge(load_judge_());
      const std::lock_guard lock(mutex_);
      keyring_ = std::move(keyring);
    } catch (const std::exception& failure) {
      fault = failure.what();
    }
    admission_.metrics.record(Metric::kReloads, {{"result", fault.empty() ? "ok" : "failed"}});
    if (fault.empty()) {
      admission_.log("reloaded", {{"rules", admission_.judge()->analyzer().rules_digest()}});
      return "reloaded";
    }
    admission_.log("reload-failed", {{"reason", fault}});
    return "not reloaded: " + fault;
  }

 private:
  Reply follow(const Route& route, IncomingRequest& request) {
    const auto log = [&](std::string_view event, std::string_view reason) {
      admission_.log(event, {{"client", request.client}, {"path", request.path}, {"reason", reason}});
    };
    try {
      IncomingCall call{admission_, request, request.path.substr(route.path.size()), authorize(route.access, request)};
      return route.handle(call);
    } catch (const Problem& problem) {
      if (problem.status() == 401) log("unauthorized", problem.what());
      if (problem.status() == 502) log("upstream-failed", problem.what());
      return problem_reply(problem.status(), problem.what());
    } catch (const std::exception& failure) {
      // The cause may name the store or a path on this machine, which is not for clients.
      log("failed", failure.what());
      return problem_reply(503, "the store or the cache failed; the audit log has the cause");
    }
  }

  // A web page can reach loopback through a name of its own, or post to it from another origin.
  bool is_local(const IncomingRequest& request) const {
    return is_loopback_address(options_.listen) && is_loopback_address(request.header("Host")) &&
           request.header("Origin").empty() && request.header("X-Forwarded-For").empty() &&
           request.header("Forwarded").empty();
  }

  // Gives the name of the token's holder, if one is needed.
  std::string authorize(RouteAccess access, const IncomingRequest& request) const {
    if (access == RouteAccess::kAnyone || (access == RouteAccess::kFront && !options_.private_front) ||
        (access == RouteAccess::kReader && is_local(request))) {
      return "";
    }
    std::unique_lock lock(mutex_);
    const std::shared_ptr<const Keyring> keyring = keyring_;
    lock.unlock();
    // A browser sends a stored password with any page's request, so a password changes nothing.
    const bool as_password = request.method == "GET";
    std::string holder = keyring->deciders.holder_of(request.header("Authorization"), as_password);
    if (holder.empty() && access != RouteAccess::kDecider) {
      holder = keyring->readers.holder_of(request.header("Authorization"), as_password);
    }
    if (!holder.empty()) return holder;
    throw Problem(401, access == RouteAccess::kDecider ? "a decision needs a bearer token from --token-file"
                                                       : "this needs a token from --token-file or --reader-token-file");
  }

  const MirrorOptions& options_;
  const JudgeLoader& load_judge_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Keyring> keyring_;
  Admission admission_;
};

}  // namespace

void serve_mirror(const MirrorOptions& options, ScanHosts& hosts, const JudgeLoader& load_judge,
                  const std::function<void(std::string_view)>& tell) {
  // Threads inherit the mask, so these reach only sigwait below.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);

  MirrorService service(options, hosts, load_judge);
  HttpServer server(options.listen, options.connections,
                    [&](IncomingRequest& request) { return service.handle(request); });
  tell("listening on " + server.url() + (options.audit_only ? " (audit only: refused packages are served)" : ""));
  for (int number = 0; sigwait(&signals, &number) == 0 && number == SIGHUP;) tell(service.reload());

  server.drain();
  tell("draining");
  // A second signal ends the process at once.
  sigdelset(&signals, SIGHUP);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  while (!server.is_idle()) std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

}  // namespace pkgward
