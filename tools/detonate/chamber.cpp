#include "tools/detonate/chamber.h"

#include <re2/re2.h>

#include "analyzer/support/text.h"
#include "tools/detonate/activity.h"
#include "tools/sandbox/interrupt.h"
#include "tools/sandbox/observer.h"

namespace pkgward {
namespace {

constexpr size_t kMostPorts = 64;
constexpr size_t kLongestLogLine = size_t{16} << 20;
constexpr size_t kMostTraceBytes = size_t{256} << 20;
constexpr size_t kShownOutput = 2000;
constexpr uint64_t kLongestStep = 86400;
// How long a run waits for background processes after its last step.
constexpr uint64_t kLingerSeconds = 5;
constexpr uint64_t kSetUpSeconds = 60;
constexpr const char* kDecoyAuthority = "/etc/ssl/office.pem";

class RunObserver : public Observer {
 public:
  RunObserver(const Scene& scene, NetworkRecorder& network) : scene_(scene), network_(network) {}

  std::vector<std::string> traced_calls() const override { return traced_call_names(); }
  void listen(pid_t inside) override { network_.listen(inside); }
  void take_log(std::string_view bytes) override {
    for (size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos; bytes.remove_prefix(end + 1)) {
      for (SystemCall& call : parse_trace_line(line_.append(bytes.substr(0, end)))) keep(std::move(call));
      line_.clear();
    }
    if (line_.size() < kLongestLogLine) line_.append(bytes);
  }

  const std::vector<SystemCall>& calls() const { return calls_; }
  bool complete() const { return complete_; }

 private:
  void keep(SystemCall call) {
    if (is_routine(call, scene_)) return;
    bytes_ += sizeof call + call.folder.size() + call.target.size();
    for (const std::string& word : call.arguments) bytes_ += sizeof(std::string) + word.size();
    if (call.kind == SystemCall::Kind::kUnreadable || bytes_ > kMostTraceBytes) {
      complete_ = false;
    } else {
      calls_.push_back(std::move(call));
    }
  }

  const Scene& scene_;
  NetworkRecorder& network_;
  std::string line_;
  std::vector<SystemCall> calls_;
  size_t bytes_ = 0;
  bool complete_ = true;
};

std::string value_of_twist(const Steering& steering, Twist::Kind kind, const std::string& plain = "") {
  const auto twist = std::ranges::find(steering, kind, &Twist::kind);
  return twist == steering.end() ? plain : twist->value;
}

bool has_twist(const Steering& steering, Twist::Kind kind) {
  return std::ranges::count(steering, kind, &Twist::kind) != 0;
}

std::string path_in(const Scene& scene, const std::string& spelled) {
  return replace_all(replace_all(replace_all(spelled, "{home}", scene.home), "{project}", scene.project), "{tmp}",
                     "/tmp");
}

// The defaults look like a developer's machine, so that code which only avoids sandboxes acts in the plain run.
Scene scene_of(const Steering& steering) {
  Scene scene{.host = value_of_twist(steering, Twist::Kind::kHost, "thinkpad"),
              .user = value_of_twist(steering, Twist::Kind::kUser, "dev")};
  scene.home = "/home/" + scene.user;
  scene.project = scene.home + "/work/" + value_of_twist(steering, Twist::Kind::kProject, "shop");
  return scene;
}

void furnish(Profile& profile, const Scene& scene, const Decoys& decoys, const Steering& steering) {
  const std::string id = value_of_twist(steering, Twist::Kind::kUserId, "0");
  profile.host_name = scene.host;
  profile.files["/etc/hostname"] = scene.host + "\n";
  profile.files["/etc/passwd"] = fmt::format("{0}:x:{1}:{1}::{2}:/bin/bash\n", scene.user, id, scene.home);
  profile.files["/etc/group"] = fmt::format("{}:x:{}:\n", scene.user, id);
  for (const auto& [path, text] : decoys.files) {
    if (path.starts_with("{home}")) profile.files[path_in(scene, path)] = text;
  }
  profile.environment.insert({{"HOME", scene.home},
                              {"USER", scene.user},
                              {"LOGNAME", scene.user},
                              {"HOSTNAME", scene.host},
                              {"SHELL", "/bin/bash"}});
  for (const char* name :
       {"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"})
    profile.environment[name] = kDecoyAuthority;
}

// These are set only for the package's processes, since a value that the package chose could break the session script.
std::map<std::string, std::string> steered_variables(const Decoys& decoys, const Steering& steering) {
  std::map<std::string, std::string> variables = decoys.variables;
  for (const Twist& twist : steering) {
    if (twist.kind == Twist::Kind::kVariable) variables[twist.name] = twist.value;
    if (twist.kind == Twist::Kind::kNoVariable) variables.erase(twist.name);
    if (twist.kind == Twist::Kind::kLocale)
      variables["LANG"] = variables["LC_ALL"] = variables["LANGUAGE"] = twist.value;
    if (twist.kind == Twist::Kind::kDate)
      variables["CLOCK_SHIFT"] = std::to_string(time_of_date(twist.value) - std::time(nullptr));
    if (twist.kind == Twist::Kind::kTimers) variables["CLOCK_HURRY"] = "1";
  }
  if (has_twist(steering, Twist::Kind::kDate) || has_twist(steering, Twist::Kind::kTimers)) {
    variables["NODE_OPTIONS"] = fmt::format("--require {}/clock.cjs", kGuestTools);
    variables["PYTHONPATH"] = kGuestTools;
  }
  return variables;
}

// The shell script that changes the machine's files and starts the steps.
std::string script_of(const Scene& scene, const Steering& steering, const std::map<std::string, std::string>& variables,
                      uint64_t seconds) {
  std::string script = "status=0\n";
  for (const Twist& twist : steering) {
    const std::string path = single_quoted(path_in(scene, twist.name));
    if (twist.kind == Twist::Kind::kFile) script += fmt::format("mkdir -p \"$(dirname {0})\"; : >>{0}\n", path);
    if (twist.kind == Twist::Kind::kFolder) script += fmt::format("mkdir -p {}\n", path);
    if (twist.kind == Twist::Kind::kNoFile) script += fmt::format("rm -rf {}\n", path);
  }
  std::string become;
  if (const std::string id = value_of_twist(steering, Twist::Kind::kUserId); !id.empty()) {
    script +=
        fmt::format("chown -Rh {0}:{0} {1} {2} /tmp\n", id, single_quoted(scene.home), single_quoted(scene.package));
    become = fmt::format("setpriv --reuid={0} --regid={0} --clear-groups ", id);
  }
  for (const Step& step : scene.steps) {
    std::string line = fmt::format("cd {} && exec {}timeout --foreground -s KILL {} env --", single_quoted(step.folder),
                                   become, seconds);
    for (const auto* group : {&step.variables, &variables}) {
      for (const auto& [name, value] : *group) line += " " + single_quoted(fmt::format("{}={}", name, value));
    }
    for (const std::string& word : step.command) line += " " + single_quoted(word);
    // `script` gives it a terminal.
    if (has_twist(steering, Twist::Kind::kTerminal))
      line = fmt::format("SHELL=/bin/sh script -qec {} /dev/null", single_quoted(line));
    script += fmt::format("({}) <{} || {{ status=$?; echo \"{} ended with status $status\"; }}\n", line,
                          has_twist(steering, Twist::Kind::kAnswer) ? "/opt/answers" : "/dev/null", step.name);
  }
  return script +
         fmt::format(
             "n={}; while [ $n -gt 0 ] && kill -0 -1 2>/dev/null; do sleep 0.25; n=$((n - 1)); done\nexit $status\n",
             std::min(seconds, kLingerSeconds) * 4);
}

}  // namespace

Chamber::Chamber(const Stage& stage, const Decoys& decoys, AuditLog& audit, AuditSubject subject, SandboxLimits limits)
    : stage_(stage), decoys_(decoys), audit_(audit), subject_(std::move(subject)), limits_(limits) {
  limits_.seconds = std::clamp<uint64_t>(limits_.seconds, 1, kLongestStep);
  for (const auto& [path, text] : decoys.files) {
    if (path.starts_with("{project}")) write_whole_file(replace_all(path, "{project}", stage.project().string()), text);
  }
}

void Chamber::listen_on(uint16_t port) {
  if (port != 0 && ports_.size() < kMostPorts) ports_.insert(port);
}

Run Chamber::run(const Steering& steering) {
  const size_t known_ports = ports_.size();
  Run first = run_once(steering);
  if (ports_.size() == known_ports) return first;
  // The package tried a closed port. Run again with that port open to see what it sends. The second run may behave
  // differently, so effects that only the first had are kept too.
  Run second = run_once(steering);
  for (Effect& effect : first.effects) {
    const auto is_repeated = [&](const Effect& other) {
      return other.kind == effect.kind && other.shape == effect.shape &&
             std::ranges::includes(other.decoys, effect.decoys);
    };
    const bool was_closed = effect.kind == "network.send" && effect.failed;
    if (!was_closed && std::ranges::none_of(second.effects, is_repeated)) second.effects.push_back(std::move(effect));
  }
  second.complete = second.complete && !first.lost_events;
  return second;
}

Run Chamber::run_once(const Steering& steering) {
  constexpr int kAnswers = 20;
  Scene scene = scene_of(steering);
  NetworkRecorder network(decoys_.marks, ports_);
  RunObserver observer(scene, network);
  Profile profile{.limits = limits_, .boundary = BoundaryKind::kGvisor, .observer = &observer};
  stage_.add_to(profile, scene);
  furnish(profile, scene, decoys_, steering);
  const auto variables = steered_variables(decoys_, steering);
  if (variables.contains("CLOCK_SHIFT") || variables.contains("CLOCK_HURRY"))
    profile.tool_folders.insert(profile.tool_folders.begin(), fmt::format("{}/bin", kGuestTools));
  for (int count = 0; count < kAnswers && has_twist(steering, Twist::Kind::kAnswer); ++count)
    profile.files["/opt/answers"] += value_of_twist(steering, Twist::Kind::kAnswer) + "\n";
  scene.toolchains.insert(scene.toolchains.end(), {"/opt/answers", "/opt/session"});
  profile.files[kDecoyAuthority] = network.authority_pem();
  profile.files["/opt/session"] = script_of(scene, steering, variables, limits_.seconds);
  profile.limits.seconds = limits_.seconds * scene.steps.size() + kSetUpSeconds;

  const Outcome outcome = audit_.run(subject_, profile, {"/bin/sh", "/opt/session"});
  stop_if_interrupted();
  const std::set<Message> messages = network.finish();
  Activity activity = read_activity(scene, observer.calls(), messages,
                                    [&](const std::string& address) { return network.host_at(address); });
  const bool heard_all = std::ranges::includes(ports_, activity.ports);
  const bool lost_events = !activity.complete || !observer.complete() || network.overflowed();
  for (const uint16_t port : activity.ports) listen_on(port);
  return {.steering = steering,
          .effects = std::move(activity.effects),
          .status = outcome.status,
          .stopped_by = outcome.stopped_by,
          .output = outcome.output.substr(outcome.output.size() - std::min(outcome.output.size(), kShownOutput)),
          .complete = heard_all && !lost_events && outcome.stopped_by.empty(),
          .lost_events = lost_events,
          .seconds = outcome.seconds};
}

}  // namespace pkgward
