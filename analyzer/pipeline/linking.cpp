#include "analyzer/pipeline/linking.h"

#include <algorithm>
#include <ranges>

#include "analyzer/ecosystem/files.h"
#include "analyzer/ecosystem/pypi/layout.h"
#include "analyzer/support/path.h"

namespace pkgward {
namespace {

void link_node_package(LinkedPackage& dependency, const Package& driver, const Models& models,
                       std::vector<File>& files) {
  constexpr std::string_view kFolder = "node_modules/";
  const std::string name = dependency.folder.substr(dependency.folder.rfind(kFolder) + kFolder.size());
  // What the archive bundles is what gets loaded.
  if (models.apis(Family::kJavaScript).leads_to_effect(name) || !files_in(driver, dependency.folder).empty()) return;
  for (File& file : dependency.package.files) {
    file.path = join_path(dependency.folder, file.path);
    files.push_back(std::move(file));
  }
}

void link_python_package(Package& dependency, const Models& models, std::vector<File>& files) {
  const std::vector<std::string> sites = PythonLayout(dependency).site_folders();
  for (File& file : dependency.files) {
    std::string_view installed = file.path;
    for (const std::string& site : sites) {
      if (!site.empty() && file.path.starts_with(site + "/")) installed = path_below(site, file.path);
    }
    const std::string_view top = first_part(installed);
    if (models.apis(Family::kPython).leads_to_effect(top.substr(0, top.find('.')))) continue;
    file.path = join_path(kLinkedSite, installed);
    files.push_back(std::move(file));
  }
}

}  // namespace

Package link_packages(const Package& package, std::vector<LinkedPackage> dependencies, const Models& models) {
  std::vector<File> files;
  for (LinkedPackage& dependency : dependencies) {
    if (package.ecosystem == Ecosystem::kNpm) {
      link_node_package(dependency, package, models, files);
    } else {
      link_python_package(dependency.package, models, files);
    }
  }
  files.insert(files.end(), package.files.begin(), package.files.end());
  return make_package(package.form, package.ecosystem, std::move(files));
}

void keep_libraries(Package& linked, const Manifest& manifest, const std::vector<std::string>& paths) {
  for (const Dependency& dependency : manifest.dependencies) {
    if (std::ranges::any_of(paths, [&](const std::string& path) { return path.starts_with(dependency.name); }))
      continue;
    const std::string folder = "node_modules/" + dependency.name + "/";
    std::erase_if(linked.files, [&](const File& file) { return file.path.starts_with(folder); });
  }
}

void keep_driven_facts(Facts& facts, const Package& driver, const Package& linked) {
  const auto is_drivers = [&](Site site) {
    while (facts.sources[site.source].is_layer) site = facts.sources[site.source].kept_at;
    const std::string& file = facts.sources[site.source].file;
    return driver.find(file) != nullptr || linked.find(file) == nullptr;
  };
  const auto has_drivers_data = [&](const Role& role) {
    return role.name != kGuardRole && role.name != kRouteRole && std::ranges::any_of(role.marks, [&](const Mark& mark) {
             return mark.site != Site() && is_drivers(mark.site);
           });
  };
  std::erase_if(facts.facts, [&](const Fact& fact) {
    if (is_drivers(fact.site) || std::ranges::any_of(fact.roles, has_drivers_data)) return false;
    for (const Hop& hop : std::views::reverse(fact.path)) {
      if (is_drivers(hop.site)) return hop.note.starts_with("loads ");
    }
    return true;
  });
}

}  // namespace pkgward
