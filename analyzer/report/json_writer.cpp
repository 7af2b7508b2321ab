#include <fmt/core.h>

#include <ostream>

#include "analyzer/report/formats.h"
#include "analyzer/report/json.h"

namespace pkgward {
namespace {

class JsonlWriter : public ReportWriter {
 public:
  explicit JsonlWriter(std::ostream& out) : out_(out) {}

  // Flushed, so that a reader at the other end of a pipe can act on each package at once.
  void add(const PackageReport& report) override { out_ << report_to_line(report) << '\n' << std::flush; }
  void finish() override {}

 private:
  std::ostream& out_;
};

class JsonWriter : public ReportWriter {
 public:
  JsonWriter(std::ostream& out, const ReportContext& context)
      : out_(out),
        opening_(fmt::format(R"({{"schema":1,"tool":{{"name":"pkgward","version":"{}","rules":"{}"}},"packages":[)",
                             context.version, context.rules_digest)) {}

  void add(const PackageReport& report) override {
    out_ << (opened_ ? "," : opening_) << '\n' << report_to_line(report);
    opened_ = true;
  }
  void finish() override { out_ << (opened_ ? "\n" : opening_) << "]}\n" << std::flush; }

 private:
  std::ostream& out_;
  std::string opening_;
  bool opened_ = false;
};

}  // namespace

std::unique_ptr<ReportWriter> make_json_writer(std::ostream& out, const ReportContext& context) {
  return std::make_unique<JsonWriter>(out, context);
}

std::unique_ptr<ReportWriter> make_jsonl_writer(std::ostream& out, const ReportContext& /*context*/) {
  return std::make_unique<JsonlWriter>(out);
}

}  // namespace pkgward
