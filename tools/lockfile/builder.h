#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analyzer/support/error.h"
#include "analyzer/support/symbol.h"
#include "tools/base/document.h"
#include "tools/lockfile/lockfile.h"

namespace pkgward {

// Collects a format's entries. It merges those that name one artifact, and resolves edges between the format's keys.
class LockBuilder {
 public:
  explicit LockBuilder(Lockfile& lock) : lock_(lock) {}

  // Adds the package that `read` returns, which edges refer to as `key`. An Error becomes a LineFault at `line`.
  template <typename Read>
  void add(const std::string& key, uint32_t line, const Read& read) {
    try {
      insert(key, line, read());
    } catch (const Error& error) {
      throw LineFault{line, error.what()};
    }
  }
  // Makes `key` another name of the package known as `known`.
  void alias(const std::string& key, const std::string& known);
  bool has(std::string_view key) const { return keys_.contains(key); }
  // An edge from a key that names no package, such as kProject, marks a direct dependency.
  void depend(std::string from, std::string to) { edges_.emplace_back(std::move(from), std::move(to)); }
  // As depend, for an npm dependency. Unless `to` is an entry that meets its range, it is added to Lockfile::wants.
  void require(const std::string& from, const std::string& to, Want want);
  // As depend, for a client that ignores the whole lock file if an entry is missing: throws LineFault then. Call it
  // once all entries are added.
  void insist(const std::string& from, const std::string& to, const DocumentNode& edge);
  std::vector<size_t> packages_at(std::string_view key) const;
  // Says that the file lists this many dependencies, so that finding no package is a fault.
  void expect(size_t dependencies) { expected_ += dependencies; }
  // Resolves the edges, once all entries are there.
  void link();
  void finish();

  Lockfile& lock() { return lock_; }
  static constexpr const char* kProject = "";

 private:
  void insert(const std::string& key, uint32_t line, LockedPackage package);

  Lockfile& lock_;
  TextMap<std::vector<size_t>> keys_;
  TextMap<size_t> artifacts_;
  std::vector<std::pair<std::string, std::string>> edges_;
  struct Requirement {
    std::string from;
    std::string to;
    Want want;
  };
  std::vector<Requirement> requirements_;
  size_t expected_ = 0;
};

// One for each format. They throw LineFault.
void read_package_lock(const DocumentNode& root, LockBuilder& builder);
void read_bun_lock(const DocumentNode& root, LockBuilder& builder);
void read_pnpm_lock(const DocumentNode& documents, LockBuilder& builder);
void read_yarn_lock(std::string_view text, LockBuilder& builder);
void read_berry_lock(const DocumentNode& root, LockBuilder& builder);
void read_uv_lock(const DocumentNode& root, LockBuilder& builder);
void read_poetry_lock(const DocumentNode& root, LockBuilder& builder);
void read_pipfile_lock(const DocumentNode& root, LockBuilder& builder);
void read_pylock(const DocumentNode& root, LockBuilder& builder);
void read_pyproject(const DocumentNode& root, LockBuilder& builder);
// Throws Error if a pyproject.toml of the workspace asks for what uv.lock, whose content is `root`, does not have.
void check_uv_project(const DocumentNode& root, const FileReader& read, const Lockfile& lock);
// Adds what package.json and pnpm-workspace.yaml ask for beyond the entries.
void check_npm_project(const FileReader& read, LockBuilder& builder);
// Throws Error, as the fault may lie in an included file.
void read_requirements(const std::filesystem::path& path, const FileReader& read, LockBuilder& builder);

// Splits "@scope/name@rest" after the name.
std::pair<std::string, std::string> split_npm_spec(std::string_view spec);
// The real name and the range that a dependency asks the registry for, which differ from its own for an alias.
std::pair<std::string, std::string> registry_request(const std::string& name, const std::string& range);
// Node's look-up: the key of the nearest node_modules on the way up that has the name.
std::string installed_path(const LockBuilder& builder, std::string_view from, const std::string& name);
// Sets source and location from a URL, a git address or a path. Returns false for a version or a range.
bool set_npm_source(LockedPackage& package, std::string_view reference);
// The same for a URL or path in a Python lock file, with the hash and name that its fragment may hold.
void set_python_source(LockedPackage& package, std::string_view reference);

inline constexpr auto kNpmDependencyFields =
    std::to_array<std::string_view>({"dependencies", "devDependencies", "optionalDependencies", "peerDependencies"});

}  // namespace pkgward
