#include <algorithm>
#include <set>
#include <sstream>

#include "analyzer/model/toml_table.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/base/document.h"
#include "tools/base/text_file.h"
#include "tools/base/url.h"
#include "tools/policy/policy.h"

namespace pkgward {
namespace {

constexpr int64_t kPolicyVersion = 1;
constexpr size_t kDeepestExtension = 16;
constexpr int64_t kLongestReleaseAge = 36500;

std::string hex_in(const toml::table& table, std::string_view key, size_t digits) {
  std::string hex = lowercase(text_in(table, key));
  if (table.contains(key) && (hex.size() != digits || hex.find_first_not_of("0123456789abcdef") != std::string::npos)) {
    refuse(*table.get(key), fmt::format("{} must be {} hexadecimal digits", key, digits));
  }
  return hex;
}

PackagePattern pattern_at(const toml::node& node) {
  PackagePattern pattern(text_at(node));
  if (!pattern.is_valid()) {
    refuse(node,
           "expected a package such as npm:name, npm:name@^1.2 or pypi:name>=1,<2, with a range of its ecosystem");
  }
  return pattern;
}

std::string expiry_in(const toml::table& table) {
  const toml::node* node = table.get("expires");
  if (node == nullptr) return "";
  std::ostringstream date;
  if (node->is_date()) date << node->as_date()->get();
  if (node->is_string()) date << text_at(*node);
  if (!is_date(date.str())) refuse(*node, "expires must be a date such as 2030-01-31");
  return date.str();
}

Waiver waiver_at(const toml::table& table) {
  allow_keys(table, {"package", "sha256", "fingerprint", "behaviour", "reason", "expires"});
  Waiver waiver{.package = text_in(table, "package"),
                .sha256 = hex_in(table, "sha256", 64),
                .fingerprint = hex_in(table, "fingerprint", 16),
                .behaviour = hex_in(table, "behaviour", 32),
                .reason = text_in(table, "reason"),
                .expires = expiry_in(table),
                .line = table.source().begin.line};
  if (trim(waiver.reason).empty()) refuse(table, "a waiver needs a reason");
  if (waiver.sha256.empty() && waiver.fingerprint.empty()) refuse(table, "a waiver needs a sha256 or a fingerprint");
  if (waiver.package.empty() && (waiver.sha256.empty() || !waiver.behaviour.empty())) {
    refuse(table, "this waiver needs a package");
  }
  // A digest identifies the archive, so the package beside it is not validated: its version may be any text.
  if (waiver.sha256.empty()) pattern_at(*table.get("package"));
  return waiver;
}

Denial denial_at(const toml::node& node) {
  if (node.is_string()) return {.package = pattern_at(node)};
  const toml::table& table = table_at(node);
  allow_keys(table, {"package", "sha256", "reason"});
  if (!table.contains("package") && !table.contains("sha256")) refuse(table, "a denial needs a package or a sha256");
  return {table.contains("package") ? pattern_at(*table.get("package")) : PackagePattern(), hex_in(table, "sha256", 64),
          text_in(table, "reason")};
}

GrantTable grant_at(const toml::table& table) {
  GrantTable grant{.line = table.source().begin.line};
  for (const auto& [key, value] : table) {
    if (std::ranges::count(kGrantKeys, key.str()) == 0) {
      refuse(value, fmt::format("unknown key '{}'; expected one of {}", key.str(), join(kGrantKeys, ", ")));
    }
    grant.values[std::string(key.str())] = texts_in(table, key.str());
  }
  return grant;
}

void read_overrides(const toml::table& rules, Policy& policy) {
  const auto add = [&](std::string rule, const toml::node& node) {
    const auto verdict = parse_term<Verdict>(lowercase(text_at(node)));
    if (!verdict || *verdict == Verdict::kError) refuse(node, "expected allow, sandbox, review or block");
    policy.overrides.push_back({std::move(rule), *verdict, node.source().begin.line, policy.path});
  };
  const auto inherited = std::ssize(policy.overrides);
  for (const auto& [key, value] : rules) {
    if (!value.is_table()) {
      add(std::string(key.str()), value);
      continue;
    }
    // TOML parses an unquoted rule id as a dotted key, which gives a table.
    for (const auto& [name, inner] : *value.as_table()) add(fmt::format("{}.{}", key.str(), name.str()), inner);
  }
  std::ranges::stable_sort(
      policy.overrides.begin() + inherited, policy.overrides.end(), {},
      [](const Policy::Override& entry) { return std::pair(!contains(entry.rule, "*"), entry.rule.size()); });
}

void read_settings(const toml::table& root, Policy& policy) {
  if (const toml::node* node = root.get("fail-on")) {
    const auto level = parse_fail_level(lowercase(text_at(*node)));
    if (!level) refuse(*node, "fail-on must be sandbox, review, block or never");
    policy.fail_on = *level;
  }
  if (const toml::node* node = root.get("gvisor")) {
    const auto demand = parse_term<GvisorDemand>(lowercase(text_at(*node)));
    if (!demand) refuse(*node, "gvisor must be none, waived or all");
    policy.gvisor = *demand;
  }
  if (const toml::node* node = root.get("min-release-age-days")) {
    policy.min_release_age_days = node->value_exact<int64_t>().value_or(-1);
    if (policy.min_release_age_days < 0 || policy.min_release_age_days > kLongestReleaseAge) {
      refuse(*node, fmt::format("min-release-age-days must be a whole number from 0 to {}", kLongestReleaseAge));
    }
  }
  for (const auto& [key, setting] :
       {std::pair("carry-approvals", &policy.carry_approvals), std::pair("compare-releases", &policy.compare_releases),
        std::pair("follow-dependencies", &policy.follow_dependencies)}) {
    const toml::node* node = root.get(key);
    if (node == nullptr) continue;
    if (!node->is_boolean()) refuse(*node, fmt::format("{} must be true or false", key));
    *setting = node->as_boolean()->get();
  }
  for (const toml::node* node : nodes_in(root, "release-age-exempt")) {
    if (Url(text_at(*node)).is_http()) {
      policy.age_exempt_places.push_back(text_at(*node));
    } else {
      policy.release_age_exempt.push_back(pattern_at(*node));
    }
  }
  for (const std::string& path : texts_in(root, "osv")) {
    policy.osv.push_back(std::filesystem::path(policy.path).parent_path() / path);
  }
}

// Adds a file to the policy, after those that it extends. `open` holds the files that are being read.
void add_policy_file(std::string_view text, const std::string& path, Policy& policy,
                     std::vector<std::filesystem::path> open, std::set<std::filesystem::path>& done) {
  const std::string decoded = decode_text(text);
  try {
    refuse_endless_keys(decoded);
  } catch (const LineFault& fault) {
    throw Error("{}:{}: {}", path, fault.line, fault.cause);
  }
  const toml::table root = parse_rule_file({path, decoded});
  if (const toml::node* version = root.get("version");
      version != nullptr && version->value_exact<int64_t>() != kPolicyVersion) {
    refuse(*version, fmt::format("this pkgward reads policies of version {} only", kPolicyVersion));
  }
  allow_keys(root, {"version", "extends", "exclude", "fail-on", "min-release-age-days", "release-age-exempt", "osv",
                    "carry-approvals", "compare-releases", "follow-dependencies", "gvisor", "rules", "deny", "waiver",
                    "grant"});
  open.push_back(std::filesystem::weakly_canonical(path));
  for (const std::string& name : texts_in(root, "extends")) {
    const std::filesystem::path file = (std::filesystem::path(path).parent_path() / name).lexically_normal();
    const toml::node& node = *root.get("extends");
    if (std::error_code fault; !is_regular_file(file, fault))
      refuse(node, fmt::format("it extends {}, which is not a file", file.string()));
    if (std::ranges::count(open, canonical(file)) != 0) refuse(node, name + " extends this file in turn");
    if (open.size() > kDeepestExtension) refuse(node, "policies extend one another too deeply");
    if (done.insert(canonical(file)).second) add_policy_file(read_text_file(file), file, policy, open, done);
  }
  policy.path = path;
  policy.exclude = texts_in(root, "exclude");
  read_settings(root, policy);
  read_overrides(table_in(root, "rules"), policy);
  for (const toml::node* node : nodes_in(root, "deny")) policy.denials.emplace_back(denial_at(*node)).file = path;
  for (const toml::node* node : nodes_in(root, "waiver"))
    policy.waivers.emplace_back(waiver_at(table_at(*node))).file = path;
  for (const toml::node* node : nodes_in(root, "grant"))
    policy.grants.emplace_back(grant_at(table_at(*node))).file = path;
}

}  // namespace

std::optional<Verdict> parse_fail_level(std::string_view text) {
  if (text == "never") return Verdict::kError;
  return text == "allow" || text == "error" ? std::nullopt : parse_term<Verdict>(text);
}

Policy parse_policy(std::string_view text, const std::string& path) {
  Policy policy;
  std::set<std::filesystem::path> done;
  add_policy_file(text, path, policy, {}, done);
  return policy;
}

Policy load_policy(const std::string& path) {
  const std::string file = path.empty() ? std::string(kPolicyFileName) : path;
  if (path.empty() && !std::filesystem::exists(std::filesystem::symlink_status(file))) return {};
  return parse_policy(read_text_file(file), file);
}

}  // namespace pkgward
