#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/verdict/package_report.h"

namespace pkgward {

// How verdicts compare with labels. An `error` counts against the scanner on both sides.
class Scoreboard {
 public:
  // A package is stopped when its verdict is `level` or graver.
  explicit Scoreboard(Verdict level) : level_(level) {}

  void add(bool hostile, const PackageReport& report);

  bool has_errors() const;
  bool has_misses() const;
  std::string text() const;
  std::string json() const;

 private:
  struct Outcome {
    std::string input;
    bool hostile = false;
    Verdict verdict = Verdict::kError;
    bool correct = false;
    std::string reason;  // the error, or the gravest finding
  };

  // Each counts packages, not findings.
  struct RuleNoise {
    size_t hostile = 0;
    size_t honest = 0;
    size_t honest_stopped = 0;
  };

  size_t count(bool hostile, bool correct) const;
  size_t count(bool hostile, Verdict verdict) const;
  std::optional<double> precision() const;
  std::optional<double> recall() const;
  std::optional<double> false_alarm_rate() const;
  std::string verdict_table() const;
  std::string noise_table() const;
  std::string miss_list(bool hostile, std::string_view title) const;

  Verdict level_;
  std::vector<Outcome> outcomes_;
  std::map<std::string, RuleNoise> rules_;
};

}  // namespace pkgward
