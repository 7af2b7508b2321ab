#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pkgward {

// A range as npm reads it: "^1.2", "1.x || >=3 <4", "1 - 2". Other text, such as a dist-tag, matches no version.
class NpmRange {
 public:
  explicit NpmRange(std::string_view text);

  bool is_valid() const { return !alternatives_.empty(); }
  // Without `any_prerelease`, a pre-release counts only if the range names one of the same release.
  bool holds(std::string_view version, bool any_prerelease = false) const;

 private:
  struct Bound {
    std::string sign;  // "<", "<=", "=", ">=" or ">"
    std::string version;
    bool names_prerelease = false;
  };
  static bool add_bounds(const std::string& word, std::vector<Bound>& bounds);

  std::vector<std::vector<Bound>> alternatives_;
};

}  // namespace pkgward
