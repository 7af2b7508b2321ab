#include "tools/mirror/scan_hosts.h"

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "analyzer/report/json.h"
#include "tools/scan/confinement.h"
#include "tools/scan/read.h"

namespace pkgward {
namespace {

constexpr const char* kOwnProgram = "/proc/self/exe";

template <typename Plain>
void put_plain(Channel& channel, const Plain& value) {
  static_assert(std::is_trivially_copyable_v<Plain>);
  channel.put(std::string_view(reinterpret_cast<const char*>(&value), sizeof value));
}

template <typename Plain>
void take_plain(Channel& channel, Plain& value) {
  const std::string bytes = channel.take_text(sizeof value);
  std::memcpy(&value, bytes.data(), bytes.size());
}

void put_analyzer_options(Channel& channel, const AnalyzerOptions& options) {
  // A new field stops this from compiling until it is sent too.
  const auto& [limits, thorough, user_rules, precision] = options;
  put_plain(channel, limits);
  put_plain(channel, thorough);
  put_plain(channel, precision);
  channel.put(user_rules.size());
  for (const RuleFile& rule : user_rules) {
    channel.put(rule.path);
    channel.put(rule.content);
  }
}

AnalyzerOptions take_analyzer_options(Channel& channel) {
  AnalyzerOptions options;
  take_plain(channel, options.limits);
  take_plain(channel, options.thorough);
  take_plain(channel, options.precision);
  options.user_rules.resize(channel.take_number());
  for (RuleFile& rule : options.user_rules) rule = {channel.take_text(), channel.take_text()};
  return options;
}

// The service's other variables may be secrets.
std::vector<char*> host_environment() {
  std::vector<char*> kept;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view name(*variable, std::strcspn(*variable, "="));
    if (name == "LD_LIBRARY_PATH" || name.ends_with("SAN_OPTIONS")) kept.push_back(*variable);
  }
  kept.push_back(nullptr);
  return kept;
}

}  // namespace

int run_scan_host() {
  prctl(PR_SET_NAME, kScanHostName.data());
  // Signals to the whole group are for the service, which may want its scans to finish.
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) std::signal(number, SIG_IGN);
  Descriptor socket(dup(STDIN_FILENO));
  forget_inheritance(socket);
  Channel service(std::move(socket));
  try {
    const Analyzer analyzer(take_analyzer_options(service));
    Scanner scanner(analyzer, 1);
    for (;; service.flush()) {
      ScanJob job{.path = service.take_text(), .ecosystem = parse_term<Ecosystem>(service.take_text())};
      job.surroundings.registry_manifest = service.take_text();
      // Opened here so that a failure ends the host, and counts as a local fault and not as a bad package.
      const Descriptor opened = open_job(job);
      service.put(report_to_line(scanner.scan_unless_lost(job)));
    }
  } catch (const std::exception&) {
    return EXIT_FAILURE;
  }
}

// Its methods throw Error if the process cannot be started or does not answer.
class ScanHosts::Host {
 public:
  explicit Host(const Analyzer& analyzer) : engine(analyzer.cache_key()) {
    auto [ours, theirs] = Channel::make_sockets();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
    std::string name(kScanHostName);
    const std::array<char*, 2> arguments = {name.data(), nullptr};
    const int failure = posix_spawn(&id_, kOwnProgram, &actions, nullptr, arguments.data(), host_environment().data());
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) throw Error("cannot start a worker process: {}", std::strerror(failure));
    channel_ = Channel(std::move(ours));
  }
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host() {
    kill(id_, SIGKILL);
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) continue;
  }

  PackageReport scan(const Analyzer& analyzer, const ScanJob& job) {
    // Longer than a Scanner waits for its worker.
    constexpr int kPatience = 25;
    const std::chrono::duration<double> allowed(kPatience * static_cast<double>(analyzer.options().limits.seconds));
    channel_.while_waiting([allowed, start = std::chrono::steady_clock::now()] {
      if (std::chrono::steady_clock::now() - start > allowed) throw ChannelClosed();
    });
    if (!std::exchange(has_options_, true)) put_analyzer_options(channel_, analyzer.options());
    channel_.put(job.path.native());
    channel_.put(job.ecosystem ? name_of(*job.ecosystem) : "");
    channel_.put(job.surroundings.registry_manifest);
    channel_.flush();
    return report_from_line(channel_.take_text());
  }

  const std::string engine;

 private:
  pid_t id_ = 0;
  Channel channel_;
  bool has_options_ = false;
};

ScanHosts::ScanHosts(unsigned jobs) : jobs_(jobs), turns_(jobs) {}

ScanHosts::~ScanHosts() = default;

PackageReport ScanHosts::scan(const Analyzer& analyzer, const ScanJob& job) {
  const std::lock_guard turn(turns_);
  std::unique_ptr<Host> host;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    host = std::move(idle_.back());
    idle_.pop_back();
  }
  for (bool is_last = false;; is_last = true) {
    try {
      if (is_last || !host || host->engine != analyzer.cache_key()) host = std::make_unique<Host>(analyzer);
      PackageReport report = host->scan(analyzer, job);
      const std::lock_guard lock(mutex_);
      idle_.push_back(std::move(host));
      return report;
    } catch (const Error& failure) {
      if (is_last) throw WorkerLost("{}", failure.what());
    }
  }
}

void ScanHosts::probe(const Analyzer& analyzer) {
  // Any small file will do, since even a "not a package" report needs a working worker.
  ScanHosts(1).scan(analyzer, {.path = "/proc/self/comm"});
}

}  // namespace pkgward
