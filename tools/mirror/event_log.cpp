#include "tools/mirror/event_log.h"

#include <fcntl.h>
#include <fmt/chrono.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "analyzer/report/json.h"
#include "analyzer/support/error.h"

namespace pkgward {

void EventLog::reopen() {
  if (path_.empty()) return;
  Descriptor opened(open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0640));
  if (!opened) throw Error("cannot open the audit log {}: {}", path_, std::strerror(errno));
  const std::lock_guard lock(mutex_);
  file_ = std::move(opened);
}

bool EventLog::add(std::string_view event, const nlohmann::ordered_json& details) {
  nlohmann::ordered_json record = {{"time", utc_timestamp()}, {"event", event}};
  record.update(details);
  const std::string line = json_text(record) + "\n";
  const std::lock_guard lock(mutex_);
  return write(file_ ? file_.get() : STDOUT_FILENO, line.data(), line.size()) == std::ssize(line);
}

std::string utc_timestamp() { return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))); }

}  // namespace pkgward
