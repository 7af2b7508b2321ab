#pragma once

#include <gmock/gmock.h>

#include <string>
#include <string_view>
#include <vector>

#include "analyzer/pipeline/analyzer.h"
#include "tools/cases/txtar.h"

namespace pkgward {

// `files` is the part of a txtar after its headers. An npm package gets a manifest unless it has one.
inline Package package_of(std::string_view ecosystem, std::string_view files) {
  std::string text = "ecosystem: " + std::string(ecosystem) + "\n" + std::string(files) + "\n";
  if (ecosystem == "npm" && files.find("-- package.json --") == std::string_view::npos) {
    text += "-- package.json --\n{\"name\": \"demo\", \"version\": \"1.2.3\"}\n";
  }
  return package_of_txtar(parse_txtar(text));
}

inline PackageReport scan(std::string_view ecosystem, std::string_view files, const AnalyzerOptions& options = {}) {
  return Analyzer(options).analyze(package_of(ecosystem, files));
}

inline PackageReport scan_hook(std::string_view javascript, const AnalyzerOptions& options = {}) {
  return scan("npm",
              "-- package.json --\n"
              R"({"name": "demo", "version": "1.2.3", "scripts": {"postinstall": "node setup.js"}})"
              "\n-- setup.js --\n" +
                  std::string(javascript),
              options);
}

inline std::vector<std::string> rules_of(const PackageReport& report) {
  std::vector<std::string> rules;
  rules.reserve(report.findings.size());
  for (const Finding& finding : report.findings) rules.push_back(finding.rule);
  return rules;
}

}  // namespace pkgward
