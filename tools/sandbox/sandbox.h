#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/sandbox/profile.h"
#include "tools/sandbox/proxy.h"

namespace pkgward {

struct Outcome {
  int status = 0;
  std::string stopped_by;  // the limit or interruption that ended it, if one did
  std::string output;      // the end of both streams, raw
  std::vector<Contact> contacts;
  double seconds = 0;

  bool succeeded() const { return status == 0 && stopped_by.empty(); }
  // Continues "it ...".
  std::string ending() const;
};

// Gets raw output as it comes. `stream` is 1 or 2.
using OutputSink = std::function<void(int stream, std::string_view bytes)>;

// Runs `command` in a new sandbox. When this returns, no process of that sandbox is left.
// Throws Error if the sandbox cannot be set up; the command has not run then.
Outcome run_confined(const Profile& profile, const std::vector<std::string>& command, const OutputSink& sink = {});

}  // namespace pkgward
