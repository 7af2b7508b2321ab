#include "tests/fuzz/fuzz.h"
#include "tools/detonate/activity.h"
#include "tools/detonate/traffic.h"
#include "tools/sandbox/wire.h"

// The input is taken as a connection, as a datagram and as the kernel's log.
void pkgward::fuzz(std::string_view input) {
  parse_recorded_request(input);
  queried_name(input);
  if (const auto query = parse_name_query(input)) query->answer(1);
  Marks marks;
  marks.add("token", "k3v9x0q7m2w5r8t1z4b6");
  marks.found_in(input);

  std::vector<SystemCall> calls;
  for (const std::string_view line : split(input, '\n'))
    std::ranges::move(parse_trace_line(line), std::back_inserter(calls));
  const Scene scene{.home = "/h",
                    .project = "/h/p",
                    .package = "/h/p/m/a",
                    .libraries = "/h/p/m",
                    .steps = {{"install", Phase::kInstall, "/h/p/m/a", {"sh", "-c", "x"}}}};
  read_activity(scene, calls, {{.host = "a.example", .port = 80}}, [](const std::string& address) { return address; });
}
