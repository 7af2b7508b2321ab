// What pip and uv fetch beyond the entries of a file: the dependencies that it leaves out, and build requirements.

#include <algorithm>
#include <deque>

#include "analyzer/support/text.h"
#include "tools/base/version.h"
#include "tools/gate/client_resolvers.h"
#include "tools/gate/closure.h"
#include "tools/registry/markers.h"

namespace pkgward {
namespace {

using PythonRole = Declarations::Requirement::Role;

bool needs_resolving(const LockedPackage& package) {
  return package.source == SourceKind::kRegistry && package.version.empty();
}

std::string specifier_of(const LockedPackage& package) {
  return package.version.empty() ? package.specifier : "==" + package.version;
}

// The project's own code is not scanned, but what it asks for is.
Declarations declarations_in_folder(const std::filesystem::path& folder) {
  std::vector<File> files;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(folder, missing)) {
    const std::string name = entry.path().filename();
    if (name != "setup.py" && name != "setup.cfg" && name != "pyproject.toml" && !contains(name, "requirements"))
      continue;
    const std::string text = optional_text_file(entry.path());
    files.push_back({.path = name, .content = text, .size = text.size()});
  }
  return declarations_of(make_package(PackageForm::kSdist, Ecosystem::kPypi, std::move(files)), false);
}

class PythonClosure {
 public:
  explicit PythonClosure(Closure& closure)
      : closure_(closure),
        lock_(closure.lock),
        entries_(lock_.packages),
        is_open_(lock_.format == "requirements" || lock_.format == "pyproject") {
    for (size_t i = 0; i < entries_.size(); ++i) {
      Closure::Member& member = closure_.members[i];
      if (entries_[i].source == SourceKind::kWorkspace) {
        own_[i] = declarations_in_folder(lock_.folder / entries_[i].location);
      } else if (is_open_) {
        // Unchanged entries are scanned too, since a change may have removed an entry that one of them needs.
        member.is_scanned = !needs_resolving(entries_[i]);
        member.is_reported = member.is_reported && member.is_scanned;
      }
    }
  }

  // Each step walks the graph from its roots again, and gets further as more packages are scanned.
  void step() {
    if (entries_.empty()) return;
    absences_.clear();
    found_.clear();
    for (const PythonPlatform& target : closure_.sources.python_targets().likely) {
      target_ = &target;
      if (is_open_) walk_entries();
      for (size_t i = 0; i < lock_.packages.size(); ++i) walk_build(i);
    }
    // A requirement fails only if no target has a match. On a target without one, the client installs nothing.
    for (const Absence& absence : absences_) {
      if (!found_.contains({absence.edge.from, absence.edge.wanted.name})) fail(absence.edge, absence.cause);
    }
  }

 private:
  struct Edge {
    std::optional<size_t> from;
    LockedPackage wanted;
    std::optional<size_t> entry;  // if the file itself asks for it
    bool may_be_absent = false;
  };
  struct Absence {
    Edge edge;
    std::string cause;
  };
  struct Choice {
    std::optional<size_t> package;
    bool is_fixed = false;
    std::vector<std::string> specifiers;
  };
  // What is installed together: the project's packages, or those of one build.
  struct Environment {
    bool is_build = false;
    std::deque<Edge> edges;
    std::map<std::string, Choice> choices;
    std::set<std::pair<size_t, std::string>> visited;  // a package with one of its extras, or with none
  };
  struct Resolution {
    std::string version;
    std::string fault;
    bool is_absent = false;
  };

  Truth holds(const LockedPackage& package, const std::string& extra = "") const {
    return evaluate_marker(package.marker, *target_, extra);
  }

  void walk_entries() {
    Environment environment;
    for (size_t i = 0; i < entries_.size(); ++i) {
      const Truth applies = holds(entries_[i]);
      if (applies == Truth::kTrue && !needs_resolving(entries_[i])) environment.choices[entries_[i].name] = {i, true};
      if (applies != Truth::kFalse) environment.edges.push_back({.wanted = entries_[i], .entry = i});
    }
    walk(environment);
  }

  void walk_build(size_t index) {
    if (holds(lock_.packages[index]) == Truth::kFalse) return;
    Environment environment{.is_build = true};
    for (const Declarations* declared : declarations_for(index)) {
      if (std::ranges::count(declared->computed, "setup_requires") != 0) note_computed(index, "setup_requires");
      for (const auto& [role, name, text] : declared->requirements) {
        // uv and Poetry do not build a project that names no backend.
        const bool is_default =
            role == PythonRole::kDefaultBuild && (!own_.contains(index) || lock_.format == "requirements");
        if (role == PythonRole::kBuild || is_default) add_edge(environment, index, text, "", is_default);
      }
    }
    walk(environment);
  }

  // Of the files that the client may install for the target.
  std::vector<const Declarations*> declarations_for(size_t index) const {
    if (const auto own = own_.find(index); own != own_.end()) return {&own->second};
    std::vector<const Declarations*> all;
    for (const ScannedFile& file : closure_.members[index].files) {
      if (!file.candidate.is_spare && target_->can_install(file.candidate.filename)) all.push_back(&file.declared);
    }
    return all;
  }

  void note_computed(size_t index, const std::string& argument) {
    if (!own_.contains(index)) return closure_.add_gap(index, "what its build computes as " + argument);
    closure_.warn(
        fmt::format("{}: the project's own build computes its {}, which was not followed", lock_.path, argument));
  }

  void add_edge(Environment& environment, size_t from, const std::string& text, const std::string& extra,
                bool may_be_absent) {
    Edge edge{.from = from, .may_be_absent = may_be_absent};
    try {
      edge.wanted = parse_requirement(text);
    } catch (const Error&) {
      edge.wanted = {.name = shortened(text, 100), .source = SourceKind::kWorkspace};
      if (contains(text, ";")) edge.wanted.marker = text.substr(text.rfind(';') + 1);
    }
    if (holds(edge.wanted, extra) != Truth::kFalse) environment.edges.push_back(std::move(edge));
  }

  void walk(Environment& environment) {
    for (; !environment.edges.empty(); environment.edges.pop_front()) {
      const Edge& edge = environment.edges.front();
      const std::optional<size_t> index =
          edge.entry && !needs_resolving(edge.wanted) ? edge.entry : choose(environment, edge);
      if (!index) continue;
      found_.emplace(edge.from, edge.wanted.name);
      visit(environment, *index, "");
      for (const std::string& extra : edge.wanted.extras) visit(environment, *index, extra);
    }
  }

  void visit(Environment& environment, size_t index, const std::string& extra) {
    if (!environment.visited.emplace(index, extra).second) return;
    // With hashes, pip refuses to fetch what the file leaves out. uv does not.
    const bool has_hashes = !lock_.packages[index].hashes.empty();
    for (const Declarations* declared : declarations_for(index)) {
      if (!has_hashes && std::ranges::count(declared->computed, "install_requires") != 0 &&
          (lock_.format != "pyproject" || !own_.contains(index) || entries_.size() == 1)) {
        note_computed(index, "install_requires");
      }
      if (!has_hashes && !extra.empty() && std::ranges::count(declared->computed, "extras_require") != 0) {
        note_computed(index, "extras_require");
      }
      for (const auto& [role, name, text] : declared->requirements) {
        if (role == PythonRole::kRuntime) add_edge(environment, index, text, extra, has_hashes);
      }
    }
  }

  std::optional<size_t> choose(Environment& environment, Edge edge) {
    Choice& choice = environment.choices[edge.wanted.name];
    if (edge.wanted.source != SourceKind::kRegistry) return add_by_source(std::move(edge), choice);
    if (choice.is_fixed) return choice.package;
    std::vector<std::string> own = {specifier_of(edge.wanted)};
    // The constraints of uv.lock apply only to builds, and pip's only outside builds.
    for (const LockedPackage& constraint : lock_.constraints) {
      if (environment.is_build == is_open_ || constraint.name != edge.wanted.name || holds(constraint) != Truth::kTrue)
        continue;
      if (constraint.source != SourceKind::kRegistry) return add_by_source({.wanted = constraint}, choice);
      own.push_back(specifier_of(constraint));
    }
    std::erase(own, "");
    std::ranges::copy(own, std::back_inserter(choice.specifiers));
    if (!choice.package || !python_version_matches(lock_.packages[*choice.package].version, join(own, ","))) {
      const Resolution& resolution = resolve(edge.wanted, join(choice.specifiers, ","), environment.is_build);
      if (resolution.version.empty()) {
        note_failure(edge, resolution, choice.package.has_value());
        return std::nullopt;
      }
      choice.package = add_version(edge, resolution.version);
    }
    return choice.package;
  }

  size_t add_version(const Edge& edge, const std::string& version) {
    if (edge.entry && lock_.packages[*edge.entry].version.empty()) closure_.pin(*edge.entry, version);
    LockedPackage package = edge.wanted;
    package.version = version;
    package.marker.clear();
    package.unlocked = true;
    return closure_.add(std::move(package), edge.from);
  }

  std::optional<size_t> add_by_source(Edge edge, Choice& choice) {
    LockedPackage& package = edge.wanted;
    const bool is_remote = package.source == SourceKind::kUrl || package.source == SourceKind::kGit;
    // A dependency must not make the gate read this machine's files.
    if (package.location.empty() || (!is_remote && edge.from && !own_.contains(*edge.from))) {
      fail(edge, "it is no requirement that can be fetched");
      return std::nullopt;
    }
    package.marker.clear();
    package.unlocked = true;
    const size_t index = closure_.add(std::move(package), edge.from);
    if (!choice.package) choice = {index, true};
    return index;
  }

  void note_failure(const Edge& edge, const Resolution& resolution, bool is_conflict) {
    if (!resolution.is_absent) {
      closure_.add_error(edge.wanted, edge.from, resolution.fault);
    } else if (is_conflict) {
      // The client would backtrack to older versions of other packages, which this walk does not do.
      fail(edge, "its requirements conflict, and pip did not resolve them; lock the project");
    } else if (!edge.may_be_absent) {
      absences_.push_back({edge, resolution.fault});
    }
  }

  void fail(const Edge& edge, const std::string& cause) {
    if (edge.from && !own_.contains(*edge.from)) return closure_.add_gap(*edge.from, edge.wanted.name);
    LockedPackage package = edge.wanted;
    package.source = SourceKind::kRegistry;
    closure_.add_error(std::move(package), edge.from, cause);
  }

  const Resolution& resolve(LockedPackage package, const std::string& specifier, bool for_build) {
    const auto [place, is_new] =
        resolutions_.try_emplace({target_, for_build, package.name + " " + package.registry, specifier});
    if (!is_new) return place->second;
    package.version.clear();
    package.specifier = specifier;
    package.unlocked = true;
    const bool is_pips = !for_build && *target_ == closure_.sources.python_targets().interpreter;
    try {
      place->second.version =
          closure_.sources.resolve_python(package, *target_, [&] { return is_pips ? pips_choice(package.name) : ""; });
    } catch (const Error& error) {
      place->second = {.fault = error.what(), .is_absent = is_not_found(error)};
    }
    return place->second;
  }

  std::string pips_choice(const std::string& name) {
    if (!pips_choices_) {
      try {
        pips_choices_ = resolve_with_pip(lock_, entries_, closure_.options);
      } catch (const Error&) {
        pips_choices_.emplace();
        closure_.warn(lock_.path +
                      ": pip cannot resolve it without running a build; taking the newest version in each range");
      }
    }
    return (*pips_choices_)[name];
  }

  Closure& closure_;
  Lockfile& lock_;
  const std::vector<LockedPackage> entries_;  // as the file has them
  const bool is_open_;                        // the client adds what the file leaves out
  std::map<size_t, Declarations> own_;
  const PythonPlatform* target_ = nullptr;
  std::vector<Absence> absences_;
  std::set<std::pair<std::optional<size_t>, std::string>> found_;
  std::map<std::tuple<const PythonPlatform*, bool, std::string, std::string>, Resolution> resolutions_;
  std::optional<std::map<std::string, std::string>> pips_choices_;
};

}  // namespace

ClosureStep python_closure_step(Closure& closure) {
  return [walk = std::make_shared<PythonClosure>(closure)] { walk->step(); };
}

}  // namespace pkgward
