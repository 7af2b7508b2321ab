#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/ecosystem/manifest.h"

namespace pkgward {

// Finds the files of one package as Node, npm and Python would. Paths are relative to the package's root.
class Resolver {
 public:
  // The package must outlive the resolver.
  explicit Resolver(const Package& package);
  ~Resolver();

  // What `require(specifier)` or `import` in a file of `folder` may load: one file for each condition of an
  // `exports` or `imports` map. Empty for built-in modules and for dependencies that are not bundled.
  std::vector<const File*> node_module(std::string_view folder, std::string_view specifier) const;
  // What `npm run NAME` in `folder` starts: the pre script, the script and the post script.
  std::vector<EntryPoint> npm_script(std::string_view folder, std::string_view name) const;
  // The file behind a command that this package or a bundled dependency declares.
  const File* command(std::string_view name) const;

  struct PythonModule {
    std::string stem;            // its path without ".py" or "/__init__.py": where its submodules are
    const File* file = nullptr;  // source, or else bytecode or an extension; null for a namespace package
  };
  // The module `name`, which has no dots, directly inside `folder`.
  std::optional<PythonModule> python_module(std::string_view folder, std::string_view name) const;
  // The folders that are on sys.path once the package is installed, or while it is built.
  const std::vector<std::string>& python_roots() const;

  // Whether users can reach a file that no entry point leads to, as with every module that a Python package installs.
  bool importable(const File& file) const;
  // How certain it is that users import the file; nothing for a program or a file that is not importable. An npm file
  // is only kPossible, since without `exports` any script in the package is importable.
  std::optional<Certainty> published(const File& file) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// By shebang, then by extension. Nothing for data, documentation and type declarations.
std::optional<Language> language_of(const File& file);
// `require` runs any unknown extension as JavaScript, so this holds only if the file opens with a syntax error there.
bool is_style_sheet(const File& file);

}  // namespace pkgward
