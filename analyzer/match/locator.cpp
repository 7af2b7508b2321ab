#include "analyzer/match/locator.h"

#include <algorithm>

#include "analyzer/match/statement.h"
#include "analyzer/model/hole.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kBlockBytes = 1024;
constexpr size_t kLayerBytes = size_t{64} * 1024;
constexpr size_t kMostLayers = 64;
constexpr auto kManifestExtensions =
    std::to_array<std::string_view>({".json", ".toml", ".cfg", ".gyp", ".gypi", ".txt"});

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

// The site of native code is the start of its file, where there is nothing to quote.
bool is_binary_file(std::string_view text, Site site) {
  constexpr size_t kHeaderBytes = 8;
  return site.offset == 0 && text.substr(0, kHeaderBytes).find('\0') != std::string_view::npos;
}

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

// Counted in blocks, since a minified file is one line with many places.
uint32_t Locator::characters_before(uint32_t source, uint32_t offset) {
  const std::string_view text = facts_.sources[source].text;
  const auto count = [&](size_t block, size_t size) {
    return static_cast<uint32_t>(std::ranges::count_if(text.substr(block * kBlockBytes, size), starts_character));
  };
  std::vector<uint32_t>& before_block = characters_[source];
  if (before_block.empty()) before_block.push_back(0);
  const size_t block = offset / kBlockBytes;
  while (before_block.size() <= block)
    before_block.push_back(before_block.back() + count(before_block.size() - 1, kBlockBytes));
  return before_block[block] + count(block, offset % kBlockBytes);
}

TraceStep Locator::place(Site site) {
  while (facts_.sources[site.source].is_layer) site = facts_.sources[site.source].kept_at;
  const Source& source = facts_.sources[site.source];
  const auto offset = std::min(site.offset, static_cast<uint32_t>(source.text.size()));
  const std::vector<uint32_t>& starts = line_starts(site.source);
  const auto line = std::ranges::upper_bound(starts, offset) - starts.begin();
  return {.file = source.file,
          .line = static_cast<uint32_t>(line),
          .column = characters_before(site.source, offset) - characters_before(site.source, starts[line - 1]) + 1};
}

TraceStep Locator::step(Site site, StepRole role, std::string note) {
  TraceStep step = place(site);
  step.role = role;
  step.note = std::move(note);
  step.layer = show_layer(site.source);

  if (step.layer != 0) {
    const std::vector<uint32_t>& starts = line_starts(site.source);
    step.layer_line = static_cast<uint32_t>(std::ranges::upper_bound(starts, site.offset) - starts.begin());
  }
  const Source& source = facts_.sources[site.source];
  if (is_binary_file(source.text, site)) return step;
  const bool is_manifest = !source.is_layer && std::ranges::count(kManifestExtensions, extension_of(source.file)) != 0;
  const Statement statement = statement_at(source.text, site.offset, !is_manifest);
  step.excerpt = hole::spell(statement.before);
  step.excerpt_offset = static_cast<uint32_t>(step.excerpt.size());
  step.excerpt += hole::spell(statement.rest);
  return step;
}

std::string Locator::quote(Site site) const {
  constexpr size_t kBefore = 40;
  constexpr size_t kAfter = 100;
  const std::string_view text = facts_.sources[site.source].text;
  if (is_binary_file(text, site)) return "";
  const size_t offset = std::min<size_t>(site.offset, text.size());
  size_t begin = offset - std::min(offset, kBefore);
  begin += text.substr(begin, offset - begin).rfind('\n') + 1;
  while (begin < offset && !starts_character(text[begin])) ++begin;
  const std::string_view rest = text.substr(begin, offset - begin + kAfter + 1);
  return hole::spell(trim(shortened(rest.substr(0, rest.find_first_of("\r\n")), offset - begin + kAfter)));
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
