#include "analyzer/ecosystem/files.h"
#include "analyzer/ecosystem/names.h"
#include "analyzer/ecosystem/pypi/layout.h"
#include "analyzer/ecosystem/pypi/read.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {

// pip lets a wheel replace any file that is already installed.
void read_python_overwrites(Draft& draft, const PythonLayout& layout) {
  const std::string own = canonical_name(layout.project_name());
  TextSet neighbours;
  for (const std::string& name : draft.surroundings.sibling_names) neighbours.insert(canonical_name(name));
  for (const Dependency& dependency : draft.manifest.dependencies) {
    if (dependency.role == "runtime") neighbours.insert(canonical_name(dependency.name));
  }

  TextSet seen;
  for (const File& file : draft.package.files) {
    const std::string_view site = site_folder_of(file.path);
    if (const std::string installed = prefix_path_of(file.path); !installed.empty() && site.empty()) {
      // Notebook extensions put thousands of files in this folder, from which nothing loads by itself.
      if (!installed.starts_with("share/")) draft.observe("manifest.prefix-file", {file.path}, installed);
      continue;
    }
    const std::string_view relative = path_below(site, file.path);
    const std::string_view top = first_part(relative);
    if (top.ends_with(".dist-info") && !layout.metadata.path.empty() && top != first_part(layout.metadata.path)) {
      if (seen.emplace(top).second) draft.observe("manifest.foreign-metadata", {file.path}, std::string(top));
      continue;
    }
    const std::string_view name = top == relative ? top.substr(0, top.find('.')) : top;
    const bool is_code = file.path.ends_with(".py") || file.path.ends_with(".pyc") || is_python_extension(file.path);
    if (!is_code || !is_python_identifier(name) || canonical_name(name) == own) continue;
    // Namespace packages share a top folder through their subfolders, so only a file directly in it can replace one of
    // another project's.
    const bool replaces_file = folder_of(relative) == top && neighbours.contains(canonical_name(name));
    // Projects split into "x" and "x-core" or "x-slim" on purpose.
    const bool is_kin = contains(own, canonical_name(name));
    const char* kind = !replaces_file ? "manifest.other-module"
                       : is_kin       ? "manifest.kindred-module"
                                      : "manifest.neighbour-module";
    if (seen.insert(kind + std::string(name)).second)
      draft.observe(kind, {file.path}, std::string(name), draft.manifest.name);
  }
}

}  // namespace pkgward
