#include "analyzer/explore/explorer.h"

#include <algorithm>

#include "analyzer/explore/hidden_code.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

EntryPoint::Kind kind_of_file(Language language) {
  return family_of(language) == Family::kShell ? EntryPoint::Kind::kProgram : EntryPoint::Kind::kModule;
}

}  // namespace

Explorer::Explorer(const Package& package, const Models& models, const Limits& limits, const Precision& precision,
                   bool thorough)
    : package_(package),
      thorough_(thorough),
      resolver_(package),
      indexes_(models),
      machine_(models, limits, precision),
      world_(machine_, package, resolver_, limits, !thorough),
      runner_(world_, indexes_, thorough) {
  machine_.connect(world_, runner_);
}

// A command that does not read its arguments is a stub, which loads the file that is the program.
void Explorer::note_commands(const Manifest& manifest) {
  for (const EntryPoint& entry : manifest.entry_points) {
    if (entry.kind != EntryPoint::Kind::kProgram || entry.phase != Phase::kCall) continue;
    commands_.insert(entry.target);
    const File* stub = package_.find(entry.target);
    if (stub == nullptr || entry.language != Language::kJavaScript || contains(stub->content, "argv")) continue;
    // It may join the path from parts.
    for (const EntryPoint& module : manifest.entry_points) {
      const std::string_view path = module.target;
      if (module.phase == Phase::kImport && contains(path, "/") &&
          contains(stub->content, path.substr(0, path.size() - extension_of(path).size())))
        programs_.insert(package_.find(path));
    }
    for (const std::string_view specifier : indexes_.of(*stub, Family::kJavaScript).specifiers) {
      for (const File* program : resolver_.node_module(folder_of(stub->path), specifier)) programs_.insert(program);
    }
  }
}

// A stub may load it in ways that are not seen, but the program has a `#!` line too.
bool Explorer::is_command(std::string_view path) const {
  const File* file = package_.find(path);
  return commands_.contains(path) || programs_.contains(file) ||
         (!commands_.empty() && file != nullptr && file->content.starts_with("#!"));
}

void Explorer::run_entries(const Manifest& manifest, Phase phase) {
  for (const EntryPoint& entry : manifest.entry_points) {
    if (entry.phase == phase)
      runner_.run_entry(entry, Certainty::kProven,
                        phase == Phase::kCall || (phase == Phase::kImport && is_command(entry.target)));
  }
}

void Explorer::load(const File& file, Phase phase, Certainty certainty, std::string note) {
  const Language language = language_of(file).value_or(Language::kPython);
  const EntryPoint entry{.kind = kind_of_file(language),
                         .phase = phase,
                         .language = language,
                         .target = file.path,
                         .declared = {file.path},
                         .note = std::move(note),
                         .is_secondary = true};
  runner_.run_entry(entry, certainty, !runs_by_itself(phase) || certainty == Certainty::kPossible);
}

// A module of tests comes last, so that it is taken for one only if no other module imports it.
void Explorer::load_published() {
  const auto is_left = [&](const File& file) {
    return world_.modules.loaded(file) == nullptr && !commands_.contains(file.path);
  };
  const auto load_if_published = [&](const File& file) {
    if (const auto published = is_left(file) ? resolver_.published(file) : std::nullopt)
      load(file, Phase::kImport, *published, "a user may load " + file.path);
  };
  std::vector<const File*> tests;
  for (const File& file : package_.files) {
    const bool holds_tests = basename_of(file.path).starts_with("test_") && file.path.ends_with(".py");
    holds_tests ? tests.push_back(&file) : load_if_published(file);
  }
  // Before any of them runs, since they import each other.
  for (const File* file : tests) {
    if (is_left(*file) && resolver_.published(*file)) runner_.note_test_module(*file);
  }
  for (const File* file : tests) load_if_published(*file);
}

// Programs, and the files that a function which has not run seems to import.
void Explorer::load_usable() {
  std::vector<const File*> pending;
  for (const Module& module : world_.modules.all()) {
    if (module.family == Family::kJavaScript && module.layer_depth == 0) pending.push_back(module.file);
  }
  FlatSet<const File*> imported;
  while (!pending.empty()) {
    const File* file = pending.back();
    pending.pop_back();
    if (file->path.ends_with(".json") || !imported.insert(file).second) continue;
    const Module* loaded = world_.modules.loaded(*file);
    const FileIndex& index =
        indexes_.of(*file, Family::kJavaScript,
                    loaded != nullptr && loaded->family == Family::kJavaScript ? loaded->unit.get() : nullptr);
    for (const std::string_view specifier : index.specifiers)
      std::ranges::copy(resolver_.node_module(folder_of(file->path), specifier), std::back_inserter(pending));
  }
  for (const File& file : package_.files) {
    const auto language = world_.modules.loaded(file) == nullptr ? language_of(file) : std::nullopt;
    if (language && (resolver_.importable(file) || imported.contains(&file) ||
                     (world_.modules.loads_unknown_files() && family_of(*language) == Family::kJavaScript)))
      load(file, Phase::kCall, Certainty::kProven, "a user may load " + file.path);
  }
}

// It is judged as code that is called, since it is not known to run.
void Explorer::load_mentioned(const File& file, Site site) {
  std::vector<EntryPoint> entries;
  if (const auto language = language_of(file)) {
    // What a Python package ships of it is for a browser.
    if (package_.ecosystem != Ecosystem::kNpm && family_of(*language) == Family::kJavaScript) return;
    const FileIndex& index = indexes_.of(file, family_of(*language));
    if (thorough_ || (!index.sinks.empty() && !index.sources.empty()))
      entries.push_back({.kind = kind_of_file(*language), .language = *language, .target = file.path});
  } else {
    entries = code_within(file, package_.ecosystem, world_.models.vocabulary(), world_.mentions);
    // Much that is no script parses as one, and each of its lines would count as a command.
    std::erase_if(entries, [&](const EntryPoint& entry) {
      return entry.kind != EntryPoint::Kind::kCode && indexes_.of(file, family_of(entry.language)).sinks.empty();
    });
  }
  const auto dormant = world_.recorder.in_dormant_branch();
  for (EntryPoint& entry : entries) {
    entry.phase = Phase::kCall;
    entry.declared = {file.path};
    entry.note = fmt::format("{}{}{}", world_.recorder.facts.sources[site.source].file, kMentionNote, file.path);
    entry.is_secondary = true;
    runner_.run_entry(entry, Certainty::kPossible, false);
  }
}

void Explorer::load_mentioned() {
  constexpr size_t kLongestRecipe = 16 << 10;
  FlatSet<const File*> done;
  for (bool names_more = true; std::exchange(names_more, false);) {
    for (const File& file : package_.files) {
      const auto site =
          world_.modules.loaded(file) == nullptr ? world_.mentions.site_of(file, world_.recorder.facts) : std::nullopt;
      if (!site || !done.insert(&file).second) continue;
      load_mentioned(file, *site);
      if (language_of(file) || file.content.size() > kLongestRecipe || !machine_.fits("recipe-file", file.path))
        continue;
      world_.mentions.note_recipe(file.content, {world_.modules.source_of(file.path), 0});
      names_more = true;
    }
  }
}

// Where no entry point leads, only a whole chain is worth reporting.
void Explorer::load_unreached() {
  for (const File& file : package_.files) {
    const auto language = world_.modules.loaded(file) == nullptr ? language_of(file) : std::nullopt;
    if (!language) continue;
    const FileIndex& index = indexes_.of(file, family_of(*language));
    if (thorough_ || (!index.sinks.empty() && !index.sources.empty()))
      load(file, Phase::kUnreached, Certainty::kProven, "no entry point leads to " + file.path);
  }
}

FlatSet<const Object*> Explorer::visit_exports(std::span<Module* const> modules, bool enlists) {
  FlatSet<const Object*> seen;
  std::vector<Object*> pending;
  const auto visit = [&](Symbol name, const Value& value) {
    for (const Value& choice : value.alternatives()) {
      if (enlists && (choice.is_callable() || choice.is_api())) runner_.note_public(name, choice);
      if (choice.is_object() && choice.as<Scope>() == nullptr && seen.insert(choice.object).second)
        pending.push_back(choice.object);
    }
  };
  for (Module* module : modules)
    pending.push_back(module->holder != nullptr ? static_cast<Object*>(module->holder) : module->scope);
  while (!pending.empty()) {
    Object* object = pending.back();
    pending.pop_back();
    if (object == nullptr) continue;
    for (size_t i = 0; i < object->properties.size(); ++i) {
      const Property property = object->properties[i];
      if (enlists || (!property.key->starts_with('_') && !property.key->starts_with('#')))
        visit(property.key, property.value);
    }
    for (const Value& item : object->items) visit(nullptr, item);
    if (const auto* record = object->as<Record>(); record != nullptr && record->prototype != nullptr)
      visit(nullptr, Value::of(record->prototype));
  }
  return seen;
}

// The agenda runs each function on its own. If only subcommands call one, its facts are marked as theirs here.
void Explorer::mark_subcommands(std::span<Module* const> entry_modules) {
  const FlatSet<const Object*> exported = visit_exports(entry_modules, false);
  FlatMap<Function*, bool> answers;
  for (Fact& fact : world_.recorder.facts.facts) {
    if (fact.root == nullptr || fact.phase != Phase::kCall || fact.by_command) continue;
    auto* root = static_cast<Function*>(fact.root);
    const auto [answer, is_new] = answers.try_emplace(root);
    if (is_new) answer.value() = runner_.serves_only_commands(*root, exported);
    fact.by_command = answer->second;
  }
}

Facts Explorer::explore_entries(const Manifest& manifest, bool imports) {
  note_commands(manifest);
  for (const Phase phase : {Phase::kInstall, Phase::kStartup}) run_entries(manifest, phase);
  if (imports) {
    run_entries(manifest, Phase::kImport);
    load_published();
  }
  // Last, since a tree of libraries has more of them than any budget covers.
  for (const Phase phase : {Phase::kInstall, Phase::kStartup}) runner_.run_escaped(phase);
  return std::move(world_.recorder.facts);
}

Facts Explorer::explore(const Manifest& manifest) {
  note_commands(manifest);
  if (package_.find("binding.gyp") != nullptr)
    world_.mentions.note_recipe("binding.gyp", {world_.modules.source_of("package.json"), 0});
  TextSet declared;
  for (const EntryPoint& entry : manifest.entry_points) {
    if (entry.phase == Phase::kImport) declared.insert(entry.target);
  }
  for (const Phase phase : {Phase::kInstall, Phase::kStartup}) {
    run_entries(manifest, phase);
    runner_.run_escaped(phase);
  }
  run_entries(manifest, Phase::kImport);
  load_published();
  run_entries(manifest, Phase::kCall);
  load_usable();

  std::vector<Module*> modules;
  std::vector<Module*> entry_modules;
  for (Module& module : world_.modules.all()) {
    modules.push_back(&module);
    if (module.layer_depth == 0 && declared.contains(module.file->path)) entry_modules.push_back(&module);
  }
  visit_exports(modules, true);
  runner_.run_the_rest(Phase::kCall);
  world_.loose_ends.report_stranded(world_.recorder.facts);
  mark_subcommands(entry_modules);
  load_mentioned();
  load_unreached();
  runner_.run_the_rest(Phase::kUnreached);
  world_.recorder.mark_logins();
  return std::move(world_.recorder.facts);
}

}  // namespace pkgward
