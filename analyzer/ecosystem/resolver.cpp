#include "analyzer/ecosystem/resolver.h"

#include "analyzer/ecosystem/npm/node_modules.h"
#include "analyzer/ecosystem/npm/scripts.h"
#include "analyzer/ecosystem/pypi/layout.h"
#include "analyzer/support/path.h"
#include "analyzer/support/symbol.h"
#include "analyzer/support/text.h"

namespace pkgward {

struct Resolver::State {
  explicit State(const Package& package) : package(package), node(package), python(package) {}

  const Package& package;
  NodeModules node;
  PythonLayout python;
  // An import inside a function is met again at every run of it.
  TextMap<std::vector<const File*>> node_modules;
  TextMap<std::optional<PythonModule>> python_modules;
};

namespace {

template <typename Answer, typename Resolve>
Answer remembered(TextMap<Answer>& answers, std::string_view folder, std::string_view name, Resolve resolve) {
  constexpr size_t kLongestName = 256;
  if (name.size() > kLongestName) return resolve();
  const auto [entry, is_new] = answers.try_emplace(std::string(folder).append(1, '\0').append(name));
  if (is_new) entry->second = resolve();
  return entry->second;
}

}  // namespace

Resolver::Resolver(const Package& package) : state_(std::make_unique<State>(package)) {}
Resolver::~Resolver() = default;

std::vector<const File*> Resolver::node_module(std::string_view folder, std::string_view specifier) const {
  return remembered(state_->node_modules, folder, specifier, [&] { return state_->node.resolve(folder, specifier); });
}

std::vector<EntryPoint> Resolver::npm_script(std::string_view folder, std::string_view name) const {
  std::vector<EntryPoint> entries;
  const Document& manifest = state_->node.nearest_manifest(folder);
  for (const std::string_view prefix : {"pre", "", "post"}) {
    const Setting& script = manifest.root["scripts"][std::string(prefix).append(name)];
    if (script.is_text()) entries.push_back(script_entry(manifest, script));
  }
  return entries;
}

const File* Resolver::command(std::string_view name) const { return state_->node.command(name); }

std::optional<Resolver::PythonModule> Resolver::python_module(std::string_view folder, std::string_view name) const {
  return remembered(state_->python_modules, folder, name, [&] { return state_->python.module_in(folder, name); });
}

const std::vector<std::string>& Resolver::python_roots() const { return state_->python.roots(); }

bool Resolver::importable(const File& file) const {
  return state_->package.form == PackageForm::kNpm ? state_->node.importable(file) : state_->python.importable(file);
}

std::optional<Certainty> Resolver::published(const File& file) const {
  if (!importable(file)) return std::nullopt;
  if (const std::string_view name = basename_of(file.path); state_->package.form != PackageForm::kNpm) {
    // No import statement can spell a name with a dash.
    const bool is_program = name == "__main__.py" || (name.ends_with(".py") && contains(name, "-"));
    return is_program ? std::nullopt : std::optional(Certainty::kProven);
  }
  if (file.content.starts_with("#!")) return std::nullopt;
  return Certainty::kPossible;
}

}  // namespace pkgward
