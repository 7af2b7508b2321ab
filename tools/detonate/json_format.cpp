#include <cmath>
#include <nlohmann/json.hpp>

#include "analyzer/report/escape.h"
#include "analyzer/report/json.h"
#include "tools/detonate/formats.h"

namespace pkgward {
namespace {

using DetonationJson = nlohmann::ordered_json;

DetonationJson effect_json(const Effect& effect) {
  return {{"kind", effect.kind},     {"subject", valid_utf8(effect.subject)}, {"predicted", effect.predicted},
          {"vague", effect.vague},   {"phase", name_of(effect.phase)},        {"by", name_of(effect.by)},
          {"failed", effect.failed}, {"detail", valid_utf8(effect.detail)},   {"decoys", effect.decoys}};
}

DetonationJson run_json(const Run& run) {
  DetonationJson json = {{"steered", !run.steering.empty()},
                         {"steering", DetonationJson::array()},
                         {"status", run.status},
                         {"stopped_by", run.stopped_by},
                         {"complete", run.complete},
                         {"milliseconds", std::lround(run.seconds * 1000)},
                         {"output", valid_utf8(run.output)},
                         {"effects", DetonationJson::array()}};
  for (const Twist& twist : run.steering) json["steering"].push_back(twist.words());
  for (const Effect& effect : run.effects) json["effects"].push_back(effect_json(effect));
  return json;
}

}  // namespace

std::string detonation_json(const Detonation& detonation) {
  DetonationJson json = {{"schema", 1},
                         {"verdict", name_of(detonation.report.verdict)},
                         {"static_verdict", name_of(detonation.static_verdict)}};
  for (const char* list : {"runs", "compared", "unseen", "unmet_guards"}) json[list] = DetonationJson::array();
  for (const Run& run : detonation.runs) json["runs"].push_back(run_json(run));
  for (const Comparison& row : detonation.comparisons) {
    DetonationJson one = effect_json(row.effect);
    one["seen"] = name_of(row.seen);
    one["runs"] = row.runs;
    json["compared"].push_back(std::move(one));
  }
  for (const Behaviour& one : detonation.unseen) {
    json["unseen"].push_back({{"kind", one.kind},
                              {"subject", one.subject},
                              {"phase", name_of(one.phase)},
                              {"file", one.file},
                              {"line", one.line}});
  }
  for (const UnmetGuard& one : detonation.unmet)
    json["unmet_guards"].push_back({{"guard", one.guard}, {"reason", one.reason}, {"effect", one.effect}});
  json["package"] = report_to_json(detonation.report);
  return json_text(json) + '\n';
}

}  // namespace pkgward
