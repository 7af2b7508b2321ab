#include "analyzer/report/explain.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analyzer/report/escape.h"
#include "analyzer/report/indicators.h"
#include "analyzer/report/json.h"
#include "analyzer/report/package_text.h"
#include "analyzer/report/story.h"
#include "analyzer/report/tidy.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kLayerLines = 12;
constexpr size_t kMostIndicatorsOfKind = 20;

std::string indicators_text(const Indicators& indicators, const Palette& paint) {
  std::string text;
  for (const NamedList& row : rows_of(indicators)) {
    for (size_t i = 0; i < std::min(row.items->size(), kMostIndicatorsOfKind + 1); ++i) {
      const std::string item = i < kMostIndicatorsOfKind
                                   ? for_terminal(defanged((*row.items)[i], indicators.hosts))
                                   : fmt::format("and {} more; --format json lists them all", row.items->size() - i);
      text += fmt::format("  {}{}\n", paint(Tone::kDim, padded(i == 0 ? row.name : "", 10)), wrapped(item, 12));
    }
  }
  return text;
}

std::string layer_text(const Layer& layer, size_t number, const Palette& paint) {
  std::string text = "  " + layer_title(layer, number, paint) + '\n';
  const std::string escaped = replace_all(lines_for_terminal(trim(layer.text)), "\t", "  ");
  size_t lines = 0;
  for (std::string_view line : split(escaped, '\n')) {
    do {
      if (lines++ == kLayerLines) return text + "    … `pkgward show TARGET FILE --decoded` prints the rest\n";
      size_t size = 0;
      while (size < std::min(line.size(), kTerminalColumns - 6)) next_code_point(line, size);
      text += fmt::format("    {}{}\n", paint(Tone::kDim, "│ "), line.substr(0, size));
      line.remove_prefix(size);
    } while (!line.empty());
  }
  return text;
}

}  // namespace

std::string layer_title(const Layer& layer, size_t number, const Palette& paint) {
  std::string title = fmt::format("{} from {}:{}", name_of(layer.language), layer.file, layer.line);
  if (layer.parent != 0) title += fmt::format(", inside layer {}", layer.parent);
  if (!layer.encodings.empty()) title += ", behind " + join(layer.encodings, " and ");
  return paint(Tone::kBold, fmt::format("Layer {}: ", number)) + for_terminal(title);
}

std::string explain_text(const PackageReport& full, const Palette& paint) {
  const PackageReport report = tidied(full);
  std::string text = heading_text(report, paint);
  if (!report.error.empty()) return text;
  const Indicators indicators = indicators_of(report);
  const auto prose = [&](std::string_view words, size_t indent) {
    return wrapped(for_terminal(defanged(words, indicators.hosts)), indent) + '\n';
  };
  const auto section = [&](std::string_view title, std::string_view body) {
    if (body.starts_with('\n')) body.remove_prefix(1);
    if (!body.empty()) text += fmt::format("\n{}\n{}", paint(Tone::kBold, title), body);
  };

  std::string story;
  for (const std::string& paragraph : story_of(report)) story += "\n  " + prose(paragraph, 2);
  section("What it does", story);
  section("Evidence", findings_text(with_defanged_words(report, indicators.hosts), paint, Detail::kWhole));

  std::string spots;
  for (const BlindSpot& spot : blind_spots_of(report))
    spots += "  - " + prose(spot.missed, 4) + "    " + prose(spot.remedy, 4);
  section("What an analysis sandbox would miss", spots);

  std::string layers;
  for (size_t number = 1; number <= report.layers.size(); ++number)
    layers += layer_text(report.layers[number - 1], number, paint);
  section("Text that becomes code", layers);
  section("Indicators", indicators_text(indicators, paint));

  std::string unread;
  for (const std::string& part : unread_parts_of(report)) unread += "  - " + prose(part, 4);
  if (unread.empty())
    unread =
        report.complete ? "  Nothing that runs by itself.\n" : "  Some code that runs by itself; see the evidence.\n";
  section("What went unread", unread);
  return text;
}

std::string explain_json(const PackageReport& full) {
  const PackageReport report = tidied(full);
  const auto texts = [](std::vector<std::string> items) {
    for (std::string& item : items) item = valid_utf8(item);
    return items;
  };
  nlohmann::ordered_json json = report_to_json(report);
  json["story"] = texts(story_of(report));
  json["blind_spots"] = nlohmann::ordered_json::array();
  for (const BlindSpot& spot : blind_spots_of(report)) {
    json["blind_spots"].push_back({{"missed", valid_utf8(spot.missed)}, {"remedy", spot.remedy}});
  }
  json["indicators"] = indicators_to_json(indicators_of(report));
  json["unread"] = texts(unread_parts_of(report));
  return json_text(json) + '\n';
}

}  // namespace pkgward
