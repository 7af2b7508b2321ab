#pragma once

#include "analyzer/ecosystem/formats/setting.h"
#include "analyzer/ecosystem/resolver.h"
#include "analyzer/support/symbol.h"

namespace pkgward {

// Where the modules of a wheel or an sdist are, and which of them get installed.
class PythonLayout {
 public:
  struct TopModule {
    std::string name;  // dotted, if it lies in a namespace package
    const File* file;
  };

  // Every import tries each root, so their number is bounded. A package that reaches it is reported.
  static constexpr size_t kMostRoots = 64;

  explicit PythonLayout(const Package& package);

  // Those folders of roots() whose files land directly in site-packages.
  const std::vector<std::string>& site_folders() const { return site_folders_; }
  const std::vector<std::string>& roots() const { return roots_; }
  // Files directly in a site folder, or that an sdist's build may put there, with this extension.
  std::vector<const File*> site_files(std::string_view extension) const;

  std::optional<Resolver::PythonModule> module_in(std::string_view folder, std::string_view name) const;
  // The file of a dotted name, searched in every root.
  const File* find_module(std::string_view dotted) const;
  // The outermost packages and modules that users import.
  std::vector<TopModule> top_modules() const;
  bool importable(const File& file) const;

  // The first value of a METADATA or PKG-INFO header.
  const std::string& header(std::string_view key) const;
  const std::string& project_name() const { return project_name_; }

  Document metadata;
  Document pyproject;
  Document setup_cfg;

 private:
  void read_wheel();
  void read_sdist();
  void add_root(const std::string& folder, bool is_site);
  bool installs(std::string_view root, std::string_view relative) const;

  const Package& package_;
  std::string project_name_;
  std::vector<std::string> site_folders_;
  std::vector<std::string> roots_;
  TextSet mentioned_;  // the words of an sdist's build files
  TextSet declared_;   // top-level names that the package lists as its own
};

// Where the files of a package's dependencies lie, when they are analysed together with it.
inline constexpr std::string_view kLinkedSite = ".site-packages";

// The path below the installation prefix that a file of a wheel's `.data/data` or `.data/scripts` gets; else empty.
std::string prefix_path_of(std::string_view path);
// The folder in a wheel's `.data` that holds `path` and becomes site-packages; else empty.
std::string_view site_folder_of(std::string_view path);
bool is_python_identifier(std::string_view text);
bool is_python_extension(std::string_view path);

}  // namespace pkgward
