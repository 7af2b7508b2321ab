#include "analyzer/report/indicators.h"

#include <re2/re2.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "analyzer/model/hole.h"
#include "analyzer/model/host.h"
#include "analyzer/report/escape.h"
#include "analyzer/support/digest.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kMostUrlsOfLayer = 20;

const RE2& url_pattern() {
  static const RE2 pattern(R"(((?i:https?|wss?|ftp)://[!#-&*-;=?-\[\]_a-~]{1,400}))", RE2::Latin1);
  return pattern;
}

std::vector<std::string> urls_in(std::string_view text, size_t most) {
  std::vector<std::string> urls;
  re2::StringPiece rest(text.data(), text.size());
  for (std::string url; urls.size() < most && RE2::FindAndConsume(&rest, url_pattern(), &url);) urls.push_back(url);
  return urls;
}

void add_destination(Indicators& found, const std::string& destination) {
  std::string host = fixed_host(destination);
  if (host.empty()) return;
  found.hosts.push_back(std::move(host));
  if (contains(destination, "://")) found.urls.push_back(destination);
}

void add_indicator(Indicators& found, const Behaviour& behaviour) {
  if (behaviour.subject.empty() || behaviour.subject == "{?}") return;
  if (!host_contacted(behaviour).empty()) add_destination(found, behaviour.subject);
  if (behaviour.kind == "process.run") found.commands.push_back(behaviour.subject);
  if (behaviour.kind.starts_with("file.") && !is_own_path(behaviour.subject)) found.paths.push_back(behaviour.subject);
}

}  // namespace

Indicators indicators_of(const PackageReport& report) {
  std::set<std::pair<std::string_view, uint32_t>> notable_lines;
  std::set<uint32_t> notable_layers;
  for (const Finding& finding : report.findings) {
    if (!is_notable(finding)) continue;
    for (const TraceStep& step : finding.trace) {
      notable_lines.emplace(step.file, step.line);
      if (step.layer != 0 && step.layer <= report.layers.size()) notable_layers.insert(step.layer);
    }
  }
  Indicators found;
  for (const Behaviour& behaviour : report.behaviours) {
    if (runs_by_itself(behaviour.phase) || notable_lines.contains({behaviour.file, behaviour.line})) {
      add_indicator(found, behaviour);
    }
  }
  if (!report.sha256.empty()) found.hashes.push_back(report.sha256);
  for (const uint32_t number : notable_layers) {
    const Layer& layer = report.layers[number - 1];
    if (layer.encodings.empty()) continue;
    for (const std::string& url : urls_in(layer.text, kMostUrlsOfLayer)) add_destination(found, url);
    if (!layer.text.ends_with("…") && !hole::is_in(hole::read(layer.text)))
      found.hashes.push_back(sha256_hex(layer.text));
  }
  for (auto* list : {&found.hosts, &found.urls, &found.paths, &found.commands}) {
    std::ranges::sort(*list);
    list->erase(std::unique(list->begin(), list->end()), list->end());
  }
  return found;
}

std::vector<NamedList> rows_of(const Indicators& indicators) {
  return {{"hosts", &indicators.hosts},
          {"urls", &indicators.urls},
          {"paths", &indicators.paths},
          {"commands", &indicators.commands},
          {"hashes", &indicators.hashes}};
}

nlohmann::ordered_json indicators_to_json(const Indicators& indicators) {
  nlohmann::ordered_json json;
  for (const NamedList& row : rows_of(indicators)) {
    auto& items = json[std::string(row.name)] = nlohmann::ordered_json::array();
    for (const std::string& item : *row.items) items.push_back(valid_utf8(item));
  }
  return json;
}

std::string defanged(std::string_view text, const std::vector<std::string>& hosts) {
  std::vector<std::string> names = hosts;
  for (const std::string& url : urls_in(text, text.size())) names.push_back(fixed_host(url));
  const std::string lower = lowercase(text);
  std::vector<bool> breaks(text.size());
  for (std::string_view name : names) {
    if (name.starts_with("*.")) name.remove_prefix(2);
    while (name.ends_with('.')) name.remove_suffix(1);  // as at the end of a sentence
    const size_t dot = name.rfind('.');
    if (dot == std::string_view::npos) continue;
    for (size_t at = lower.find(name); at != std::string::npos; at = lower.find(name, at + 1)) breaks[at + dot] = true;
  }
  std::string safe;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = std::string_view(lower).substr(at);
    if (rest.starts_with("http://") || rest.starts_with("https://")) {
      safe += "hxx";
      at += 2;
    } else {
      safe += breaks[at] ? "[.]" : text.substr(at, 1);
    }
  }
  return safe;
}

PackageReport with_defanged_words(PackageReport report, const std::vector<std::string>& hosts) {
  for (Finding& finding : report.findings) {
    finding.message = defanged(finding.message, hosts);
    for (TraceStep& step : finding.trace) step.note = defanged(step.note, hosts);
  }
  return report;
}

std::string fixed_host(std::string_view destination) {
  std::string host = host_of(hole::read(destination));
  while (host.ends_with(hole::kUnknown)) host.resize(host.size() - hole::kSize);
  if (const size_t gap = host.rfind(hole::kPrefix); gap != std::string::npos) {
    const size_t dot = host.find('.', gap);
    // The unknown piece could be a whole URL, so a tail that looks like a file extension is not taken for a domain.
    if (dot == std::string::npos || dot == host.rfind('.') || host.compare(dot, 5, ".tar.") == 0) return "";
    host = "*" + host.substr(dot);
  }
  return (contains(host, ".") && !host.starts_with('.')) || host.starts_with('[') ? host : "";
}

std::string host_contacted(const Behaviour& behaviour) {
  return behaviour.kind == "network.send" || behaviour.kind == "network.lookup" ? fixed_host(behaviour.subject) : "";
}

bool is_own_path(std::string_view path) { return path.starts_with("{package}") && !contains(path, "/.."); }

}  // namespace pkgward
