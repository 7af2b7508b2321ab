#include <csignal>
#include <nlohmann/json.hpp>

#include "analyzer/support/embedded_file.h"
#include "analyzer/support/text.h"
#include "tools/mirror/announcer.h"
#include "tools/mirror/client_address.h"
#include "tools/mirror/hold_queue.h"
#include "tools/mirror/http_server.h"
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
  const std::vector<std::string> faults = call.admission.health.faults();
  if (!faults.empty()) throw Problem(503, "unhealthy: " + join(faults, ", "));
  return {.body = R"({"status":"ok"})"};
}

Reply get_metrics(IncomingCall& call) {
  Admission& admission = call.admission;
  admission.metrics.record(Metric::kQueuedScans, {}, static_cast<double>(admission.queue_depth()));
  admission.metrics.record(Metric::kCacheBytes, {}, static_cast<double>(admission.shelf.bytes()));
  try {
    admission.metrics.record(Metric::kHeld, {}, static_cast<double>(count_held(admission)));
  } catch (const Error& failure) {
    admission.blame(failure);  // the other metrics are wanted most when the store is down
  }
  return {.content_type = "text/plain; version=0.0.4", .body = admission.metrics.text()};
}

Reply get_openapi(IncomingCall& /*call*/) { return {.body = std::string(embedded_openapi()[0].content)}; }

constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/v1/verdicts/", RouteAccess::kReader, get_verdict},
    {"POST", "/v1/scan", RouteAccess::kReader, post_scan},
    {"GET", "/v1/queue", RouteAccess::kReader, get_queue},
    {"GET", "/v1/queue/", RouteAccess::kReader, get_queue_entry},
    {"GET", "/v1/search", RouteAccess::kReader, get_search},
    {"GET", "/v1/session", RouteAccess::kReader, get_session},
    {"GET", "/v1/decisions", RouteAccess::kReader, get_decisions},
    {"GET", "/v1/decisions/", RouteAccess::kReader, get_decision},
    {"PUT", "/v1/decisions/", RouteAccess::kDecider, put_decision},
    {"DELETE", "/v1/decisions/", RouteAccess::kDecider, delete_decision},
    {"GET", "/v1/openapi.json", RouteAccess::kReader, get_openapi},
    {"POST", "/npm/-/npm/v1/security/", RouteAccess::kFront, post_npm_audit},
    {"GET", "/npm/-/npm/v1/attestations/", RouteAccess::kFront, get_npm_attestations},
    {"GET", "/npm/-/npm/v1/keys", RouteAccess::kFront, get_npm_keys},
    {"GET", "/npm/-/v1/search", RouteAccess::kFront, get_npm_search},
    {"GET", "/npm/", RouteAccess::kFront, get_from_npm},
    {"GET", "/pypi/simple/", RouteAccess::kFront, get_python_index},
    {"GET", "/pypi/files/", RouteAccess::kFront, get_python_file},
    {"GET", "/metrics", RouteAccess::kReader, get_metrics},
    {"GET", "/healthz", RouteAccess::kAnyone, get_health},
    {"GET", "/queue", RouteAccess::kAnyone, get_queue_page},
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
        proxies_(options.trusted_proxies),
        keyring_(std::make_shared<Keyring>(options)),
        admission_(options, hosts, load_judge()) {}

  Admission& admission() { return admission_; }

  Reply handle(IncomingRequest& request) {
    request.is_proxied = proxies_.holds(request.client);
    if (request.is_proxied)
      request.client = proxies_.client_behind(request.client, request.joined_header("X-Forwarded-For"));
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

  // Returns a message for the operator. After a fault, the old rules, policy and tokens stay in force.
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
      IncomingCall call{admission_, request, request.path.substr(route.path.size())};
      authorize(route.access, call);
      return route.handle(call);
    } catch (const Problem& problem) {
      if (problem.status() == 401) log("unauthorized", problem.what());
      if (problem.status() == 502) log("upstream-failed", problem.what());
      Reply reply = problem_reply(problem.status(), problem.what());
      // The queue page prompts for a token itself, so its requests must not trigger the browser's login dialog.
      if (problem.status() == 401 && request.header("X-Requested-With").empty()) {
        reply.headers.emplace_back("WWW-Authenticate", "Basic realm=\"pkgward\"");
      }
      return reply;
    } catch (const std::exception& failure) {
      // The cause may name the store or a path on this machine, which is not for clients.
      log("failed", failure.what());
      return problem_reply(503, fmt::format("the service's {} failed; try again", name_of(admission_.blame(failure))));
    }
  }

  // Loopback alone is not enough: a web page can reach it by DNS rebinding or a cross-origin request.
  bool is_local(const IncomingRequest& request) const {
    return is_loopback_address(options_.listen) && is_loopback_address(request.header("Host")) && !request.is_proxied &&
           request.header("Origin").empty() && request.header("X-Forwarded-For").empty() &&
           request.header("Forwarded").empty();
  }

  // Identifies the caller, even where no token is needed. The service sets no cookie, so that a cross-site request
  // cannot act in an analyst's name.
  void authorize(RouteAccess access, IncomingCall& call) const {
    const IncomingRequest& request = call.request;
    if (const std::string_view offered = request.header("Authorization"); !offered.empty()) {
      std::unique_lock lock(mutex_);
      const std::shared_ptr<const Keyring> keyring = keyring_;
      lock.unlock();
      // Browsers add Basic credentials to cross-site requests too, so a token sent as a password may only read.
      const bool as_password = request.method == "GET" || access == RouteAccess::kFront;
      call.may_decide = !keyring->deciders.holder_of(offered, false).empty();
      call.holder = keyring->deciders.holder_of(offered, as_password);
      if (call.holder.empty()) call.holder = keyring->readers.holder_of(offered, as_password);
    }
    if (access == RouteAccess::kDecider ? call.may_decide : !call.holder.empty()) return;
    if (access == RouteAccess::kAnyone || (access == RouteAccess::kFront && !options_.private_front) ||
        (access == RouteAccess::kReader && is_local(request))) {
      return;
    }
    throw Problem(401, access == RouteAccess::kDecider ? "a decision needs a bearer token from --token-file"
                                                       : "this needs a token from --token-file or --reader-token-file");
  }

  const MirrorOptions& options_;
  const JudgeLoader& load_judge_;
  const TrustedProxies proxies_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Keyring> keyring_;
  Admission admission_;
};

}  // namespace

void serve_mirror(const MirrorOptions& options, ScanHosts& hosts, const JudgeLoader& load_judge,
                  const std::function<void(std::string_view)>& print) {
  // Standard error may be the same stalled pipe as the audit log.
  const auto tell = [&](std::string_view text) {
    if (takes_output(STDERR_FILENO, std::chrono::seconds(1))) print(text);
  };
  // Threads inherit the mask, so these reach only sigwait below.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);

  MirrorService service(options, hosts, load_judge);
  HttpServer server(options.listen, options.connections,
                    [&](IncomingRequest& request) { return service.handle(request); });
  std::optional<Announcer> announcer;
  if (!options.webhook.empty()) {
    announcer.emplace(service.admission(),
                      with_final_slash(options.public_url.empty() ? server.url() : options.public_url));
  }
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
