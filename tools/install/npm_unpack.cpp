#include <array>
#include <fstream>
#include <nlohmann/json.hpp>

#include "analyzer/support/digest.h"
#include "analyzer/support/error.h"
#include "tools/install/json_file.h"
#include "tools/install/node_project.h"

namespace pkgward {

namespace fs = std::filesystem;

namespace {

// Stands in where the lock file has no URL. Offline, npm never asks it.
constexpr std::string_view kNoRegistry = "https://registry.invalid/";

// Puts an archive where npm looks for its digest, and gives that as an integrity.
std::string seed_npm_cache(const fs::path& cache, const fs::path& archive) {
  Digest digest("sha512");
  std::ifstream file(archive, std::ios::binary);
  std::array<char, 65536> buffer{};
  while (file.read(buffer.data(), buffer.size()).gcount() > 0) {
    digest.update({buffer.data(), static_cast<size_t>(file.gcount())});
  }
  const std::string raw = digest.finish();
  const std::string hex = to_hex(raw);
  copy_into_place(archive, cache / "_cacache/content-v2/sha512" / hex.substr(0, 2) / hex.substr(2, 2) / hex.substr(4));
  return "sha512-" + to_base64(raw);
}

}  // namespace

// npm gets a cache that holds the scanned archives and nothing else, and no network to find others.
std::vector<InstalledPackage> unpack_with_npm(NodeProject& project) {
  nlohmann::json lock = read_json_object(project.lock.path);
  if (!lock.contains("packages")) {
    throw Error(
        "{} is of version 1, which npm cannot install offline. Upgrade it: npm install --package-lock-only "
        "--ignore-scripts",
        project.lock.path);
  }
  const fs::path cache = project.staging.work("npm-cache");
  std::vector<InstalledPackage> packages;
  bool made_up_urls = false;
  for (size_t index = 0; index < project.lock.packages.size(); ++index) {
    const LockedPackage& locked = project.lock.packages[index];
    if (locked.source == SourceKind::kWorkspace || locked.source == SourceKind::kFolder) {
      project.add_linked_folder(locked.location);
      continue;
    }
    const std::string integrity = seed_npm_cache(cache, project.artifact(index)->path);
    for (const std::string& path : locked.install_paths) {
      const fs::path folder = (project.root / path).lexically_normal();
      if (!is_within(folder, project.root)) continue;
      nlohmann::json& entry = lock["packages"][path];
      entry["integrity"] = integrity;
      if (text_member(entry, "resolved").empty()) {
        entry["resolved"] = fmt::format("{}{}/-/{}.tgz", kNoRegistry, locked.name, locked.version);
        made_up_urls = true;
      }
      packages.push_back({index, folder, entry.value("optional", nlohmann::json()) == true});
    }
  }
  write_whole_file(project.staging.of(project.root / "package-lock.json"), lock.dump());

  std::vector<std::string> arguments = {"ci",        "--ignore-scripts",       "--offline",       "--no-audit",
                                        "--no-fund", "--cache=/sandbox/cache", "--loglevel=error"};
  if (project.installation.options().omit_dev) arguments.emplace_back("--omit=dev");
  project.run_manager("npm", arguments, {writable(cache, "/sandbox/cache")});

  // npm would copy the made-up URLs from its record of the tree into the project's lock file.
  if (made_up_urls) fs::remove(project.staging.of(project.root / "node_modules/.package-lock.json"));
  std::erase_if(packages,
                [&](const InstalledPackage& package) { return !fs::exists(project.staging.of(package.folder)); });
  return packages;
}

}  // namespace pkgward
