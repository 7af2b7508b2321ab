#include "tools/scan/site_packages.h"

#include <algorithm>
#include <fstream>
#include <map>
#include <set>

#include "analyzer/support/path.h"
#include "analyzer/support/text.h"
#include "tools/scan/folder.h"

namespace pkgward {
namespace {

std::string_view top_of(std::string_view path) { return path.substr(0, path.find('/')); }

// The first field of a CSV row. A misread row is safe: its file then counts as unowned, and is still scanned.
std::string recorded_path(std::string_view row) {
  row = trim(without_bom(row));
  if (!row.starts_with('"')) return normalize_path(row.substr(0, row.find(',')));
  return normalize_path(replace_all(row.substr(1, row.rfind("\",") - 1), "\"\"", "\""));
}

// The source that a file in __pycache__ was compiled from; any other path is returned as it is.
std::string source_of_cache(std::string_view path) {
  const std::string_view folder = folder_of(path);
  if (basename_of(folder) != "__pycache__") return std::string(path);
  const std::string_view name = basename_of(path);
  return join_path(folder_of(folder), std::string(name.substr(0, name.find('.'))) + ".py");
}

}  // namespace

std::vector<ScanJob> site_packages_jobs(const std::filesystem::path& folder) {
  const std::vector<std::string> files = files_below(folder);
  std::map<std::string, std::set<std::string>> members;    // by the name of the job
  std::map<std::string, std::string, std::less<>> owners;  // of files, and of the folders above them
  const auto own = [&](const std::string& job, const std::string& path) {
    members[job].insert(path);
    for (std::string_view above = path; !above.empty(); above = folder_of(above)) owners.emplace(above, job);
  };

  for (const std::string& file : files) {
    const std::string_view top = top_of(file);
    if (!top.ends_with(".dist-info") || file != join_path(top, "RECORD")) continue;
    if (!std::filesystem::is_regular_file(std::filesystem::symlink_status(folder / file))) continue;
    own(std::string(top), file);
    std::ifstream record(folder / file);
    for (std::string row; std::getline(record, row);) {
      const std::string path = recorded_path(row);
      if (std::ranges::binary_search(files, path)) own(std::string(top), path);
    }
  }

  // A file that was added to a package later runs as a part of it, so it joins the nearest owner.
  for (const std::string& file : files) {
    if (owners.contains(file)) continue;
    const std::string source = source_of_cache(file);
    std::string_view above = source;
    while (!above.empty() && !owners.contains(above)) above = folder_of(above);
    members[above.empty() ? std::string(top_of(source)) : owners.find(above)->second].insert(file);
  }

  std::vector<ScanJob> jobs;
  jobs.reserve(members.size());
  for (const auto& [name, paths] : members) {
    jobs.push_back({.input = folder / name,
                    .path = folder,
                    .ecosystem = Ecosystem::kPypi,
                    .members = {paths.begin(), paths.end()}});
  }
  return jobs;
}

}  // namespace pkgward
