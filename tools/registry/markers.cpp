#include "tools/registry/markers.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "analyzer/ecosystem/names.h"
#include "analyzer/support/text.h"
#include "tools/base/version.h"

namespace pkgward {
namespace {

constexpr int kDeepestMarker = 50;

// The values that a variable may have; none if it may have any.
std::vector<std::string> marker_values(std::string_view variable, const PythonPlatform& platform) {
  const bool is_windows = platform.system == "win32";
  const bool is_pypy = platform.implementation == "pp";
  if (variable == "os_name") return {is_windows ? "nt" : "posix"};
  if (variable == "sys_platform") return {platform.system};
  if (variable == "platform_system") return {is_windows ? "Windows" : platform.system == "darwin" ? "Darwin" : "Linux"};
  if (variable == "implementation_name") return {is_pypy ? "pypy" : "cpython"};
  if (variable.ends_with("python_implementation")) return {is_pypy ? "PyPy" : "CPython"};
  if (variable == "platform_machine" && !platform.machine.empty()) {
    return {is_windows && platform.machine.ends_with("64") ? (platform.machine == "amd64" ? "AMD64" : "ARM64")
                                                           : platform.machine};
  }
  if (platform.version.empty()) return {};
  if (variable == "python_version") return {platform.version.substr(0, platform.version.find('.', 2))};
  if (variable == "python_full_version" || (variable == "implementation_version" && !is_pypy))
    return platform.full_versions();
  return {};
}

Truth compare_marker_values(const std::string& left, const std::string& sign, const std::string& right) {
  const auto truth = [](bool holds) { return holds ? Truth::kTrue : Truth::kFalse; };
  if (sign.ends_with("in")) return truth(contains(right, left) == (sign == "in"));
  if (is_python_version(left) && is_python_specifier(sign + right))
    return truth(python_version_matches(left, sign + right));
  if (sign == "==" || sign == "!=") return truth((left == right) == (sign == "=="));
  // Installers disagree on how < and > compare strings that are not versions.
  return Truth::kUnknown;
}

class MarkerReader {
 public:
  MarkerReader(std::string_view marker, const PythonPlatform& platform, std::string_view extra)
      : rest_(marker.data(), marker.size()), platform_(platform), extra_(extra) {}

  Truth read() {
    static const RE2 end(R"(\s*$)");
    const Truth value = read_or(0);
    return is_sound_ && RE2::Consume(&rest_, end) ? value : Truth::kUnknown;
  }

 private:
  Truth read_or(int depth) {
    static const RE2 word(R"(\s*or\b)");
    Truth value = read_and(depth);
    while (RE2::Consume(&rest_, word)) value = std::max(value, read_and(depth));
    return value;
  }

  Truth read_and(int depth) {
    static const RE2 word(R"(\s*and\b)");
    Truth value = read_term(depth);
    while (RE2::Consume(&rest_, word)) value = std::min(value, read_term(depth));
    return value;
  }

  Truth read_term(int depth) {
    static const RE2 open(R"(\s*\()");
    static const RE2 close(R"(\s*\))");
    // Python reads escapes in a string, so one that has a backslash is left unknown.
    static const RE2 comparison(
        R"re(\s*("[^"\\]*"|'[^'\\]*'|[\w.]+)\s*(===?|[<>!~]=|[<>]|in\b|not\s+in\b)\s*("[^"\\]*"|'[^'\\]*'|[\w.]+))re");
    if (depth < kDeepestMarker && RE2::Consume(&rest_, open)) {
      const Truth value = read_or(depth + 1);
      is_sound_ = RE2::Consume(&rest_, close) && is_sound_;
      return value;
    }
    std::string left, sign, right;
    is_sound_ = RE2::Consume(&rest_, comparison, &left, &sign, &right) && is_sound_;
    if (!is_sound_) return Truth::kUnknown;
    const bool of_extra = left == "extra" || right == "extra";
    std::set<Truth> outcomes;
    for (const std::string& a : values_of(left, of_extra)) {
      for (const std::string& b : values_of(right, of_extra)) outcomes.insert(compare_marker_values(a, sign, b));
    }
    return outcomes.size() == 1 ? *outcomes.begin() : Truth::kUnknown;
  }

  std::vector<std::string> values_of(const std::string& operand, bool of_extra) const {
    if (operand == "extra") return {std::string(extra_)};
    if (operand[0] != '"' && operand[0] != '\'') return marker_values(replace_all(operand, ".", "_"), platform_);
    const std::string text = operand.substr(1, operand.size() - 2);
    return {of_extra ? canonical_name(text) : text};
  }

  re2::StringPiece rest_;
  const PythonPlatform& platform_;
  std::string_view extra_;
  bool is_sound_ = true;
};

}  // namespace

Truth evaluate_marker(std::string_view marker, const PythonPlatform& platform, std::string_view extra) {
  return trim(marker).empty() ? Truth::kTrue : MarkerReader(marker, platform, extra).read();
}

}  // namespace pkgward
