#include "analyzer/frontend/python/parsed_range.h"

#include <algorithm>
#include <string>

#include "analyzer/frontend/python/grammar.h"
#include "analyzer/support/text.h"

namespace pkgward::frontend::python {
namespace {

// Never empty, so that an offset in the copy is either before or after a cut.
std::string_view stand_in_for(Cut::Kind kind) {
  switch (kind) {
    case Cut::Kind::kBody:
    case Cut::Kind::kContent:
      return "0";
    case Cut::Kind::kExec:
      return "print";
    default:
      return " ";
  }
}

}  // namespace

ParsedRange ParsedRange::file(std::string_view text, bool lazy, std::optional<ir::Ranges>& inert) {
  const auto begin = static_cast<uint32_t>(text.size() - without_bom(text).size());
  std::optional<std::vector<Cut>> cuts = skim(text, begin, lazy, &inert.emplace());
  if (!cuts) inert.reset();
  return {text, begin, "", std::move(cuts).value_or(std::vector<Cut>())};
}

ParsedRange ParsedRange::body(std::string_view text, const Cut& body) {
  text = text.substr(0, body.end);
  return {text, body.begin, "def f():", skim(text, body.begin, true).value_or(std::vector<Cut>())};
}

ParsedRange::ParsedRange(std::string_view text, uint32_t begin, std::string_view header, const std::vector<Cut>& cuts)
    : tree_(parse_copy(text, begin, header, cuts)) {}

SyntaxTree ParsedRange::parse_copy(std::string_view text, uint32_t begin, std::string_view header,
                                   const std::vector<Cut>& cuts) {
  std::string copy(header);
  splices_.reserve(cuts.size() + 1);
  splices_.push_back({{Cut::Kind::kComment, begin, begin}, 0, static_cast<uint32_t>(copy.size())});
  for (const Cut& cut : cuts) {
    copy += text.substr(begin, cut.begin - begin);
    const auto stand_in = static_cast<uint32_t>(copy.size());
    copy += stand_in_for(cut.kind);
    splices_.push_back({cut, stand_in, static_cast<uint32_t>(copy.size())});
    begin = cut.end;
  }
  copy += text.substr(begin);
  return {Grammar::get().language, copy};
}

uint32_t ParsedRange::original(uint32_t offset) const {
  const bool is_in_recent =
      splices_[recent_].begin <= offset && (recent_ + 1 == splices_.size() || offset < splices_[recent_ + 1].begin);
  if (!is_in_recent) recent_ = std::ranges::upper_bound(splices_, offset, {}, &Splice::begin) - splices_.begin() - 1;
  const Splice& splice = splices_[recent_];
  return offset < splice.end ? splice.cut.begin : splice.cut.end + (offset - splice.end);
}

const Cut* ParsedRange::body_cut_at(const SyntaxNode& block) const {
  const Splice& splice = *std::prev(std::ranges::upper_bound(splices_, block.begin, {}, &Splice::begin));
  return splice.begin == block.begin && splice.cut.kind == Cut::Kind::kBody ? &splice.cut : nullptr;
}

}  // namespace pkgward::frontend::python
