#include "tools/gate/tree.h"

#include <algorithm>

#include "analyzer/ecosystem/names.h"
#include "analyzer/verdict/decide.h"

namespace pkgward {
namespace {

// Each dependency takes a file descriptor in the worker.
constexpr size_t kLargestTree = 900;

// Prefers a wheel, which holds the files as they are installed.
const ScannedFile* installed_file(const std::vector<ScannedFile>& files) {
  const ScannedFile* best = nullptr;
  for (const ScannedFile& file : files) {
    const bool has_code = !file.report.entries.empty() || !file.report.behaviours.empty();
    if (!has_code || !file.report.error.empty() || !file.candidate.subfolder.empty()) continue;
    if (best == nullptr || (is_wheel_name(file.candidate.filename) && !is_wheel_name(best->candidate.filename)))
      best = &file;
  }
  return best;
}

// A requirements file has no edges, so Python's come from the package itself.
std::vector<size_t> edges_of(const Lockfile& lock, size_t package, const PackageReport& report) {
  std::vector<size_t> edges = lock.packages[package].dependencies;
  if (lock.packages[package].ecosystem == Ecosystem::kNpm) return edges;
  std::set<std::string> names;
  for (const std::string& wanted : report.dependencies)
    names.insert(canonical_name(wanted.substr(0, wanted.find(' '))));
  for (const size_t edge : edges) names.erase(lock.packages[edge].name);
  for (size_t i = 0; i < lock.packages.size(); ++i) {
    if (names.contains(lock.packages[i].name) && !lock.packages[i].version.empty()) edges.push_back(i);
  }
  return edges;
}

// The names under which the dependent loads the dependency: its aliases, or else its own name.
std::vector<std::string> names_for(const LockedPackage& dependency, const PackageReport& dependent) {
  std::vector<std::string> names;
  const std::string aliased = " npm:" + dependency.name + "@";
  for (const std::string& wanted : dependent.dependencies) {
    const size_t space = std::min(wanted.find(' '), wanted.size());
    if (wanted.substr(0, space) == dependency.name || (wanted.substr(space) + "@").starts_with(aliased))
      names.push_back(wanted.substr(0, space));
  }
  if (names.empty()) names.push_back(dependency.name);
  return names;
}

class TreeLayout {
 public:
  // The node_modules path at which `from` finds the package as `name`. Empty if it is already placed there.
  std::string place(size_t package, const std::string& name, const std::string& from) {
    const auto below = [&](const std::string& folder) {
      return (folder.empty() ? "" : folder + "/") + "node_modules/" + name;
    };
    std::string folder = from;
    auto found = taken_.find(below(folder));
    while (found == taken_.end() && !folder.empty()) {
      const size_t last = folder.rfind("/node_modules/");
      folder.resize(last == std::string::npos ? 0 : last);
      found = taken_.find(below(folder));
    }
    if (found != taken_.end() && found->second == package) return "";
    const auto [entry, is_new] = taken_.try_emplace(below(found == taken_.end() ? "" : from), package);
    return is_new ? entry->first : "";
  }

 private:
  std::map<std::string, size_t> taken_;
};

}  // namespace

std::optional<ScanTask> follow_task(const PackageReport& report) {
  if (report.verdict >= Verdict::kBlock) return std::nullopt;
  if (report.open_chain) return ScanTask::kFollowImports;
  const bool has_hook =
      report.ecosystem == Ecosystem::kNpm && std::ranges::count(report.entries, Phase::kInstall, &Entry::phase) != 0;
  return has_hook ? std::optional(ScanTask::kFollowInstall) : std::nullopt;
}

std::vector<TreeNode> tree_below(const Lockfile& lock, size_t root, const PackageReport& report,
                                 const std::function<const std::vector<ScannedFile>&(size_t)>& files_of) {
  std::vector<TreeNode> nodes;
  TreeLayout layout;
  const auto add_below = [&](size_t parent, const PackageReport& its_report, const std::string& from) {
    for (const size_t edge : edges_of(lock, parent, its_report)) {
      const LockedPackage& package = lock.packages[edge];
      if (edge == root || package.source == SourceKind::kWorkspace || package.source == SourceKind::kFolder) continue;
      const ScannedFile* file = installed_file(files_of(edge));
      if (file == nullptr) continue;
      const bool is_npm = package.ecosystem == Ecosystem::kNpm;
      for (const std::string& name : is_npm ? names_for(package, its_report) : std::vector{package.name}) {
        std::string folder = layout.place(edge, name, is_npm ? from : "");
        if (!folder.empty()) nodes.push_back({edge, file, std::move(folder)});
      }
      if (nodes.size() > kLargestTree) throw Error("it has more than {} dependencies", kLargestTree);
    }
  };
  add_below(root, report, "");
  for (size_t next = 0; next < nodes.size(); ++next) {
    const TreeNode node = nodes[next];
    add_below(node.package, node.file->report, node.folder);
  }
  return nodes;
}

void add_tree_needs(const PackageReport& tree, PackageReport& report) {
  for (const auto list : {&Needs::network, &Needs::commands, &Needs::reads, &Needs::writes, &Needs::env}) {
    std::set<std::string> all((report.needs.*list).begin(), (report.needs.*list).end());
    all.insert((tree.needs.*list).begin(), (tree.needs.*list).end());
    (report.needs.*list).assign(all.begin(), all.end());
  }
}

void add_tree_findings(PackageReport tree, PackageReport& report) {
  // Match by rule and location: a dependency may supply unknown text in a finding, and so change its fingerprint.
  std::erase_if(tree.findings, [&](const Finding& found) {
    return std::ranges::any_of(report.findings, [&](const Finding& own) {
      return own.verdict >= found.verdict && std::tie(own.rule, own.file, own.line, own.column) ==
                                                 std::tie(found.rule, found.file, found.line, found.column);
    });
  });
  if (!tree.findings.empty()) take_findings(report, std::move(tree));
}

}  // namespace pkgward
