#include <fmt/core.h>

#include <algorithm>

#include "analyzer/report/story.h"
#include "analyzer/report/wording.h"

namespace pkgward {
namespace {

constexpr size_t kMostBlindSpots = 10;

struct Remedy {
  std::string_view label;  // or a prefix of labels; the first that fits counts
  std::string_view text;
};

constexpr Remedy kRemedies[] = {
    {"probe.host", "Run it under a host name like a developer's, and again under any name that it looks for."},
    {"probe.user", "Run it as an ordinary user with a lived-in home, and again as any user that it looks for."},
    {"probe.path", "Give the home and working folders everyday names, and try any name that it looks for."},
    {"probe.network", "Give it the MAC address and network of a real machine, and try any that it looks for."},
    {"probe.registry", "Run it with the public registry configured, and again with a private one."},
    {"probe.uptime", "Let the machine run for some hours first, or report a long uptime."},
    {"probe.container", "Run it in a virtual machine or on a real one, and not in a container."},
    {"probe.timing", "Run it at full speed, with an unaltered clock."},
    {"probe.country", "Give it an address in the country that it tests for, and in another."},
    {"probe.ci", "Run it twice, with and without the variables that CI systems set."},
    {"probe.hardware", "Give it the processors, memory and disk of a developer's machine."},
    {"probe.vm", "Hide the marks of the virtual machine, or use a real machine."},
    {"probe.debugger", "Watch it from outside, with no debugger or tracer attached."},
    {"probe.process", "Keep analysis tools out of the process list."},
    {"probe.locale", "Try the language and time zone that it tests for, and another."},
    {"probe.date", "Set the clock to each side of the date that it tests for."},
    {"probe.delay", "Let it run past the delay, or speed up its clock."},
    {"probe.prompt", "Give it a terminal, and answer the prompt."},
    {"probe", "Run it once for each answer to this check."},
    {"credential", "Plant a decoy there, and look for it in all that leaves the machine."},
    {"environment", "Set decoy tokens in the environment, and look for them in all that leaves the machine."},
    {"network", "Answer that request with a harmless script: what the real server sends is not in the package."},
};

std::string_view remedy_for(std::string_view label) {
  const auto* found =
      std::ranges::find_if(kRemedies, [&](const Remedy& remedy) { return label.starts_with(remedy.label); });
  return found == std::end(kRemedies) ? "" : found->text;
}

BlindSpot spot_of(Phase phase) {
  switch (phase) {
    case Phase::kInstall:
      return {};
    case Phase::kStartup:
      return {"Installing shows nothing of what runs at interpreter start.", "Start Python once afterwards."};
    case Phase::kImport:
      return {"Installing shows nothing of what runs on import.", "Load the package afterwards."};
    case Phase::kCall:
      return {"Installing and loading show nothing of what waits for a call.",
              "Call its exports and run its commands."};
    case Phase::kUnreached:
      break;
  }
  return {"No entry point was seen to lead to some of the code.", "Run that file directly."};
}

BlindSpot spot_of(const TraceStep& step) {
  std::string_view outcome;
  if (step.role == StepRole::kGuard) {
    outcome = step.label == "probe.delay" ? "so a short run ends too soon" : "and may then do nothing";
  } else if (step.role == StepRole::kSource && !step.label.starts_with("probe")) {
    outcome = step.label.starts_with("network") ? "which fails offline" : "and a bare sandbox has nothing to take";
  } else {
    return {};
  }
  return {fmt::format("It {}, {}.", step.note, outcome), std::string(remedy_for(step.label))};
}

}  // namespace

std::vector<BlindSpot> blind_spots_of(const PackageReport& report) {
  std::vector<BlindSpot> spots;
  const auto add = [&](BlindSpot spot) {
    const bool known = std::ranges::count(spots, spot.missed, &BlindSpot::missed) != 0;
    if (!spot.remedy.empty() && !known && spots.size() < kMostBlindSpots) spots.push_back(std::move(spot));
  };
  for (const Finding& finding : report.findings) {
    if (!is_notable(finding) || finding.trace.empty() || finding.trace[0].role != StepRole::kEntry) continue;
    add(spot_of(finding.phase));
    for (const TraceStep& step : finding.trace) add(spot_of(step));
  }
  return spots;
}

}  // namespace pkgward
