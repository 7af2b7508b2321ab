#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "analyzer/report/escape.h"
#include "analyzer/report/formats.h"
#include "analyzer/report/package_text.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kSummaryRows = 16;
constexpr size_t kWidestTitle = 40;

// One package is shown whole. Of many, those that need a decision are shown as they come, and a summary closes.
class TextWriter : public ReportWriter {
 public:
  TextWriter(std::ostream& out, const ReportContext& context)
      : out_(out), paint_(context.colour), fail_on_(context.fail_on) {}

  void use_fail_level(Verdict fail_on) override { fail_on_ = fail_on; }

  void add(const PackageReport& report) override {
    failed_ = failed_ || report.verdict >= fail_on_;
    tally_.add(report.verdict);
    if (deserves_detail(report, fail_on_)) {
      out_ << (printed_ ? "\n" : "") << package_text(report, paint_) << std::flush;
      printed_ = true;
    } else if (tally_.total() == 1) {
      first_ = package_text(report, paint_);
    }
    if (report.verdict != Verdict::kAllow || !report.origin.replaces.empty()) keep_row(report);
  }

  void finish() override {
    if (tally_.total() == 1) {
      out_ << first_;
    } else {
      out_ << (printed_ ? "\n" : "") << rows_text() << closing_line();
    }
    out_.flush();
  }

 private:
  struct Row {
    Verdict verdict;
    int score;
    std::string title;
    std::string headline;
  };

  void keep_row(const PackageReport& report) {
    Row row{report.verdict, report.score, for_terminal(title_of(report)), for_terminal(summary_of(report))};
    ++listed_;
    const auto graver = [](const Row& a, const Row& b) {
      return std::pair(a.verdict, a.score) > std::pair(b.verdict, b.score);
    };
    const auto place = std::ranges::upper_bound(rows_, row, graver);
    rows_.insert(place, std::move(row));
    if (rows_.size() > kSummaryRows) rows_.pop_back();
  }

  std::string rows_text() const {
    size_t width = 0;
    for (const Row& row : rows_) width = std::clamp(display_width(row.title), width, kWidestTitle);
    std::string text;
    for (const Row& row : rows_) {
      text += fmt::format("{}  {}  {}\n", paint_.badge(row.verdict), padded(row.title, width),
                          shortened(row.headline, kTerminalColumns - width - 12));
    }
    if (const size_t left = listed_ - rows_.size(); left > 0) {
      text += fmt::format("         and {} more; --format html lists them all\n", left);
    }
    return text.empty() ? text : text + '\n';
  }

  std::string closing_line() const {
    std::vector<std::string> counts;
    for (const Verdict verdict : tally_.verdicts()) {
      counts.push_back(paint_(tone_of(verdict), fmt::format("{} {}", tally_.of(verdict), name_of(verdict))));
    }
    return fmt::format("{}  {}{}{}\n", failed_ ? paint_(Tone::kDanger, "FAILED ") : paint_(Tone::kGood, "PASSED "),
                       counted(tally_.total(), "package"), counts.empty() ? "" : ": ", join(counts, ", "));
  }

  std::ostream& out_;
  Palette paint_;
  Verdict fail_on_;
  Tally tally_;
  std::vector<Row> rows_;  // the gravest
  std::string first_;      // held back until it is known to be the only package
  size_t listed_ = 0;
  bool printed_ = false;
  bool failed_ = false;
};

}  // namespace

std::unique_ptr<ReportWriter> make_text_writer(std::ostream& out, const ReportContext& context) {
  return std::make_unique<TextWriter>(out, context);
}

}  // namespace pkgward
