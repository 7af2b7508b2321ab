#include "analyzer/ecosystem/manifest.h"

#include <algorithm>

#include "analyzer/ecosystem/draft.h"
#include "analyzer/ecosystem/names.h"
#include "analyzer/ecosystem/npm/read.h"
#include "analyzer/ecosystem/pypi/read.h"
#include "analyzer/ecosystem/resolver.h"
#include "analyzer/support/error.h"
#include "analyzer/support/path.h"

namespace pkgward {
namespace {

void read_lone_file(Draft& draft) {
  const File& file = draft.package.files.front();
  draft.manifest.name = basename_of(file.path);
  if (extension_of(file.path) == ".pth") return read_pth_file(draft, file);
  const std::optional<Language> language = language_of(file);
  if (!language) throw Error("{} is neither a package nor source code in a known language", file.path);
  draft.enter({.kind = EntryPoint::Kind::kProgram,
               .language = *language,
               .target = file.path,
               .declared = {file.path},
               .name = file.path,
               .note = file.path + " is run"});
}

void observe_lookalikes(Draft& draft, const std::string& manifest_path) {
  for (const std::string& sibling : draft.surroundings.sibling_names) {
    if (names_look_alike(draft.manifest.name, sibling)) {
      return draft.observe("manifest.lookalike-name", {manifest_path}, draft.manifest.name, sibling);
    }
  }
}

}  // namespace

Manifest read_manifest(const Package& package, const Surroundings& surroundings) {
  if (package.files.empty()) throw Error("not a package: it holds no files");
  Draft draft(package, surroundings);
  if (package.form == PackageForm::kSourceFile) {
    read_lone_file(draft);
  } else {
    observe_lookalikes(draft, package.form == PackageForm::kNpm ? read_npm_package(draft) : read_python_package(draft));
  }
  std::ranges::stable_sort(draft.manifest.entry_points, {}, &EntryPoint::phase);
  return std::move(draft.manifest);
}

}  // namespace pkgward
