#include <unistd.h>

#include <nlohmann/json.hpp>

#include "analyzer/report/abuse_report.h"
#include "analyzer/report/escape.h"
#include "analyzer/report/explain.h"
#include "analyzer/report/indicators.h"
#include "analyzer/report/json.h"
#include "analyzer/support/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/inspector.h"
#include "tools/cli/output.h"
#include "tools/cli/stored_package.h"
#include "tools/mirror/judge.h"

namespace pkgward {
namespace {

struct ExplainFlags {
  InspectorFlags inspector;
  std::string target;
  std::string format = "text";
};

// A mirror has its own policy, OSV records and decisions, so its answer may differ from the local verdict.
std::string mirror_text(const std::vector<Sighting>& sightings, const PackageReport& report, const Palette& paint) {
  if (sightings.empty()) return "";
  std::string text = paint(Tone::kBold, "What the mirror last answered") + "\n";
  const auto add = [&](const std::string& words) {
    text += "  " + wrapped(for_terminal(defanged(words, indicators_of(report).hosts)), 4) + "\n";
  };
  for (const Sighting& seen : sightings) {
    add(fmt::format("{}: {}", seen.place,
                    seen.admitted          ? "admitted"
                    : seen.refusal.empty() ? "refused"
                                           : seen.refusal));
  }
  if (const std::optional<Decision>& decision = sightings[0].decision) {
    add(fmt::format("{} by {} on {:.10}{}: {}", decision->approves ? "Approved" : "Denied", decision->author,
                    decision->time, decision->expires.empty() ? "" : ", until " + decision->expires, decision->reason));
  }
  return text + "\n";
}

std::string json_with_mirror(const std::vector<Sighting>& sightings, const PackageReport& report) {
  if (sightings.empty()) return explain_json(report);
  nlohmann::ordered_json json = nlohmann::ordered_json::parse(explain_json(report));
  for (const Sighting& seen : sightings) {
    nlohmann::ordered_json answer = {{"place", seen.place}, {"admitted", seen.admitted}};
    if (!seen.refusal.empty()) answer["reason"] = seen.refusal;
    if (seen.decision) answer["decision"] = decision_json(*seen.decision);
    json["mirror"].push_back(std::move(answer));
  }
  return json_text(json) + '\n';
}

int run_explain(const ExplainFlags& flags) {
  const std::string& store = flags.inspector.gate.store();
  const std::optional<std::string> digest = digest_named_by(flags.target);
  PackageReport report = digest ? stored_report(store, *digest)
                                : Inspector(flags.inspector, {flags.target}).gravest_file_of(flags.target).report;
  if (digest) flags.inspector.gate.policy().apply(report);
  if (flags.format == "abuse") {
    if (report.verdict != Verdict::kReview && report.verdict != Verdict::kBlock) {
      throw Error("{} has the verdict {}, so there is nothing to report", title_of(report), name_of(report.verdict));
    }
    write_output(abuse_report(report));
    return kExitPassed;
  }
  const bool has_store = digest || contains(store, "://") || std::filesystem::exists(store);
  const std::vector<Sighting> sightings = has_store ? stored_sightings(store, report.sha256) : std::vector<Sighting>();
  const Palette paint(wants_colour(STDOUT_FILENO));
  write_output(flags.format == "json" ? json_with_mirror(sightings, report)
                                      : mirror_text(sightings, report, paint) + explain_text(report, paint));
  return kExitPassed;
}

}  // namespace

void add_explain_command(Command& root) {
  const auto flags = std::make_shared<ExplainFlags>();
  Command command = root.subcommand("explain", "Tell what one package runs, checks, takes and sends");
  command.option("target", "TARGET", flags->target, "One package, named as for scan, or a SHA-256 from the store")
      .required()
      .choice("-f,--format", {"text", "json", "abuse"}, flags->format,
              "The output's format; json is not defanged, and abuse is a text for a registry's form")
      .footer("The exit status is 0 whatever the verdict. Use scan as a gate.");
  flags->inspector.add_to(command);
  command.run([flags] { return run_explain(*flags); });
}

}  // namespace pkgward
