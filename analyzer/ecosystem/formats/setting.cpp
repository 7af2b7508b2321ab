#include "analyzer/ecosystem/formats/setting.h"

#include <algorithm>
#include <utility>

#include "analyzer/ecosystem/formats/parsers.h"
#include "analyzer/support/error.h"
#include "analyzer/support/limits.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// A tree takes some forty times the memory of the densest text.
constexpr uint64_t kLargestDocument = 8 * kMiB;

void collect_texts(const Setting& setting, std::vector<const Setting*>& texts) {
  if (setting.is_text()) texts.push_back(&setting);
  for (const Setting& item : setting.items) collect_texts(item, texts);
}

}  // namespace

const Setting& Setting::operator[](std::string_view name) const {
  static const Setting absent;
  if (!is_table()) return absent;
  const auto found = std::ranges::lower_bound(items, name, std::less<>(), &Setting::key);
  return found != items.end() && found->key == name ? *found : absent;
}

std::vector<const Setting*> Setting::texts() const {
  std::vector<const Setting*> found;
  collect_texts(*this, found);
  return found;
}

void Document::seal(Setting& table) {
  std::ranges::stable_sort(table.items, {}, &Setting::key);
  std::vector<Setting> kept;
  kept.reserve(table.items.size());
  for (Setting& item : table.items) {
    if (!kept.empty() && kept.back().key == item.key) {
      overridden.push_back(std::exchange(kept.back(), std::move(item)));
    } else {
      kept.push_back(std::move(item));
    }
  }
  table.items = std::move(kept);
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (text = without_bom(text); !text.empty();) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    if (end != 0) lines.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

Document read_document(const File* file, Format format) {
  if (file == nullptr) return {};
  constexpr std::array kParsers = {parse_json_document, parse_toml_document, parse_ini_document, parse_header_document,
                                   parse_gyp_document};
  Document document{.path = file->path};
  try {
    if (!file->held() || file->size > kLargestDocument) throw Error("it is too large, at {} bytes", file->size);
    kParsers[static_cast<size_t>(format)](file->content, document);
    if (!document.root.is_table()) throw Error("it does not hold a table of settings");
  } catch (const Error& error) {
    return {.path = file->path, .fault = error.what()};
  }
  return document;
}

}  // namespace pkgward
