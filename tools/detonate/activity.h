#pragma once

#include <functional>
#include <vector>

#include "tools/detonate/effect.h"
#include "tools/detonate/recorder.h"
#include "tools/detonate/scene.h"
#include "tools/detonate/trace.h"

namespace pkgward {

// Whether the call only reads a system or toolchain file, as every program does. Such calls need not be kept.
bool is_routine(const SystemCall& call, const Scene& scene);

struct Activity {
  std::vector<Effect> effects;  // each once, in the order in which they were first seen
  std::set<uint16_t> ports;     // those that it connected to
  bool complete = true;
};

// Turns a run's system calls and network messages into attributed effects. `host_at` maps an address to its name.
Activity read_activity(const Scene& scene, const std::vector<SystemCall>& calls, const std::set<Message>& messages,
                       const std::function<std::string(const std::string&)>& host_at);

}  // namespace pkgward
