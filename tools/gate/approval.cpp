#include "tools/gate/approval.h"

#include <fmt/core.h>

#include <algorithm>

#include "analyzer/report/diff.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr std::string_view kPlainInShell = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@%+=:,./_-";
constexpr size_t kShownDigestDigits = 32;

std::string shell_operand(const std::string& text) { return as_shell_word(text.starts_with('-') ? "./" + text : text); }

bool still_fails(const Finding& finding) { return finding.verdict >= Verdict::kReview && finding.waived.empty(); }

// Replaces unsafe characters with ?, so that a package's name cannot widen its waiver or corrupt the policy file.
std::string literal_pattern(std::string id) {
  for (size_t i = id.find(':') + 1; i < id.size(); ++i) {
    if (id[i] == ':' || (id[i] != '!' && kPlainInShell.find(id[i]) == std::string_view::npos) || id[i] == ',')
      id[i] = '?';
  }
  return id.ends_with(':') ? id + "*" : id;
}

}  // namespace

std::string as_shell_word(std::string_view text) {
  const bool plain = !text.empty() && text.find_first_not_of(kPlainInShell) == std::string_view::npos;
  return plain ? std::string(text) : single_quoted(text);
}

std::string approve_command(const PackageReport& report, const Policy& policy, const std::string& target) {
  if (!policy.fails(report) || (report.verdict != Verdict::kReview && report.verdict != Verdict::kBlock)) return "";
  if (std::ranges::count(report.findings, kDeniedRule, &Finding::rule) != 0) return "";
  std::string command = "pkgward approve " + shell_operand(target.empty() ? package_id(report) : target);
  if (!report.origin.file.empty()) command += " --lock " + shell_operand(report.origin.file);
  if (!report.sha256.empty()) command += " --sha256 " + report.sha256.substr(0, kShownDigestDigits);
  if (!policy.path.empty() && policy.path != kPolicyFileName) command += " --policy " + shell_operand(policy.path);
  return command + " --reason 'WHY'";
}

std::vector<Waiver> waivers_for(const PackageReport& report, const std::vector<std::string>& fingerprints) {
  std::vector<Waiver> waivers;
  const std::string package = literal_pattern(package_id({.ecosystem = report.ecosystem, .name = report.name}));
  const bool by_digest = fingerprints.empty() && !report.sha256.empty();
  if (by_digest) {
    const std::string id = report.name.empty() ? "" : literal_pattern(package_id(report));
    waivers.push_back({.package = id,
                       .sha256 = report.sha256,
                       .behaviour = id.empty() ? "" : behaviour_digest(without_past(report))});
  }
  for (const Finding& finding : report.findings) {
    const bool wanted = fingerprints.empty()
                            ? still_fails(finding) && (!by_digest || finding.rule == kKnownMaliciousRule)
                            : std::ranges::count(fingerprints, finding.fingerprint) != 0;
    if (wanted) waivers.push_back({.package = package, .fingerprint = finding.fingerprint});
  }
  return waivers;
}

}  // namespace pkgward
