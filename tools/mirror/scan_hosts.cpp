#include "tools/mirror/scan_hosts.h"

#include "analyzer/report/json.h"

namespace pkgward {
namespace {

PackageReport ask_host(Channel& host, const Analyzer& analyzer, const ScanJob& job) {
  host.put(analyzer.cache_key());
  host.flush();
  if (const bool has_rules = host.take_number() != 0; !has_rules) {
    host.put(analyzer.options().user_rules.size());
    for (const RuleFile& rule : analyzer.options().user_rules) {
      host.put(rule.path);
      host.put(rule.content);
    }
  }
  host.put(job.path.native());
  host.put(job.ecosystem ? name_of(*job.ecosystem) : "");
  host.put(job.surroundings.registry_manifest);
  host.flush();
  return report_from_line(host.take_text());
}

void run_host(Channel& service, AnalyzerOptions options) {
  std::optional<Analyzer> analyzer;
  std::optional<Scanner> scanner;
  for (;; service.flush()) {
    const std::string engine = service.take_text();
    const bool has_rules = analyzer && analyzer->cache_key() == engine;
    service.put(has_rules ? 1 : 0);
    service.flush();
    if (!has_rules) {
      options.user_rules.resize(service.take_number());
      for (RuleFile& rule : options.user_rules) rule = {service.take_text(), service.take_text()};
      scanner.reset();
      scanner.emplace(analyzer.emplace(options), 1);
    }
    ScanJob job{.path = service.take_text(), .ecosystem = parse_term<Ecosystem>(service.take_text())};
    job.surroundings.registry_manifest = service.take_text();
    service.put(report_to_line(scanner->scan(job)));
  }
}

}  // namespace

ScanHosts::ScanHosts(const AnalyzerOptions& options, unsigned jobs)
    : jobs_(jobs), spawner_([&](Channel& service) { run_host(service, options); }), free_(jobs) {}

Spawner::Child ScanHosts::borrow() {
  const std::lock_guard lock(mutex_);
  while (!idle_.empty()) {
    Spawner::Child host = std::move(idle_.back());
    idle_.pop_back();
    if (!host.channel.hung_up()) return host;
    spawner_.end(host.id);
  }
  return spawner_.spawn();
}

PackageReport ScanHosts::scan(const Analyzer& analyzer, const ScanJob& job) {
  PackageReport report;
  Spawner::Child host;
  free_.acquire();
  try {
    host = borrow();
    report = ask_host(host.channel, analyzer, job);
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(host));
  } catch (const std::exception& failure) {
    if (host.id != 0) spawner_.end(host.id);
    report = error_report("", failure.what());
  }
  free_.release();
  return report;
}

}  // namespace pkgward
