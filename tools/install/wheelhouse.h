#pragma once

#include "tools/install/python_tools.h"

namespace pkgward {

// A wheel in the pool, and for one that is not from an index, what to record as its origin (PEP 610).
struct PooledWheel {
  std::string filename;
  std::string origin;  // JSON
};

// Holds the wheels that may be installed: those that passed the gate, and those built from what did.
class Wheelhouse {
 public:
  // Build requirements come from the indexes of `lock`.
  Wheelhouse(Installation& installation, const Staging& staging, PythonTools& python, Lockfile lock);

  const std::filesystem::path& folder() const { return pool_; }

  // The one file of each package that this interpreter would install. Throws Error if a package has none.
  std::vector<GatedPackage> choose(const Lockfile& lock, const std::vector<GatedArtifact>& artifacts);
  // Adds wheels before it builds sdists, so that the builds can use the locked versions.
  std::vector<PooledWheel> add(const std::vector<GatedPackage>& packages, int depth = 0);
  // Lets builds use the locked wheels.
  void add_for_builds(const Lockfile& lock, const std::vector<GatedArtifact>& artifacts);
  // Builds a local folder from a copy, which is mounted at the folder's own path.
  PooledWheel add_folder(const std::filesystem::path& folder, bool editable);
  // Fetches and gates what the pool lacks for the package's requirements, then installs them in the environment.
  void provide(const GatedPackage& package, const Mount& environment, const nlohmann::json& list, int depth = 0);

 private:
  nlohmann::json choices(const Lockfile& lock, const std::vector<GatedArtifact>& artifacts);
  std::string keep(const GatedPackage& package, const std::filesystem::path& wheel, const std::string& name);
  std::string build_sdist(const GatedPackage& package, int depth);
  std::filesystem::path build(const GatedPackage& package, const std::filesystem::path& work,
                              const std::vector<Mount>& source, const std::filesystem::path& folder,
                              const std::string& kind, int depth);
  std::filesystem::path only_file(const GatedPackage& package, const std::filesystem::path& folder);
  std::vector<std::string> strings_of(const GatedPackage& package, const nlohmann::json& list);

  Installation& installation_;
  const Staging& staging_;
  PythonTools& python_;
  Lockfile indexes_;
  const std::filesystem::path pool_ = staging_.work("wheels");
};

// The project's name in the name of a wheel or a .dist-info folder.
std::string distribution_of(const std::string& filename);

}  // namespace pkgward
