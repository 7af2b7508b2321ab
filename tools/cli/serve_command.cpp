#include <unistd.h>

#include <iostream>
#include <sstream>

#include "analyzer/report/terminal.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"
#include "tools/base/document.h"
#include "tools/base/text_file.h"
#include "tools/base/url.h"
#include "tools/cli/analysis_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/gate_flags.h"
#include "tools/cli/output.h"
#include "tools/cli/stored_package.h"
#include "tools/mirror/mirror.h"

namespace pkgward {
namespace {

// What `serve` and `preview` share.
struct MirrorFlags {
  void add_to(Command& command) {
    RegistryOverrides& registries = given.upstreams.registries;
    command.option("--npm-upstream", "URL", registries.npm_registry, "The npm registry behind /npm/")
        .option("--pypi-upstream", "URL", registries.pypi_index, "The simple index behind /pypi/simple/")
        .option("--policy", "FILE", policy, "The policy; by default pkgward.toml in the current folder")
        .choice("--fail-on", {"sandbox", "review", "block", "never"}, fail_on,
                "The mildest verdict that is refused; by default the policy's, or review")
        .option("--osv", "PATH", osv, "A folder or zip of OSV records of malicious packages; may be repeated");
    command.section("Upstreams")
        .option("--route", "PATTERN=URL", routes,
                "Ask only this upstream for these names, as in npm:@acme/*=URL or pypi:acme-*=URL; may be repeated")
        .option("--ca-file", "FILE", registries.ca_file, "Trust the certificate authorities in this file too")
        .option("--max-body", "SIZE", most_body, "The largest archive that is taken from a client or an upstream");
    command.section("Storage")
        .option("--store", "PATH|URL", given.store,
                "An SQLite file, or a postgresql:// URL; by default mirror.sqlite in the XDG state folder")
        .option("--cache", "DIR", cache, "Keep archives here; by default mirror/ in the XDG cache folder");
    analysis.add_to(command);
  }

  MirrorOptions options() const {
    constexpr uint64_t kMostConnections = 10'000;
    constexpr uint64_t kLongestSeconds = 86'400;
    MirrorOptions options = given;
    const RegistryOverrides& registries = options.upstreams.registries;
    for (const std::string& url : {registries.npm_registry, registries.pypi_index, options.public_url}) {
      if (!url.empty() && !Url(url).is_http()) throw Error("{} does not start with https:// or http://", redacted(url));
    }
    for (const std::string& route : routes) options.upstreams.routes.emplace_back(route);
    if (!options.webhook.empty() && Url(options.webhook).scheme.empty()) {
      options.webhook = std::string(trim(decode_text(read_text_file(options.webhook))));
    }
    if (!given.webhook.empty() && !Url(options.webhook).is_http()) {
      throw Error("--webhook: the URL does not start with https:// or http://");
    }
    if (options.connections == 0 || options.connections > kMostConnections) {
      throw Error("--max-connections must be from 1 to {}", kMostConnections);
    }
    if (options.most_queued == 0) throw Error("--max-queue must be at least 1");
    if (options.store.empty()) options.store = default_mirror_store();
    options.cache = cache.empty() ? cache_folder() / "mirror" : std::filesystem::absolute(cache);
    options.cache_bytes = parse_limit("--cache-size", cache_size, true);
    options.wait_seconds = std::min(options.wait_seconds, kLongestSeconds);
    options.upstreams.most_artifact_bytes = parse_limit("--max-body", most_body, true);
    options.upstreams.page_lifetime = std::chrono::seconds(std::min(page_seconds, kLongestSeconds));
    return options;
  }

  std::shared_ptr<const Judge> load_judge() const {
    Policy loaded = load_policy(policy);
    loaded.fail_on = parse_fail_level(fail_on).value_or(loaded.fail_on);
    return std::make_shared<const Judge>(analysis.options(), std::move(loaded), osv);
  }

  AnalysisFlags analysis;
  MirrorOptions given;
  std::string cache;
  std::string cache_size = "20G";
  std::string most_body = "1G";
  uint64_t page_seconds = 60;
  std::string policy;
  std::string fail_on;
  std::vector<std::string> osv;
  std::vector<std::string> routes;
  std::string format = "text";
  std::string output;
};

int run_serve(const MirrorFlags& flags) {
  ScanHosts hosts(flags.analysis.jobs());
  serve_mirror(
      flags.options(), hosts, [&] { return flags.load_judge(); }, print_warning);
  return kExitPassed;
}

int run_preview(const MirrorFlags& flags) {
  ScanHosts hosts(flags.analysis.jobs());
  const MirrorOptions options = flags.options();
  // A mistyped path would create an empty store, and the preview would wrongly report no refusals.
  if (Url(options.store).scheme.empty() && !std::filesystem::exists(options.store)) {
    throw Error("the store {} does not exist", options.store);
  }
  const std::shared_ptr<const Judge> judge = flags.load_judge();
  ReportContext context = judge->report_context();
  context.colour = flags.output.empty() && wants_colour(STDOUT_FILENO);
  std::ostringstream text;
  const auto writer = make_writer(flags.format, text, context);
  Tally tally;
  const size_t admitted = preview_mirror(options, hosts, *judge, [&](const PackageReport& report) {
    tally.add(report.verdict);
    writer->add(report);
  });
  writer->finish();
  write_output(text.str(), flags.output);
  const size_t unjudged = tally.of(Verdict::kError);
  print_warning(fmt::format("of {}, {} would be refused and {} could not be judged",
                            counted(admitted, "admitted artifact"), tally.total() - unjudged, unjudged));
  if (unjudged > 0) return kExitError;
  return tally.total() > 0 ? kExitRefused : kExitPassed;
}

}  // namespace

void add_serve_command(Command& root) {
  const auto flags = std::make_shared<MirrorFlags>();
  MirrorOptions& given = flags->given;
  Command command = root.subcommand("serve", "Judge packages for a mirror, and let only those that pass through");
  command
      .option("--listen", "HOST:PORT", given.listen,
              "The address to listen on, such as [::]:8470 for IPv6 and IPv4; port 0 takes a free one")
      .option("--token-file", "FILE", given.token_file, "Tokens that may approve and deny, one NAME TOKEN a line")
      .flag("--audit-only", given.audit_only, "Log what the fronts would refuse, and serve it");
  command.section("Access")
      .option("--reader-token-file", "FILE", given.reader_token_file, "Tokens that may do all but approve and deny")
      .flag("--private-front", given.private_front, "Ask for a token under /npm/ and /pypi/ too")
      .option("--public-url", "URL", given.public_url, "Where clients reach the service, if that is through a proxy")
      .option("--trusted-proxy", "ADDRESS[/BITS]", given.trusted_proxies,
              "Take the client from this proxy's X-Forwarded-For; may be repeated");
  command.section("Events")
      .option("--audit-log", "FILE", given.audit_log, "Append events here, and not to standard output")
      .option("--webhook", "URL|FILE", given.webhook, "Post each new hold to this URL, or to the one in this file");
  command.section("Upstreams")
      .option("--metadata-ttl", "SECONDS", flags->page_seconds, "Reuse an upstream's page for this long")
      .flag("--no-judge-ahead", given.no_judging_ahead,
            "Scan a release only when it is downloaded, not when it is offered");
  command.section("Storage").option("--cache-size", "SIZE", flags->cache_size,
                                    "Drop the archives used longest ago beyond this size");
  command.section("Load")
      .option("--wait", "SECONDS", given.wait_seconds, "Tell a client of the fronts to retry if a scan takes longer")
      .option("--max-queue", "N", given.most_queued, "Artifacts that may be in line for a scan; more get 429")
      .option("--max-connections", "N", given.connections, "Requests that are worked on at once; more wait");
  command.footer("SIGHUP reloads rules, policy, OSV records and tokens. SIGTERM finishes open requests, then exits.");
  flags->add_to(command);
  command.run([flags] { return run_serve(*flags); });
}

void add_preview_command(Command& root) {
  const auto flags = std::make_shared<MirrorFlags>();
  Command command = root.subcommand("preview", "List what a mirror admitted that these rules and policy would refuse");
  command.choice("-f,--format", report_formats(), flags->format, "The report's format")
      .option("-o,--output", "FILE", flags->output, "Write the report to this file")
      .footer("Exit status: 0 if all would still pass, 1 if one would be refused, 2 if one could not be judged.");
  flags->add_to(command);
  command.run([flags] { return run_preview(*flags); });
}

}  // namespace pkgward
