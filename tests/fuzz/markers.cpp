// An environment marker, a wheel's name or a requires-python, for a platform. The lines are: text, version, platform.

#include "tools/registry/markers.h"

#include <cstdlib>

#include "tests/fuzz/fuzz.h"

void pkgward::fuzz(std::string_view input) {
  std::vector<std::string_view> lines = split(input, '\n');
  lines.resize(3);
  const std::string text(lines[0]);
  const PythonPlatform platform = PythonPlatform{.version = std::string(lines[1])}.on(std::string(lines[2]));
  const Truth truth = evaluate_marker(text, platform, "socks");
  // A marker that is decided keeps its truth beside one that is false.
  if (truth == Truth::kFalse && evaluate_marker(text + " or extra == 'other'", platform, "socks") != truth)
    std::abort();
  version_in_filename(text, "demo");
  platform.can_install(text);
  platform.surely_installs(text);
  platform.meets(text);
}
