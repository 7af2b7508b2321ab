#pragma once

#include <functional>
#include <vector>

#include "tools/detonate/effect.h"
#include "tools/detonate/recorder.h"
#include "tools/detonate/scene.h"
#include "tools/detonate/trace.h"

namespace pkgward {

// Whether a call is part of starting any program, wherever it comes from. Such calls need not be kept.
bool is_routine(const SystemCall& call, const Scene& scene);

struct Activity {
  std::vector<Effect> effects;  // each once, in the order in which they were first seen
  std::set<uint16_t> ports;     // those that it dialled
  bool complete = true;
};

// Tells from a run's calls and messages what was done, and by whom. `host_at` gives the name behind an address.
Activity read_activity(const Scene& scene, const std::vector<SystemCall>& calls, const std::set<Message>& messages,
                       const std::function<std::string(const std::string&)>& host_at);

}  // namespace pkgward
