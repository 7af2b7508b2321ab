#include "tools/detonate/activity.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <map>

#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kLongestSubject = 400;
constexpr size_t kMostEffectsOfKind = 2000;

bool is_below(std::string_view path, std::string_view folder) {
  return !folder.empty() && path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

std::string whole_path(const std::string& folder, const std::string& path) {
  std::string whole = (std::filesystem::path(folder) / path).lexically_normal();
  if (whole.size() > 1 && whole.ends_with('/')) whole.pop_back();
  return whole;
}

bool is_system_file(const std::string& path, const Scene& scene) {
  // What the loader, the C library, OpenSSL and the interpreters look up for themselves.
  static const RE2 consulted(
      R"(/(usr|lib\w*|s?bin|dev|sandbox|etc/(ssl|pki|alternatives|python[\d.]*)|sys/(devices/system|fs/cgroup|kernel/mm))(/.*)?)"
      R"(|/etc/(ld\.so\.\w+|statx\.so|localtime|(gai|host|netsvc|svc|resolv)\.conf|services|protocols|group))"
      R"(|/proc/(self/(maps|stat|exe|fd.*|mountinfo|auxv)|meminfo|stat|mounts|filesystems|version_signature|sys/(vm|crypto)/.*))");
  return RE2::FullMatch(path, consulted) ||
         std::ranges::any_of(scene.toolchains, [&](const std::string& folder) { return is_below(path, folder); });
}

// Whose code is running, as guest/load.py last reported. The package can forge it, so it is used only to attribute
// effects.
enum class Caller : uint8_t { kUnknown, kPackage, kOther };

struct TracedProcess {
  const Step* step = nullptr;  // null for the session script and its helpers
  bool is_tool = false;
  bool is_backend = false;
  Caller caller = Caller::kUnknown;
  bool names_callers = false;
  bool has_loaded_code = false;
  bool asks_name_service = false;
  std::string folder;
  std::string bound;
  const SystemCall* failed_start = nullptr;
};

class ActivityReader {
 public:
  ActivityReader(const Scene& scene, const std::function<std::string(const std::string&)>& host_at)
      : scene_(scene), host_at_(host_at) {}

  Activity read(const std::vector<SystemCall>& calls, const std::set<Message>& messages) {
    // A child may act before its parent's fork is logged.
    for (const SystemCall& call : calls) {
      if (call.kind == SystemCall::Kind::kFork) parents_.emplace(call.number, call.process);
    }
    for (const SystemCall& call : calls) take(call);
    for (const auto& [id, process] : processes_) {
      if (process.failed_start != nullptr) add_start(process, *process.failed_start);
    }
    for (const Message& message : messages) add_message(message);
    for (const auto& [place, dial] : dials_) {
      if (!answered_.contains(place)) add(dial);
    }
    return std::move(activity_);
  }

 private:
  using Place = std::pair<std::string, uint32_t>;

  TracedProcess& process_of(uint32_t id) {
    if (const auto known = processes_.find(id); known != processes_.end()) return known->second;
    TracedProcess made;
    const auto parent = parents_.find(id);
    const auto known = parent == parents_.end() ? processes_.end() : processes_.find(parent->second);
    if (known != processes_.end()) {
      made = known->second;
    } else if (next_step_ > 0) {
      made.step = &scene_.steps[next_step_ - 1];
    }
    made.failed_start = nullptr;
    return processes_[id] = std::move(made);
  }

  void take(const SystemCall& call) {
    using enum SystemCall::Kind;
    TracedProcess& process = process_of(call.process);
    const std::string path = whole_path(call.folder.empty() ? process.folder : call.folder, call.target);
    if (call.kind == kFork) process_of(call.number);
    if (call.kind == kEnter && !call.failed) process.folder = path.substr(0, PATH_MAX);
    if (call.kind == kExecute) return take_start(process, call, path);
    // Calls before the first step are only set-up. Later ones all count, since package code may have replaced the
    // session's helper programs.
    if (next_step_ == 0) return;
    if (call.kind == kRead) take_read(process, call, path);
    if ((call.kind == kWrite || call.kind == kDelete) && !is_below(path, "/dev"))
      add_file(process, call.kind == kWrite ? "file.write" : "file.delete", path, call.failed);
    if (call.kind == kConnect) take_dial(process, call);
    if (call.kind == kBind)
      process.bound = call.number != 0 ? fmt::format("{}:{}", call.target, call.number) : call.target;
    if (call.kind == kListen) add(effect_of(process, "network.listen", spelled(process.bound), call.failed));
  }

  void take_start(TracedProcess& process, const SystemCall& call, const std::string& path) {
    static const RE2 scene_setter(R"(.*/(timeout|env|sleep|setpriv|script|sh|utempter))");
    for (size_t index = next_step_; index < scene_.steps.size() && process.step == nullptr && !call.failed; ++index) {
      const Step& step = scene_.steps[index];
      if (!starts(call, step)) continue;
      process = {.step = &step, .is_backend = step.is_backend, .folder = step.folder};
      next_step_ = index + 1;
      return;
    }
    if (process.step == nullptr && (next_step_ == 0 || RE2::FullMatch(path, scene_setter))) return;
    // A search of PATH fails many times before it finds the program.
    process.failed_start = call.failed ? &call : nullptr;
    if (call.failed) return;
    // A wrapper in guest/bin executes the real `date` or `sleep`. The two count as one start.
    const bool is_second_start = std::exchange(wrapped_[call.process], is_wrapper(path));
    if (!is_second_start) add_start(process, call);
    process = {.step = process.step,
               .is_tool = process.is_tool || process.caller == Caller::kOther || !runs_own_code(process, call, path),
               .folder = process.folder};
  }

  // Compares by prefix, since the trace truncates a long command.
  static bool starts(const SystemCall& call, const Step& step) {
    const std::string logged = join(call.arguments, " ");
    return call.arguments.size() >= 3 && join(step.command, " ").starts_with(logged);
  }

  static bool is_wrapper(const std::string& path) { return is_below(path, "/opt/tools/bin"); }

  bool is_own(const std::string& path) const {
    if (is_below(path, scene_.libraries) && !scene_.installed.empty()) {
      const std::string_view inner = std::string_view(path).substr(std::min(scene_.libraries.size() + 1, path.size()));
      return scene_.installed.contains(std::string(inner.substr(0, inner.find('/'))));
    }
    return is_below(path, scene_.package) && !is_below(path, scene_.package + "/node_modules");
  }

  // A file that is neither the system's nor a dependency's was put there by the package.
  bool runs_own_code(const TracedProcess& process, const SystemCall& call, const std::string& program) const {
    static const RE2 interpreter(R"((ba|da)?sh|node|python[\d.]*|env|nohup|setsid)");
    const auto is_foreign = [&](const std::string& path) {
      return !is_own(path) && (is_system_file(path, scene_) || is_below(path, scene_.libraries) ||
                               is_below(path, scene_.project + "/.venv"));
    };
    if (!RE2::FullMatch(std::string(basename_of(program)), interpreter)) return !is_foreign(program);
    for (size_t index = 1; index < call.arguments.size(); ++index) {
      const std::string& word = call.arguments[index];
      if (word == "-c" || word == "-e" || word == "-p" || word == "--eval") return true;
      if (word == "-m") return false;
      if (!word.starts_with('-')) return !is_foreign(whole_path(process.folder, word));
    }
    return true;
  }

  void add_start(const TracedProcess& process, const SystemCall& call) {
    static const RE2 shell(R"((.*/)?(ba|da)?sh)");
    const std::vector<std::string>& words = call.arguments;
    const bool is_line = words.size() == 3 && words[1] == "-c" && RE2::FullMatch(words[0], shell);
    Effect effect = effect_of(process, "process.run", spelled(is_line ? words[2] : join(words, " ")), call.failed);
    if (words.empty()) effect.subject = spelled(call.target);
    add(std::move(effect));
  }

  void take_read(TracedProcess& process, const SystemCall& call, const std::string& path) {
    static const RE2 module(
        R"(.*(\.([cm]?js|node|pyc?|so(\.[\d.]+)?|pth|_pth)|/(package\.json|pyvenv\.cfg|pybuilddir\.txt)))");
    static const RE2 name_service(R"(/etc/(passwd|hosts))");
    if (path.starts_with("/.by/")) {
      process.caller = path == "/.by/package" ? Caller::kPackage
                       : path == "/.by/other" ? Caller::kOther
                                              : Caller::kUnknown;
      process.names_callers = true;
      return;
    }
    // A native module's initialiser triggers no Python audit hook, so its calls are attributed to the last .so loaded.
    if (process.names_callers && process.caller != Caller::kPackage && path.ends_with(".so") && !call.failed &&
        is_below(path, scene_.libraries))
      process.caller = is_own(path) ? Caller::kUnknown : Caller::kOther;
    if (RE2::FullMatch(path, module) && (process.caller != Caller::kPackage || contains(path, ".so"))) {
      process.has_loaded_code = process.has_loaded_code || is_below(path, scene_.libraries) || is_own(path);
      return;
    }
    if (path == "/etc/nsswitch.conf") process.asks_name_service = true;
    // Interpreters read these files at start-up, before they load any package code.
    const bool is_start_up = !process.has_loaded_code && (path == "/proc/self/cgroup" || path == "/proc/cpuinfo");
    if (is_start_up || path == "/etc/nsswitch.conf" ||
        (process.asks_name_service && RE2::FullMatch(path, name_service)) || is_system_file(path, scene_) ||
        (is_below(path, scene_.libraries) && !is_own(path)))
      return;
    // A shell opens the script that it was given.
    if (!process.has_loaded_code && !process.is_tool && is_own(path) && path.ends_with(".sh")) return;
    add_file(process, "file.read", path, call.failed);
  }

  void add_file(const TracedProcess& process, const char* kind, const std::string& path, bool failed) {
    add(effect_of(process, kind, spelled_path(path), failed));
  }

  void take_dial(const TracedProcess& process, const SystemCall& call) {
    const bool asks_resolver = call.number == 53 && call.target == "127.0.0.1";
    if (call.target.ends_with("/nscd/socket")) return;
    const std::string host = host_at_(call.target);
    const std::string subject = call.number == 0 ? spelled(host) : fmt::format("{}:{}", host, call.number);
    const Effect effect = effect_of(process, "network.send", subject, call.failed);
    const Place place(host, call.number);
    if (const auto [entry, is_new] = dials_.try_emplace(place, effect); !is_new && effect.by < entry->second.by)
      entry->second = effect;
    // These are name resolution, not traffic: getaddrinfo connects to port 0 to sort the addresses that it has found.
    if (asks_resolver || (call.number == 0 && host != call.target)) answered_.insert(place);
    if (call.number != 0 && call.number <= UINT16_MAX) activity_.ports.insert(call.number);
  }

  void add_message(const Message& message) {
    const Place place(message.host, message.port);
    answered_.insert(place);
    auto dial = message.is_lookup ? dials_.lower_bound(place) : dials_.find(place);
    if (dial == dials_.end() || dial->first.first != message.host) dial = dials_.find({"127.0.0.1", 53});
    Effect effect = dial != dials_.end() ? dial->second : Effect();
    effect.kind = message.is_lookup ? "network.lookup" : "network.send";
    effect.subject = message.is_lookup     ? message.host
                     : message.url.empty() ? fmt::format("{}:{}", message.host, message.port)
                                           : message.url;
    effect.failed = false;
    effect.detail = message.detail;
    effect.decoys = message.decoys;
    add(std::move(effect));
  }

  Effect effect_of(const TracedProcess& process, std::string kind, std::string subject, bool failed) const {
    const Step& step = process.step != nullptr ? *process.step : scene_.steps[next_step_ - 1];
    const bool is_others = process.caller == Caller::kOther;
    const Actor actor = process.is_tool || (is_others && process.is_backend) ? Actor::kTool
                        : is_others                                          ? Actor::kDependency
                                                                             : Actor::kPackage;
    return {std::move(kind), std::move(subject), step.phase, actor, failed};
  }

  std::string spelled_path(const std::string& path) const {
    if (is_own(path))
      return "{package}" + path.substr((is_below(path, scene_.package) ? scene_.package : scene_.libraries).size());
    if (is_below(path, scene_.libraries) && !scene_.installed.empty())
      return "{project}/site-packages" + path.substr(scene_.libraries.size());
    for (const auto& [folder, name] : {std::pair<std::string_view, const char*>(scene_.project, "{project}"),
                                       {scene_.home, "{home}"},
                                       {"/tmp", "{tmp}"}}) {
      if (is_below(path, folder)) return name + path.substr(folder.size());
    }
    return path;
  }

  std::string spelled(std::string text) const {
    text = replace_all(replace_all(text, scene_.package, "{package}"), scene_.project, "{project}");
    return replace_all(replace_all(text, scene_.home, "{home}"), " /tmp/", " {tmp}/");
  }

  std::string shape_of(const Effect& effect) const {
    static const RE2 chance(R"(\{tmp\}/[^/ ]*(tmp|[-_.])\w{6,8}\b|[0-9a-f]{8,}|\d{3,})");
    std::string shape = effect.subject;
    if (effect.kind == "network.send") shape.resize(std::min(shape.find('?'), shape.size()));
    if (effect.kind.starts_with("network.") && !contains(shape, "://")) return shape;
    RE2::GlobalReplace(&shape, chance, "{?}");
    return shape;
  }

  void add(Effect effect) {
    effect.subject = shortened(effect.subject, kLongestSubject);
    const auto [known, is_new] = places_.try_emplace(effect.kind + " " + effect.subject, activity_.effects.size());
    if (!is_new) {
      Effect& first = activity_.effects[known->second];
      first.by = std::min(first.by, effect.by);
      first.failed = first.failed && effect.failed;
      first.decoys.merge(effect.decoys);
    } else if (++counts_[{effect.kind, effect.by}] > kMostEffectsOfKind && effect.decoys.empty()) {
      places_.erase(known);
      activity_.complete = false;
    } else {
      effect.shape = shape_of(effect);
      activity_.effects.push_back(std::move(effect));
    }
  }

  const Scene& scene_;
  const std::function<std::string(const std::string&)>& host_at_;
  size_t next_step_ = 0;
  std::map<uint32_t, uint32_t> parents_;
  std::map<uint32_t, TracedProcess> processes_;
  std::map<uint32_t, bool> wrapped_;
  std::map<Place, Effect> dials_;
  std::set<Place> answered_;
  std::map<std::string, size_t> places_;
  std::map<std::pair<std::string, Actor>, size_t> counts_;
  Activity activity_;
};

}  // namespace

bool is_routine(const SystemCall& call, const Scene& scene) {
  return call.kind == SystemCall::Kind::kRead && call.target.starts_with('/') &&
         is_system_file(whole_path("/", call.target), scene);
}

Activity read_activity(const Scene& scene, const std::vector<SystemCall>& calls, const std::set<Message>& messages,
                       const std::function<std::string(const std::string&)>& host_at) {
  return ActivityReader(scene, host_at).read(calls, messages);
}

}  // namespace pkgward
