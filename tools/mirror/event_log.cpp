#include "tools/mirror/event_log.h"

#include <fcntl.h>
#include <poll.h>

#include <climits>
#include <cstring>
#include <nlohmann/json.hpp>

#include "analyzer/report/json.h"
#include "analyzer/support/error.h"
#include "tools/base/timestamp.h"

namespace pkgward {
namespace {

constexpr std::chrono::milliseconds kLogPatience{2000};

}  // namespace

void EventLog::reopen() {
  if (path_.empty()) return;
  Descriptor opened(open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0640));
  if (!opened) throw Error("cannot open the audit log {}: {}", path_, std::strerror(errno));
  const std::unique_lock lock(mutex_, 2 * kLogPatience);
  if (!lock) throw Error("cannot reopen the audit log {}: a write to it hangs", path_);
  file_ = std::move(opened);
}

bool EventLog::add(std::string_view event, const nlohmann::ordered_json& details) {
  nlohmann::ordered_json record = {{"time", utc_timestamp()}, {"event", event}};
  record.update(details);
  const std::string line = json_text(record) + "\n";
  // The lock has a timeout, since a write to a file can hang and must not block other threads for ever.
  const std::unique_lock lock(mutex_, 2 * kLogPatience);
  if (!lock) return false;
  is_stalled_ = !write_line(is_torn_ ? "\n" + line : line);
  return !is_stalled_;
}

bool EventLog::write_line(std::string_view line) {
  const int file = file_ ? file_.get() : STDOUT_FILENO;
  size_t written = 0;
  while (written < line.size() && takes_output(file, is_stalled_ ? std::chrono::milliseconds(0) : kLogPatience)) {
    // A writable pipe accepts PIPE_BUF bytes without blocking.
    const ssize_t count = write(file, line.data() + written, std::min<size_t>(line.size() - written, PIPE_BUF));
    if (count <= 0) break;
    written += count;
  }
  if (written == line.size()) {
    is_torn_ = false;
    return true;
  }
  if (written > 0 && (!file_ || ftruncate(file, lseek(file, 0, SEEK_CUR) - static_cast<off_t>(written)) != 0)) {
    is_torn_ = true;
  }
  return false;
}

bool takes_output(int descriptor, std::chrono::milliseconds patience) {
  pollfd watched{.fd = descriptor, .events = POLLOUT};
  return poll(&watched, 1, static_cast<int>(patience.count())) > 0;
}

}  // namespace pkgward
