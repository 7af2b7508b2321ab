#include <algorithm>
#include <fstream>

#include "analyzer/archive/reader.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/base/archive_name.h"
#include "tools/base/folders.h"
#include "tools/scan/folder.h"
#include "tools/scan/scanner.h"
#include "tools/scan/site_packages.h"

namespace pkgward {
namespace {

namespace fs = std::filesystem;

bool is_real_folder(const fs::path& path) { return fs::is_directory(fs::symlink_status(path)); }

// The name counts too, so that a damaged archive is reported and not passed over.
bool is_archive_file(const fs::path& path) {
  if (is_archive_name(path.filename().string())) return true;
  if (!fs::is_regular_file(fs::symlink_status(path))) return false;
  std::string head(512, '\0');
  std::ifstream(path, std::ios::binary).read(head.data(), static_cast<std::streamsize>(head.size()));
  return starts_like_archive(head);
}

class TargetLister {
 public:
  explicit TargetLister(const fs::path& target) : root_(fs::canonical(target)) {}

  void add_folder(const fs::path& folder) {
    const std::vector<std::string> names = names_in(folder);
    const std::string name = fs::canonical(folder).filename();
    const auto distributions = std::ranges::count_if(
        names, [](const std::string& entry) { return entry.ends_with(".dist-info") || entry.ends_with(".egg-info"); });
    if (name == "node_modules") {
      add_modules(folder);
    } else if (name == "site-packages" || name == "dist-packages" || (distributions > 1 && !has_manifest(folder))) {
      std::ranges::move(site_packages_jobs(folder), std::back_inserter(jobs));
    } else if (distributions > 0 || has_manifest(folder)) {
      jobs.push_back({.input = folder, .path = folder});
    } else {
      for (const std::string& entry : names) add_entry(folder / entry);
    }
  }

  std::vector<ScanJob> jobs;

 private:
  void add_entry(const fs::path& path) {
    if (is_real_folder(path)) {
      if (path.filename() != ".git") guarded(path, [&] { add_folder(path); });
    } else if (is_archive_file(path) && !refuse_link_out(path)) {
      jobs.push_back({.input = path, .path = path});
    }
  }

  // Takes a node_modules folder, or a scope in one.
  void add_modules(const fs::path& folder) {
    for (const std::string& name : names_in(folder)) {
      const fs::path path = folder / name;
      guarded(path, [&] { add_module(path, name); });
    }
  }

  void add_module(const fs::path& path, const std::string& name) {
    if (fs::is_symlink(path)) {
      // A link that stays inside is skipped, since its target is listed under its real path.
      refuse_link_out(path);
    } else if (name == ".pnpm" || name == ".store" || name == ".bun") {
      for (const std::string& entry : names_in(path)) {
        const fs::path modules = entry == "node_modules" ? path / entry : path / entry / "node_modules";
        if (is_real_folder(path / entry) && is_real_folder(modules)) add_modules(modules);
      }
    } else if (!is_real_folder(path)) {
      // `require("x")` loads node_modules/x.js too.
      if (name.ends_with(".js")) jobs.push_back({.input = path, .path = path});
    } else if (name.starts_with('@')) {
      add_modules(path);
    } else if (name.starts_with('.') ? fs::exists(path / "package.json") : !fs::is_empty(path)) {
      const bool nested = is_real_folder(path / "node_modules");
      jobs.push_back({.input = path, .path = path, .ecosystem = Ecosystem::kNpm, .modules_apart = nested});
      if (nested) add_modules(path / "node_modules");
    }
  }

  bool refuse_link_out(const fs::path& path) {
    if (!fs::is_symlink(path)) return false;
    std::error_code unresolved;
    const fs::path place = fs::weakly_canonical(path, unresolved);
    if (!unresolved && is_within(place, root_)) return false;
    const std::string target = fs::read_symlink(path);
    jobs.push_back({.input = path,
                    .error = fmt::format("a link to {}, outside the scanned folder: name that as a target", target)});
    return true;
  }

  // A folder that cannot be listed gets its own error report, and the rest of the target is still scanned.
  void guarded(const fs::path& path, const std::function<void()>& list) {
    try {
      list();
    } catch (const std::runtime_error& failure) {
      jobs.push_back({.input = path, .error = failure.what()});
    }
  }

  fs::path root_;
};

}  // namespace

std::vector<ScanJob> expand_target(const std::string& target) {
  try {
    std::error_code missing;
    if (!fs::is_directory(target, missing)) return {{.input = target, .path = target}};
    TargetLister lister(target);
    lister.add_folder(target);
    if (lister.jobs.empty())
      throw Error("no package in {}: it holds no manifest, archive or installed package", target);
    return std::move(lister.jobs);
  } catch (const std::runtime_error& failure) {
    return {{.input = target, .path = target, .error = failure.what()}};
  }
}

uint64_t job_weight(const ScanJob& job) {
  constexpr uint64_t kTypicalPackedFileBytes = 4096;
  std::error_code no_file;
  const uint64_t size = fs::file_size(job.path, no_file);
  return no_file ? job.members.size() * kTypicalPackedFileBytes : size;
}

}  // namespace pkgward
