#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "analyzer/archive/reader.h"

namespace pkgward {

// The manifests that lie at the root of some files.
struct Manifests {
  bool package_json = false;
  bool python_build = false;  // setup.py or pyproject.toml
  bool pkg_info = false;
  bool dist_info = false;
  bool npm_root = false;  // the root folder was called "package", as npm calls it

  // Takes a normalised path relative to the root.
  void notice(std::string_view path);
  bool any_python() const { return python_build || pkg_info || dist_info; }
  bool any() const { return package_json || any_python(); }
};

// What the files may be installed as, likeliest first; never empty. Throws Error if they are no package.
std::vector<PackageForm> forms_of(const Manifests& manifests, const ReadHints& hints);

constexpr Ecosystem ecosystem_of(PackageForm form) {
  return form == PackageForm::kNpm ? Ecosystem::kNpm : Ecosystem::kPypi;
}

}  // namespace pkgward
