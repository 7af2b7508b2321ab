#include "tools/detonate/trace.h"

#include <re2/re2.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "analyzer/support/text.h"

namespace pkgward {
namespace {

using CallKind = SystemCall::Kind;

constexpr size_t kLongestProcessName = 15;
constexpr size_t kMostArgumentBytes = 4096;
constexpr size_t kLongestTracedPath = 4096;

// Paths are bytes, and may hold line ends.
class BytePattern : public RE2 {
 public:
  explicit BytePattern(const std::string& pattern) : RE2("(?s)" + pattern, RE2::Latin1) {}
};

uint32_t hex_digits(std::string_view& text, size_t count) {
  uint32_t value = 0;
  count = std::min(count, text.size());
  std::from_chars(text.data(), text.data() + count, value, 16);
  text.remove_prefix(count);
  return value;
}

// Reads a string as Go quotes it, from after its first quote.
std::string take_quoted(std::string_view& text) {
  constexpr std::string_view kEscapes = "abfnrtv";
  constexpr std::string_view kEscaped = "\a\b\f\n\r\t\v";
  const auto take = [&] {
    const char first = text.front();
    text.remove_prefix(1);
    return first;
  };
  std::string result;
  while (!text.empty()) {
    const char letter = take();
    if (letter == '"') break;
    if (letter != '\\' || text.empty()) {
      result.push_back(letter);
    } else if (const char kind = take(); kind == 'x') {
      result.push_back(static_cast<char>(hex_digits(text, 2)));
    } else if (kind == 'u' || kind == 'U') {
      append_utf8(result, std::min<uint32_t>(hex_digits(text, kind == 'u' ? 4 : 8), 0x10ffff));
    } else {
      const size_t known = kEscapes.find(kind);
      result.push_back(known == std::string_view::npos ? kind : kEscaped[known]);
    }
  }
  return result;
}

// A quote within a string is escaped, so the last two lists are the arguments and the variables, whatever the path is.
bool read_execution(const std::string& text, bool has_folder, SystemCall& call) {
  static const std::string list = R"(0x[0-9a-f]+ (?:\[((?:"(?:[^"\\]|\\.)*"(?:, )?)*)\]|\(error[^"]*))";
  static const BytePattern plain("0x[0-9a-f]+ (.*), (?:" + list + "|null), (?:" + list + "|null)");
  static const BytePattern at(R"(\w+ (.*?), 0x[0-9a-f]+ (.*), (?:)" + list + "|null), (?:" + list + R"(|null), \w+)");
  std::string words;
  if (has_folder ? !RE2::FullMatch(text, at, &call.folder, &call.target, &words)
                 : !RE2::FullMatch(text, plain, &call.target, &words))
    return false;
  size_t left = kMostArgumentBytes;
  for (std::string_view rest = words; left > 0 && rest.starts_with('"');) {
    rest.remove_prefix(1);
    call.arguments.push_back(take_quoted(rest).substr(0, left));
    left -= std::min(left, call.arguments.back().size() + 1);
    rest.remove_prefix(std::min<size_t>(2, rest.size()));
  }
  call.kind = CallKind::kExecute;
  return true;
}

bool read_address(const std::string& text, CallKind kind, SystemCall& call) {
  static const BytePattern internet(R"(\{Family: AF_INET6?, Addr: ([0-9a-f.:]*), Port: (\d{1,5})\}, \w+$)");
  static const BytePattern local(R"(\{Family: AF_UNIX, Addr: "(.*)\}, \w+$)");
  if (std::string quoted; RE2::PartialMatch(text, local, &quoted)) {
    std::string_view rest = quoted;
    call.target = take_quoted(rest);
    call.kind = kind;
  } else if (RE2::PartialMatch(text, internet, &call.target, &call.number)) {
    call.kind = kind;
  }
  return true;
}

bool read_opening(const std::string& text, bool has_folder, SystemCall& call) {
  static const BytePattern plain(R"(0x[0-9a-f]+ (.*), ([\w|]+), \w+)");
  static const BytePattern at(R"(\w+ (.*?), 0x[0-9a-f]+ (.*), ([\w|]+), \w+)");
  std::string flags;
  if (has_folder ? !RE2::FullMatch(text, at, &call.folder, &call.target, &flags)
                 : !RE2::FullMatch(text, plain, &call.target, &flags))
    return false;
  if (!flags.starts_with("O_RDONLY") || contains(flags, "O_CREAT") || contains(flags, "O_TRUNC")) {
    call.kind = CallKind::kWrite;
  } else if (!contains(flags, "O_DIRECTORY") && !contains(flags, "O_PATH")) {
    call.kind = CallKind::kRead;
  }
  return true;
}

// Each pattern gives a folder and a path. A link or a move counts as a write of its new name.
bool read_change(const std::string& name, const std::string& text, SystemCall& call) {
  static const BytePattern only(R"(()0x[0-9a-f]+ (.*))");
  static const BytePattern first(R"(()0x[0-9a-f]+ (.*), \w+)");
  static const BytePattern second(R"(()0x[0-9a-f]+ .*?, 0x[0-9a-f]+ (.*))");
  static const BytePattern in_folder(R"(\w+ (.*?), 0x[0-9a-f]+ (.*), \w+)");
  static const BytePattern second_in_folder(R"(.*?, 0x[0-9a-f]+ .*?, \w+ ?(.*?), 0x[0-9a-f]+ (.*?)(?:, \w+)?)");
  static const BytePattern symlink_in_folder(R"(0x[0-9a-f]+ .*?, \w+ (.*?), 0x[0-9a-f]+ (.*))");
  static const BytePattern first_folder(R"(^\w+ (.*?), 0x)");
  const bool enters = name.ends_with("chdir");
  const bool deletes = name.starts_with("unlink") || name == "rmdir";
  const BytePattern& pattern = name == "unlinkat"                      ? in_folder
                               : enters || deletes                     ? only
                               : name == "creat" || name == "truncate" ? first
                               : name == "symlinkat"                   ? symlink_in_folder
                               : contains(name, "at")                  ? second_in_folder
                                                                       : second;
  call.kind = enters ? CallKind::kEnter : deletes ? CallKind::kDelete : CallKind::kWrite;
  if (!RE2::FullMatch(text, pattern, &call.folder, &call.target)) return false;
  // The log has only a descriptor number for the second folder of renameat or linkat. It is nearly always the first.
  if (&pattern == &second_in_folder && call.folder.empty()) RE2::PartialMatch(text, first_folder, &call.folder);
  return true;
}

bool read_call(const std::string& name, const std::string& text, uint32_t result, SystemCall& call) {
  if (name == "clone" || name == "clone3" || name.ends_with("fork")) {
    call.number = result;
    if (!call.failed && !contains(text, "CLONE_THREAD")) call.kind = CallKind::kFork;
    return true;
  }
  if (name == "listen") call.kind = CallKind::kListen;
  if (name == "listen") return true;
  if (name.starts_with("execve")) return read_execution(text, name == "execveat", call);
  if (name.starts_with("open")) return read_opening(text, name == "openat", call);
  if (name == "connect" || name == "sendto" || name == "bind")
    return read_address(text, name == "bind" ? CallKind::kBind : CallKind::kConnect, call);
  return read_change(name, text, call);
}

SystemCall read_record(std::string_view line) {
  static const BytePattern start(R"(\[ *(\d{1,9})(?:\(\d+\))?: *[\d()]+\] )");
  static const BytePattern marker(" ([EX]) (" + join(traced_call_names(), "|") + R"()\()");
  static const BytePattern ending(R"((.*)\) = -?(\d+) \(0x[0-9a-f]+\)( errno=\d+ \([^()]*\))? \([^()]*\))");
  constexpr size_t kLongestMarker = 16;
  SystemCall call;
  // Records are flat, so deeper JSON is discarded and hostile nesting builds no tree.
  const auto only_flat = [](int depth, nlohmann::json::parse_event_t /*event*/, nlohmann::json& /*value*/) {
    return depth < 2;
  };
  const nlohmann::json record = nlohmann::json::parse(line, only_flat, false);
  if (!record.is_object() || !record.contains("msg") || !record["msg"].is_string()) return {CallKind::kUnreadable};
  re2::StringPiece rest = record["msg"].get_ref<const std::string&>();
  if (!RE2::Consume(&rest, start, &call.process)) return call;

  // A process chooses its own name, which comes first and may look like a call.
  std::string stage;
  std::string name;
  size_t arguments_at = 0;
  int readings = 0;
  for (size_t at = 0; at <= kLongestProcessName && at < rest.size(); ++at) {
    re2::StringPiece part = rest.substr(at, kLongestMarker);
    if (rest[at] != ' ' || !RE2::Consume(&part, marker, &stage, &name)) continue;
    arguments_at = part.data() - rest.data();
    ++readings;
  }
  if (readings > 1) return {CallKind::kUnreadable};
  if (readings == 0 || stage == "E") return call;

  std::string text;
  std::string result;
  std::string error;
  if (!RE2::FullMatch(rest.substr(arguments_at), ending, &text, &result, &error)) return {CallKind::kUnreadable};
  uint32_t number = 0;
  std::from_chars(result.data(), result.data() + result.size(), number);
  call.failed = !error.empty();
  // A call that failed on a faulty argument did nothing.
  if (!read_call(name, text, number, call)) return {call.failed ? CallKind::kNone : CallKind::kUnreadable};
  call.folder.resize(std::min(call.folder.size(), kLongestTracedPath));
  call.target.resize(std::min(call.target.size(), kLongestTracedPath));
  return call;
}

}  // namespace

const std::vector<std::string>& traced_call_names() {
  static const std::vector<std::string> names = {
      "execve",   "execveat", "clone",  "fork",     "vfork",     "open", "openat", "creat",   "unlink",
      "unlinkat", "rmdir",    "rename", "renameat", "renameat2", "link", "linkat", "symlink", "symlinkat",
      "truncate", "chdir",    "fchdir", "connect",  "sendto",    "bind", "listen"};
  return names;
}

std::vector<SystemCall> parse_trace_line(std::string_view line) {
  std::vector<SystemCall> calls;
  while (!line.empty()) {
    // This marks the start of the next record: inside a JSON string, its quotes would be escaped.
    const std::string_view record = line.substr(0, line.find(R"({"msg":)", 1));
    line.remove_prefix(record.size());
    if (SystemCall call = read_record(record); call.kind != CallKind::kNone) calls.push_back(std::move(call));
  }
  return calls;
}

}  // namespace pkgward
