#include <fmt/core.h>

#include <algorithm>
#include <ostream>
#include <utility>

#include "analyzer/report/escape.h"
#include "analyzer/report/formats.h"
#include "analyzer/report/package_text.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// A pull request's comment holds 65,536 characters.
constexpr size_t kTableBytes = 20'000;
constexpr size_t kDetailBytes = 40'000;
constexpr size_t kMostPackagesKept = 200;
constexpr size_t kCellBytes = 160;

// All package text goes into code spans and blocks, where it makes no link, image, mention or markup.
class MarkdownWriter : public ReportWriter {
 public:
  MarkdownWriter(std::ostream& out, ReportContext context) : out_(out), context_(std::move(context)) {}

  void use_fail_level(Verdict fail_on) override { context_.fail_on = fail_on; }

  void add(const PackageReport& report) override {
    failed_ = failed_ || report.verdict >= context_.fail_on;
    tally_.add(report.verdict);
    const bool detailed = deserves_detail(report, context_.fail_on);
    if (!detailed && report.verdict == Verdict::kAllow && report.origin.replaces.empty()) return;
    ++listed_;
    Item item{{report.verdict, report.score}, row_of(report), detailed ? detail_of(report) : ""};
    const auto place = std::ranges::upper_bound(items_, item.rank, std::greater<>(), &Item::rank);
    items_.insert(place, std::move(item));
    if (items_.size() > kMostPackagesKept) items_.pop_back();
  }

  void finish() override {
    std::vector<std::string> counts;
    for (const Verdict verdict : tally_.verdicts())
      counts.push_back(fmt::format("{} {}", tally_.of(verdict), name_of(verdict)));
    out_ << fmt::format("## pkgward: {}\n\n{}{}{}.\n", failed_ ? "failed" : "passed",
                        counted(tally_.total(), "package"), counts.empty() ? "" : ": ", join(counts, ", "));
    if (!items_.empty()) out_ << "\n| Verdict | Package | Why |\n| --- | --- | --- |\n";
    size_t left_out = listed_ - items_.size() + write_while_room(&Item::row, kTableBytes);
    if (left_out != 0) out_ << fmt::format("\n{} more are not listed; `--format html` lists them all.\n", left_out);
    left_out = write_while_room(&Item::detail, kDetailBytes);
    if (left_out != 0) out_ << fmt::format("\nThere is no room for the details of {} more.\n", left_out);
    out_ << fmt::format("\n<sub>pkgward {}, rules {:.12}</sub>\n", context_.version, context_.rules_digest)
         << std::flush;
  }

 private:
  struct Item {
    std::pair<Verdict, int> rank;
    std::string row;
    std::string detail;
  };

  std::string row_of(const PackageReport& report) const {
    return fmt::format("| {0}{1}{0} | {2} | {3} |\n", report.verdict >= context_.fail_on ? "**" : "",
                       name_of(report.verdict), markdown_code(title_of(report)),
                       markdown_code(shortened(summary_of(report), kCellBytes)));
  }

  static std::string detail_of(PackageReport report) {
    const std::string approve = std::exchange(report.approve, "");
    std::string text = fmt::format("\n### {}: {}\n\n{}", name_of(report.verdict), markdown_code(title_of(report)),
                                   markdown_block(package_text(report, Palette(false)), "text"));
    if (!approve.empty())
      text += "\nIf you have read it and trust it:\n\n" + markdown_block(for_terminal(approve), "sh");
    return text;
  }

  // Gives the number of parts that did not fit.
  size_t write_while_room(std::string Item::*part, size_t room) {
    size_t left_out = 0;
    for (const Item& item : items_) {
      if ((item.*part).size() > room) {
        ++left_out;
        continue;
      }
      room -= (item.*part).size();
      out_ << item.*part;
    }
    return left_out;
  }

  std::ostream& out_;
  ReportContext context_;
  Tally tally_;
  bool failed_ = false;
  size_t listed_ = 0;
  std::vector<Item> items_;  // the gravest
};

}  // namespace

std::unique_ptr<ReportWriter> make_markdown_writer(std::ostream& out, const ReportContext& context) {
  return std::make_unique<MarkdownWriter>(out, context);
}

}  // namespace pkgward
