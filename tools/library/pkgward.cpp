#include "pkgward/pkgward.h"

#include "analyzer/archive/reader.h"
#include "analyzer/pipeline/analyzer.h"
#include "analyzer/report/json.h"
#include "analyzer/support/text.h"
#include "tools/scan/read.h"

namespace pkgward::api {
namespace {

constexpr Verdict public_verdict(pkgward::Verdict verdict) { return static_cast<Verdict>(verdict); }
static_assert(public_verdict(pkgward::Verdict::kReview) == Verdict::kReview);
static_assert(public_verdict(pkgward::Verdict::kError) == Verdict::kError);

template <typename Read>
Report scan_with(const Analyzer& analyzer, const std::string& input, const Read& read) {
  PackageReport full;
  try {
    full = analyzer.analyze(read());
    full.input = input;
  } catch (const std::exception& error) {
    full = error_report(input, error.what());
  }
  Report report{.verdict = public_verdict(full.verdict),
                .name = printable(full.name),
                .version = printable(full.version),
                .sha256 = full.sha256,
                .error = printable(full.error),
                .json = report_to_line(full)};
  for (const pkgward::Finding& finding : full.findings) {
    report.findings.push_back({finding.rule, public_verdict(finding.verdict), printable(finding.file), finding.line,
                               printable(finding.message)});
  }
  return report;
}

}  // namespace

struct Scanner::State {
  Analyzer analyzer;
};

Scanner::Scanner() : state_(std::make_unique<State>()) {}
Scanner::~Scanner() = default;

Report Scanner::scan_path(const std::filesystem::path& path) const {
  return scan_with(state_->analyzer, path.string(), [&] { return read_path(path, Limits()); });
}

Report Scanner::scan_bytes(std::string_view bytes, const std::string& name) const {
  return scan_with(state_->analyzer, name, [&] { return read_package(ByteSource(bytes), {.name = name}); });
}

}  // namespace pkgward::api
