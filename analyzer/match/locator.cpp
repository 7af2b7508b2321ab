#include "analyzer/match/locator.h"

#include <algorithm>

#include "analyzer/model/hole.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kExcerptBefore = 80;
constexpr size_t kExcerptAfter = 160;
constexpr size_t kLayerBytes = size_t{64} * 1024;
constexpr size_t kMostLayers = 64;

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

}  // namespace

const std::vector<uint32_t>& Locator::line_starts(uint32_t source) {
  std::vector<uint32_t>& starts = line_starts_[source];
  if (starts.empty()) {
    const std::string_view text = facts_.sources[source].text;
    starts.push_back(0);
    for (size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) {
      starts.push_back(static_cast<uint32_t>(at + 1));
    }
  }
  return starts;
}

TraceStep Locator::place(Site site) {
  while (facts_.sources[site.source].is_layer) site = facts_.sources[site.source].kept_at;
  const Source& source = facts_.sources[site.source];
  const auto offset = std::min(site.offset, static_cast<uint32_t>(source.text.size()));
  const std::vector<uint32_t>& starts = line_starts(site.source);
  const auto line = std::ranges::upper_bound(starts, offset) - starts.begin();
  const std::string_view before = source.text.substr(starts[line - 1], offset - starts[line - 1]);
  return {.file = source.file,
          .line = static_cast<uint32_t>(line),
          .column = static_cast<uint32_t>(std::ranges::count_if(before, starts_character)) + 1};
}

TraceStep Locator::step(Site site, StepRole role, std::string note) {
  TraceStep step = place(site);
  step.role = role;
  step.note = std::move(note);
  step.layer = show_layer(site.source);

  const std::string_view text = facts_.sources[site.source].text;
  const size_t offset = std::min<size_t>(site.offset, text.size());
  if (step.layer != 0) {
    const std::vector<uint32_t>& starts = line_starts(site.source);
    step.layer_line = static_cast<uint32_t>(std::ranges::upper_bound(starts, offset) - starts.begin());
  }
  size_t begin = offset - std::min(offset, kExcerptBefore);
  begin += text.substr(begin, offset - begin).rfind('\n') + 1;
  while (begin < offset && !starts_character(text[begin])) ++begin;
  const std::string_view after = text.substr(offset, kExcerptAfter + 1);
  step.excerpt = hole::spell(text.substr(begin, offset - begin));
  step.excerpt_offset = static_cast<uint32_t>(step.excerpt.size());
  step.excerpt += hole::spell(shortened(after.substr(0, after.find_first_of("\r\n")), kExcerptAfter));
  return step;
}

uint32_t Locator::show_layer(uint32_t source) {
  const Source& layer = facts_.sources[source];
  if (!layer.is_layer) return 0;
  if (const auto found = layer_numbers_.find(source); found != layer_numbers_.end()) return found->second;
  const uint32_t parent = show_layer(layer.kept_at.source);
  if (layers_.size() >= kMostLayers) return 0;
  const TraceStep kept = place(layer.kept_at);
  layers_.push_back(
      {layer.language, kept.file, kept.line, parent, layer.encodings, hole::spell(shortened(layer.text, kLayerBytes))});
  return layer_numbers_[source] = static_cast<uint32_t>(layers_.size());
}

}  // namespace pkgward
