#pragma once

#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "tools/base/descriptor.h"

namespace pkgward {

// The service's audit log: one JSON object a line. Threads may share it.
class EventLog {
 public:
  // Appends to `path`, or writes to standard output if that is empty. Throws Error if it cannot be opened.
  explicit EventLog(std::string path) : path_(std::move(path)) { reopen(); }

  // For after the file was rotated.
  void reopen();
  // Returns whether the line was written. It waits a moment for a reader that lags, but not for one that has stalled.
  bool add(std::string_view event, const nlohmann::ordered_json& details);

 private:
  bool write_line(std::string_view line);

  std::string path_;
  std::timed_mutex mutex_;
  Descriptor file_;
  bool is_stalled_ = false;
  bool is_torn_ = false;  // the log ends in a partial line
};

// Whether the descriptor becomes writable within this time.
bool takes_output(int descriptor, std::chrono::milliseconds patience);

}  // namespace pkgward
