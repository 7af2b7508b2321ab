#include "analyzer/archive/form.h"

#include <algorithm>

#include "analyzer/support/error.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {

void Manifests::notice(std::string_view path) {
  package_json |= path == "package.json";
  python_build |= path == "setup.py" || path == "pyproject.toml";
  pkg_info |= path == "PKG-INFO";
  const std::string_view folder = folder_of(path);
  dist_info |= folder.ends_with(".dist-info") && !contains(folder, "/");
}

std::vector<PackageForm> forms_of(const Manifests& manifests, const ReadHints& hints) {
  const std::string name = lowercase(hints.name);
  const bool sdist = manifests.python_build || manifests.pkg_info;
  std::vector<PackageForm> forms;
  if (hints.ecosystem != Ecosystem::kNpm) {
    // pip goes by the file's name, so without one a wheel that holds a build script may be either. It builds a ".WHL".
    const bool named_wheel = hints.name.ends_with(".whl");
    if (manifests.dist_info && (named_wheel || !manifests.pkg_info)) forms.push_back(PackageForm::kWheel);
    if (sdist && (forms.empty() || !named_wheel)) forms.push_back(PackageForm::kSdist);
    if (manifests.dist_info && !named_wheel && manifests.pkg_info) forms.push_back(PackageForm::kWheel);
  }
  if (manifests.package_json && hints.ecosystem != Ecosystem::kPypi) {
    // Honest packages carry the other ecosystem's manifest too. It is ignored only where name and content agree.
    const bool named_sdist = name.ends_with(".tar.gz");
    const bool like_npm = name.ends_with(".tgz") || (manifests.npm_root && !named_sdist);
    if (like_npm && !manifests.pkg_info) return {PackageForm::kNpm};
    if (named_sdist && manifests.pkg_info && !manifests.npm_root) return forms;
    const bool python_first = !like_npm && (manifests.pkg_info || manifests.dist_info);
    forms.insert(python_first ? forms.end() : forms.begin(), PackageForm::kNpm);
  }
  if (!forms.empty()) return forms;
  if (hints.ecosystem == Ecosystem::kNpm) throw Error("not an npm package: it has no package.json");
  throw Error("not a package: it has no {}setup.py, pyproject.toml, PKG-INFO or .dist-info folder at its root",
              hints.ecosystem ? "" : "package.json, ");
}

}  // namespace pkgward
