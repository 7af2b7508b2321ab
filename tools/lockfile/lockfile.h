#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/support/terms.h"
#include "tools/base/text_file.h"
#include "tools/lockfile/hash.h"

namespace pkgward {

enum class SourceKind : uint8_t {
  kRegistry,
  kUrl,        // an archive at `location`
  kFile,       // a local archive
  kFolder,     // a local folder that is not part of the project
  kGit,        // or another version control system
  kWorkspace,  // the project's own code: it is in the graph, and is not scanned
};

// One of the files of a Python release.
struct LockedFile {
  std::string name;
  std::string url;  // empty if the index must be asked; a path for a local file
  std::vector<Hash> hashes;
};

struct LockedPackage {
  Ecosystem ecosystem = Ecosystem::kNpm;
  std::string name;       // the real one, not an alias; normalised for Python; empty for a bare URL or path
  std::string version;    // empty when not pinned
  std::string specifier;  // the range, if the version is not pinned: ">=2,<3"
  SourceKind source = SourceKind::kRegistry;
  // A URL, or a path relative to Lockfile::folder. Empty if the registry must be asked. May hold ${VARIABLE}.
  std::string location;
  std::string registry;           // the registry or index, if the lock file names one for this package
  std::vector<Hash> hashes;       // a file of the package must match one of these
  std::vector<LockedFile> files;  // where the lock file lists them one by one
  bool unchecked_hash = false;    // the lock file's checksum is not of the published archive

  std::string file;  // the lock file, or the one that it includes
  uint32_t line = 0;
  std::vector<std::string> install_paths;  // "node_modules/a/node_modules/b", where the format records them
  std::vector<size_t> dependencies;        // indexes into Lockfile::packages
  bool direct = false;                     // the project asks for it itself
  std::string marker;                      // a Python environment marker, not evaluated
  std::vector<std::string> extras;
  std::string subfolder;  // where in its archive or repository the package lies
  // npm takes these from the entry as it would from the package's manifest.
  std::map<std::string, std::string> scripts;
  std::map<std::string, std::string> commands;
  std::vector<LockedPackage> bundled;  // claimed to be bundled in it; each has one install path, relative to it
  bool from_checkout = false;          // an archive of a repository, which the client builds as it does a clone
  bool configures_client = false;      // the package manager loads it as a plug-in
  bool unlocked = false;               // resolved by the gate, not pinned by a lock file

  // "name@version" or "name==version".
  std::string label() const;
};

// An npm dependency that no entry meets, so that the client resolves it.
struct Want {
  std::optional<size_t> from;  // an index into Lockfile::packages; nothing for the project
  std::string name;
  std::string range;
  std::string file;
  uint32_t line = 0;
  bool optional = false;
  bool peer = false;
  bool configures_client = false;
};

struct Lockfile {
  std::string path;
  std::filesystem::path folder;  // where relative paths start, and the project's .npmrc lies
  // "package-lock", "pnpm", "yarn", "yarn-berry", "bun", "requirements", "uv", "poetry", "pipfile" or "pylock".
  // For a manifest that has no lock file, "package.json" or "pyproject".
  std::string format;
  // Each artifact once, in the file's order. Bundled packages are left out: they arrive inside their parent.
  std::vector<LockedPackage> packages;
  std::string index;  // --index-url and the like, which replace pip's own
  std::vector<std::string> extra_indexes;
  std::vector<std::string> find_links;
  bool no_index = false;
  std::vector<std::string> pip_options;  // those that bear on which file is chosen, as "--no-binary=:all:"
  std::vector<LockedPackage> constraints;
  std::string requires_python;

  std::vector<Want> wants;
  std::vector<Want> overrides;          // the ranges that the project forces on dependencies
  std::set<std::string> descriptors;    // Yarn 1: each "name@range" that has an entry
  std::vector<std::string> members;     // the folders of the project's npm workspaces
  std::vector<LockedPackage> runtimes;  // downloads of Node, Deno or Bun, which are not packages
  // False for the lock file of a folder that is itself scanned: the settings beside it are ignored, and variables in it
  // are not expanded.
  bool trusted = true;

  bool is_for_python() const;
};

// Gives a file's bytes, or throws Error.
using FileReader = std::function<std::string(const std::filesystem::path&)>;

// Throws Error, naming file, line and cause. A file that has content but yields no package is refused.
Lockfile read_lockfile(const std::filesystem::path& path, const FileReader& read = read_text_file);

// Tells by the name, and for a renamed JSON, YAML or TOML file by its content. A folder never is one.
bool is_lockfile(const std::filesystem::path& path);
// A package.json or pyproject.toml, which read_lockfile takes for a project that has no lock file.
bool is_project_manifest(const std::filesystem::path& path);
// Whether a package manager gives its lock file this name.
bool has_lockfile_name(const std::filesystem::path& path);
// The lock files directly in a folder, sorted.
std::vector<std::filesystem::path> lockfiles_in(const std::filesystem::path& folder);

// Reads npm:NAME@VERSION, pypi:NAME==VERSION, a purl or a URL. Gives nothing for other text, such as a path.
std::optional<LockedPackage> parse_package_spec(std::string_view text);
// Reads one PEP 508 requirement, such as a build requirement. Throws Error if it is none.
LockedPackage parse_requirement(std::string_view text);

// The package that a dependency of package.json asks for: by its source, or with its range as the specifier.
// Throws Error for an unknown kind of source.
LockedPackage parse_npm_dependency(const std::string& name, const std::string& range);

}  // namespace pkgward
