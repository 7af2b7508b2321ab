#include "tools/mirror/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <functional>

namespace pkgward {

struct Metrics::State {
  void counter(Metric metric, const char* name, const char* help) {
    auto* family = &prometheus::BuildCounter().Name(name).Help(help).Register(registry);
    recorders[metric] = [family](const Labels& labels, double value) { family->Add(labels).Increment(value); };
  }

  void gauge(Metric metric, const char* name, const char* help) {
    auto* family = &prometheus::BuildGauge().Name(name).Help(help).Register(registry);
    recorders[metric] = [family](const Labels& labels, double value) { family->Add(labels).Set(value); };
  }

  void histogram(Metric metric, const char* name, const char* help) {
    static const prometheus::Histogram::BucketBoundaries seconds = {0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60};
    auto* family = &prometheus::BuildHistogram().Name(name).Help(help).Register(registry);
    recorders[metric] = [family](const Labels& labels, double value) { family->Add(labels, seconds).Observe(value); };
  }

  prometheus::Registry registry;
  std::map<Metric, std::function<void(const Labels&, double)>> recorders;
};

Metrics::Metrics() : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.counter(Metric::kRequests, "pkgward_requests_total", "Requests, by route and status");
  state.histogram(Metric::kRequestSeconds, "pkgward_request_seconds", "Time until the answer starts, by route");
  state.counter(Metric::kDownloads, "pkgward_downloads_total", "Requests for judged artifacts, by outcome");
  state.counter(Metric::kScans, "pkgward_scans_total", "Scans, by verdict before the policy");
  state.histogram(Metric::kScanSeconds, "pkgward_scan_seconds", "Time for one scan, with the wait for a worker");
  state.counter(Metric::kDecisions, "pkgward_decisions_total", "Approvals, denials and withdrawals");
  state.counter(Metric::kReloads, "pkgward_reloads_total", "Reloads, by result");
  state.counter(Metric::kLostEvents, "pkgward_audit_failures_total", "Lines that the audit log could not take");
  state.gauge(Metric::kQueuedScans, "pkgward_scan_queue_depth", "Artifacts that wait, or are being fetched or scanned");
  state.gauge(Metric::kCacheBytes, "pkgward_cache_bytes", "Size of the artifact cache");
  state.gauge(Metric::kHeld, "pkgward_held", "Digests that wait for a decision");
  state.counter(Metric::kStalePages, "pkgward_stale_pages_total", "Pages that were served from a copy, in an outage");
  state.counter(Metric::kAnnouncements, "pkgward_webhook_total", "Calls of the webhook, by result");
}

Metrics::~Metrics() = default;

void Metrics::record(Metric metric, const Labels& labels, double value) { state_->recorders.at(metric)(labels, value); }

std::string Metrics::text() const { return prometheus::TextSerializer().Serialize(state_->registry.Collect()); }

}  // namespace pkgward
