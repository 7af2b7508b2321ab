#include "tools/base/glob.h"

#include <fnmatch.h>

#include "analyzer/support/text.h"

namespace pkgward {

bool path_matches(std::string_view pattern, std::string_view path) {
  const std::vector<std::string_view> names = split(path, '/');
  // reached[n]: whether the pattern so far matches the first n path components.
  std::vector<bool> reached(names.size() + 1);
  reached[0] = true;
  for (const std::string_view part : split(pattern, '/')) {
    std::vector<bool> next(reached.size());
    for (size_t n = 0; n < reached.size(); ++n) {
      if (part == "**") {
        next[n] = reached[n] || (n > 0 && next[n - 1]);
      } else if (n > 0 && reached[n - 1]) {
        next[n] = fnmatch(std::string(part).c_str(), std::string(names[n - 1]).c_str(), 0) == 0;
      }
    }
    reached = std::move(next);
  }
  return reached.back();
}

}  // namespace pkgward
