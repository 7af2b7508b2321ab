#include "analyzer/support/path.h"

#include <algorithm>

namespace pkgward {

std::string normalize_path(std::string_view path) {
  std::string kept;
  kept.reserve(path.size());
  const size_t root = path.starts_with('/') ? 1 : 0;
  kept.append(root, '/');
  for (size_t at = 0, end = 0; at < path.size(); at = end + 1) {
    end = std::min(path.find('/', at), path.size());
    const std::string_view part = path.substr(at, end - at);
    if (part.empty() || part == ".") continue;
    if (part == ".." && kept.size() > root && basename_of(kept) != "..") {
      kept.resize(std::max(root, folder_of(kept).size()));
    } else {
      kept.append(kept.size() > root ? "/" : "").append(part);
    }
  }
  return kept;
}

std::string join_path(std::string_view folder, std::string_view path) {
  if (folder.empty() || path.starts_with('/')) return normalize_path(path);
  return normalize_path(std::string(folder).append("/").append(path));
}

std::string_view folder_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string_view basename_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view extension_of(std::string_view path) {
  const std::string_view name = basename_of(path);
  const size_t dot = name.rfind('.');
  return dot == std::string_view::npos || dot == 0 ? std::string_view() : name.substr(dot);
}

}  // namespace pkgward
