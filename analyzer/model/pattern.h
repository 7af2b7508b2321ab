#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace pkgward {

// Alternative RE2 expressions that ignore letter case. Compiled on first use, as a small scan needs few of them.
class Pattern {
 public:
  explicit Pattern(const std::vector<std::string>& alternatives);
  ~Pattern();

  bool matches(std::string_view text) const;
  // Empty if it compiles.
  const std::string& fault() const;

 private:
  const re2::RE2& compiled() const;

  std::string expression_;
  mutable std::once_flag once_;
  mutable std::unique_ptr<re2::RE2> compiled_;
};

}  // namespace pkgward
