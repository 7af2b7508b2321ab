#include "tools/mirror/announcer.h"

#include <nlohmann/json.hpp>

#include "analyzer/report/indicators.h"
#include "analyzer/report/json.h"
#include "analyzer/support/text.h"
#include "tools/base/url.h"
#include "tools/mirror/hold_queue.h"

namespace pkgward {
namespace {

HttpOptions webhook_http_options(const RegistryConfig& config) {
  HttpOptions options = config.http_options();
  options.retries = 0;
  options.timeout = std::chrono::seconds(5);
  options.authorization = nullptr;
  return options;
}

// The reason goes in a code span, so that chat services do not turn package text into links or mentions.
std::string chat_text(const QueueEntry& entry, const std::string& link) {
  std::string words = printable(defanged(entry.ruling.reason, indicators_of(entry.report).hosts));
  std::ranges::replace_if(
      words, [](char letter) { return letter == '`' || letter == '<' || letter == '>'; }, '\'');
  return fmt::format("pkgward holds a package: `{}` {}", words, link);
}

}  // namespace

Announcer::Announcer(Admission& admission, std::string service_url)
    : admission_(admission),
      service_url_(std::move(service_url)),
      config_("", admission.options.upstreams.registries),
      http_(webhook_http_options(config_)),
      thread_([this](const std::stop_token& stop) { announce_until(stop); }) {}

void Announcer::announce_until(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never;
  while (!never.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); })) {
    try {
      while (const auto due =
                 stop.stop_requested() ? std::nullopt : admission_.holds.claim_announcement(std::time(nullptr))) {
        announce(*due);
      }
    } catch (const HttpError& failure) {
      admission_.metrics.record(Metric::kAnnouncements, {{"result", "failed"}});
      // Keep the URL out of the log: a webhook's path is a secret.
      const std::string reason = replace_all(failure.what(), redacted(admission_.options.webhook), "the webhook");
      admission_.log("webhook-failed", {{"reason", reason}});
    } catch (const std::exception& failure) {
      admission_.blame(failure);
    }
  }
}

void Announcer::announce(const std::string& sha256) {
  const std::optional<QueueEntry> entry = queue_entry(admission_, sha256);
  if (!entry || !entry->is_held) return admission_.holds.forget_announcement(sha256);
  const std::string link = service_url_ + "queue#" + sha256;
  const nlohmann::ordered_json message = {{"event", "held"},
                                          {"text", chat_text(*entry, link)},
                                          {"url", link},
                                          {"package", entry->ruling.package},
                                          {"sha256", sha256},
                                          {"verdict", name_of(entry->ruling.verdict)},
                                          {"score", entry->report.score},
                                          {"rules", entry->ruling.rules},
                                          {"admission", admission_json(admission_, *entry)}};
  http_.get({.url = admission_.options.webhook, .most_bytes = kMiB, .json = json_text(message)});
  admission_.holds.finish_announcement(sha256);
  admission_.metrics.record(Metric::kAnnouncements, {{"result", "ok"}});
}

}  // namespace pkgward
