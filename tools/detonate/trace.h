#pragma once

// Reads the system calls that gVisor's kernel logs. Their arguments come from package code.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pkgward {

struct SystemCall {
  enum class Kind : uint8_t {
    kNone,        // an irrelevant line
    kUnreadable,  // a call that could not be parsed
    kFork,
    kExecute,
    kEnter,  // chdir
    kRead,
    kWrite,
    kDelete,
    kConnect,
    kBind,
    kListen,
  };
  Kind kind = Kind::kNone;
  uint32_t process = 0;
  uint32_t number = 0;  // the child, or the port
  bool failed = false;
  std::string folder;  // where a relative path starts; empty for the working folder
  std::string target;  // a path, or an address
  std::vector<std::string> arguments;
};

const std::vector<std::string>& traced_call_names();
// A line holds one record, or several if threads logged at the same moment.
std::vector<SystemCall> parse_trace_line(std::string_view line);

}  // namespace pkgward
