#include <fmt/core.h>

#include <algorithm>

#include "analyzer/report/escape.h"
#include "tools/detonate/formats.h"
#include "tools/detonate/outline.h"

namespace pkgward {

std::string detonation_text(const Detonation& detonation, const Palette& paint) {
  constexpr size_t kMostRows = 25;
  const DetonationOutline outline = outline_of(detonation);
  std::string text = fmt::format("{} {}\n{}\n", paint.badge(detonation.report.verdict),
                                 paint(Tone::kBold, for_terminal(outline.title)), outline.summary);
  const size_t runs = detonation.runs.size();
  for (const DetonationOutline::Section& section : outline.sections) {
    text += "\n" + paint(Tone::kBold, section.title) + "\n";
    const bool has_columns = section.has_runs && runs > 1;
    const size_t shown = std::min(section.rows.size(), std::max(kMostRows, runs));
    for (const DetonationOutline::Row& row : std::span(section.rows).first(shown)) {
      // A column for each run, which holds the last digit of its number.
      std::string columns(has_columns ? runs : 0, '.');
      for (const size_t run : row.runs) {
        if (has_columns) columns[run] = static_cast<char>('0' + (run + 1) % 10);
      }
      if (has_columns) columns += "  ";
      text +=
          "  " + paint(row.is_grave ? Tone::kDanger : Tone::kDim, columns) +
          (row.note.empty() ? wrapped(for_terminal(row.words), 2 + columns.size())
                            : wrapped(for_terminal(fmt::format("{} ({})", row.words, row.note)), 2 + columns.size())) +
          "\n";
    }
    if (shown < section.rows.size())
      text += paint(Tone::kDim, fmt::format("  and {} more, which --format html shows", section.rows.size() - shown)) +
              "\n";
  }
  return text;
}

}  // namespace pkgward
