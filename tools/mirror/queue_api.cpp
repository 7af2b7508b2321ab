#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "analyzer/report/html_page.h"
#include "analyzer/report/indicators.h"
#include "analyzer/report/json.h"
#include "analyzer/support/text.h"
#include "tools/mirror/hold_queue.h"
#include "tools/mirror/problem.h"
#include "tools/mirror/routes.h"

namespace pkgward {
namespace {

constexpr uint64_t kUsualQueuePage = 200;
constexpr uint64_t kLargestQueuePage = 2000;

std::string format_parameter(const IncomingCall& call) {
  std::string format = call.request.parameter("format");
  if (format.empty()) return contains(call.request.header("Accept"), "text/html") ? "html" : "json";
  if (format != "json" && format != "html" && format != "page") throw Problem(400, "format must be json or html");
  return format;
}

std::optional<QueuePlace> cursor_parameter(const IncomingCall& call) {
  static const RE2 cursor(R"((\d{1,4})-([0-9a-f]{64}))");
  const std::string text = call.request.parameter("after");
  QueuePlace place;
  if (RE2::FullMatch(text, cursor, &place.risk, &place.sha256)) return place;
  if (!text.empty()) throw Problem(400, "after must be the `next` of an earlier answer");
  return std::nullopt;
}

nlohmann::ordered_json entry_json(Admission& admission, const QueueEntry& entry, bool for_page) {
  nlohmann::ordered_json json = for_page ? page_object(entry.report) : report_to_json(entry.report);
  json["admission"] = admission_json(admission, entry);
  if (for_page && !entry.ruling.admitted) {
    json["admission"]["reason"] = printable(defanged(entry.ruling.reason, indicators_of(entry.report).hosts));
  }
  return json;
}

// `root` leads from the page to the service's root, wherever a proxy has put that.
Reply page_reply(const IncomingCall& call, std::string_view root, nlohmann::ordered_json first) {
  return {.content_type = "text/html; charset=utf-8",
          .body = queue_page(call.admission.judge()->report_context(), {{"root", root}, {"first", std::move(first)}}),
          .headers = {{"Content-Security-Policy", "frame-ancestors 'none'"}, {"Referrer-Policy", "no-referrer"}}};
}

}  // namespace

Reply get_queue(IncomingCall& call) {
  const uint64_t limit = number_parameter(call, "limit", kUsualQueuePage, 1, kLargestQueuePage);
  const std::string format = format_parameter(call);
  // The page always begins at the top, and fetches the rest by itself.
  const QueuePage page = read_queue(call.admission, format == "html" ? std::nullopt : cursor_parameter(call), limit);
  nlohmann::ordered_json json = {
      {"packages", nlohmann::ordered_json::array()}, {"next", nullptr}, {"total", page.total}};
  for (const QueueEntry& entry : page.entries) {
    json["packages"].push_back(entry_json(call.admission, entry, format != "json"));
  }
  if (page.next) json["next"] = fmt::format("{}-{}", page.next->risk, page.next->sha256);
  return format == "html" ? page_reply(call, "../", std::move(json)) : Reply{.body = json_text(json)};
}

Reply get_queue_entry(IncomingCall& call) {
  const std::optional<QueueEntry> entry = queue_entry(call.admission, digest_in_path(call));
  if (!entry) return problem_reply(404, "the mirror has not seen these bytes");
  return {.body = json_text(entry_json(call.admission, *entry, format_parameter(call) == "page"))};
}

Reply get_queue_page(IncomingCall& call) { return page_reply(call, "./", nullptr); }

}  // namespace pkgward
