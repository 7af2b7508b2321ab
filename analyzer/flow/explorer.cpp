#include "analyzer/flow/explorer.h"

#include <algorithm>

#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr uint64_t kSmallPackageBytes = 16 * 1024;
constexpr uint64_t kStepsForOneCall = 200'000;
constexpr uint64_t kStepsForOneFile = 2'000'000;
constexpr int kRoundsOfCallers = 3;

bool is_small(const Package& package) {
  uint64_t bytes = 0;
  for (const File& file : package.files) {
    if (language_of(file) && (bytes += file.size) > kSmallPackageBytes) return false;
  }
  return true;
}

}  // namespace

Explorer::Explorer(const Package& package, const Models& models, const Limits& limits, bool thorough)
    : package_(package),
      limits_(limits),
      resolver_(package),
      exhaustive_(thorough || is_small(package)),
      evaluator_(package, resolver_, models, limits, !exhaustive_),
      steps_for_calls_(limits.steps) {
  if (exhaustive_) return;
  evaluator_.on_effect_alias = [this](const Module& module, Symbol name) {
    if (module.layer_depth == 0) hot_words_[module.file].insert(*name);
  };
}

Explorer::Surveyed& Explorer::surveyed(const File& file, Family family) {
  std::optional<WordSet>& anchors = anchors_[static_cast<size_t>(family)];
  if (!anchors) {
    anchors.emplace();
    for (const std::string& word : evaluator_.models.apis(family).anchors()) anchors->insert(word);
  }
  const auto hot = hot_words_.find(&file);
  const size_t words_known = 1 + (hot == hot_words_.end() ? 0 : hot->second.size());
  Surveyed& known = surveys_[&file];
  if (std::exchange(known.words_known, words_known) != words_known) {
    known.survey = survey_source(file.content, *anchors, hot == hot_words_.end() ? nullptr : &hot->second);
  }
  return known;
}

bool Explorer::is_hot(const Object& function) {
  const Module& module = *function.module;
  if (exhaustive_ || module.layer_depth != 0 || module.concealment != 0) return true;
  return surveyed(*module.file, module.family).survey.has_hit_in(function.function->begin, function.function->end);
}

void Explorer::run_entry(const EntryPoint& entry) {
  const Hop hop{{evaluator_.host.source_of(entry.declared.file), entry.declared.offset}, entry.note};
  const auto run = [&] { evaluator_.host.run_entry(entry); };
  if (!runs_by_itself(entry.phase)) return run_quietly(entry.phase, hop, kStepsForOneFile, run);
  const uint64_t left = limits_.steps - std::min(limits_.steps, evaluator_.heap.steps());
  if (const std::string_view limit = evaluator_.start(entry.phase, hop, left, run); !limit.empty()) {
    evaluator_.report_limit(limit, hop.site);
  }
}

void Explorer::run_quietly(Phase phase, Hop entry, uint64_t steps, const std::function<void()>& body) {
  if (steps_for_calls_ == 0) return;
  const uint64_t began_at = evaluator_.heap.steps();
  const Site site = entry.site;
  const std::string_view limit = evaluator_.start(phase, std::move(entry), std::min(steps, steps_for_calls_), body);
  steps_for_calls_ -= std::min(steps_for_calls_, evaluator_.heap.steps() - began_at);
  if (limit == "memory") steps_for_calls_ = 0;
  if (steps_for_calls_ == 0) evaluator_.report_limit(limit, site);
}

void Explorer::run_skipped_branches(Phase phase) {
  for (; !evaluator_.skipped.empty(); evaluator_.skipped.pop_front()) {
    const Evaluator::Skipped branch = evaluator_.skipped.front();
    const Hop entry{{branch.module->source, branch.branch->offset},
                    "a branch that neither an install nor an import takes"};
    run_quietly(phase, entry, kStepsForOneFile, [&] { evaluator_.run_skipped(branch); });
  }
}

// Whether it reached a sink, so that its callers matter too.
bool Explorer::drive_closure(Object* function, Phase phase) {
  const ir::Function& code = *function->function;
  const Site site{function->module->source, code.begin};
  const uint64_t sinks = evaluator_.sinks_reached;
  const Hop entry{site, code.name != nullptr ? "a caller uses " + *code.name : "a caller uses this function"};
  run_quietly(phase, entry, kStepsForOneCall, [&] { evaluator_.drive(Value::of(function), site); });
  return evaluator_.sinks_reached != sinks;
}

void Explorer::spread_heat(const std::vector<Object*>& functions) {
  const std::unordered_set<const Object*> hot(functions.begin(), functions.end());
  const auto holds_hot = [&](const Value& value) {
    if (!value.is_object()) return false;
    return hot.contains(value.object) || (value.object->type <= Object::Type::kScope &&
                                          std::ranges::any_of(value.object->properties, [&](const Property& property) {
                                            return property.value.is_object() && hot.contains(property.value.object);
                                          }));
  };
  for (const Object* function : functions) {
    if (function->function->name != nullptr) hot_words_[function->module->file].insert(*function->function->name);
  }
  for (const Module& module : evaluator_.host.modules()) {
    if (module.scope == nullptr) continue;
    for (const Property& variable : module.scope->properties) {
      if (holds_hot(variable.value) && *variable.key != "exports" && *variable.key != "module")
        hot_words_[module.file].insert(*variable.key);
    }
  }
}

void Explorer::drive_closures(Phase phase) {
  for (int round = 0; round < kRoundsOfCallers; ++round) {
    std::vector<Object*> sinking;
    evaluator_.closures.insert(evaluator_.closures.end(), waiting_.begin(), waiting_.end());
    waiting_.clear();
    for (run_skipped_branches(phase); !evaluator_.closures.empty() && steps_for_calls_ > 0;
         run_skipped_branches(phase)) {
      Object* function = evaluator_.closures.front();
      evaluator_.closures.pop_front();
      if (!is_hot(*function)) {
        waiting_.push_back(function);
      } else if (drive_closure(function, phase)) {
        sinking.push_back(function);
      }
    }
    if (sinking.empty() || waiting_.empty()) break;
    spread_heat(sinking);
  }
}

// A function that was left unread may import more files.
void Explorer::mark_reachable() {
  std::vector<const File*> pending;
  const auto reach = [&](const File& file) {
    if (language_of(file) && !std::exchange(surveyed(file, Family::kJavaScript).reachable, true))
      pending.push_back(&file);
  };
  for (const Module& module : evaluator_.host.modules()) {
    if (module.family == Family::kJavaScript && module.layer_depth == 0) reach(*module.file);
  }
  while (!pending.empty()) {
    const File* file = pending.back();
    pending.pop_back();
    for (const std::string_view specifier : std::vector(surveys_[file].survey.specifiers)) {
      for (const File* imported : resolver_.node_module(folder_of(file->path), specifier)) reach(*imported);
    }
  }
}

void Explorer::load_other_files(Phase phase) {
  for (const File& file : package_.files) {
    const auto language = language_of(file);
    if (!language || evaluator_.host.loaded(file) != nullptr) continue;
    const Family family = family_of(*language);
    const bool is_usable = resolver_.importable(file) ||
                           (evaluator_.host.loads_unknown_files && family == Family::kJavaScript) ||
                           (surveys_.contains(&file) && surveys_[&file].reachable);
    if (phase == Phase::kCall && !is_usable) continue;
    if (!exhaustive_ && surveyed(file, family).survey.hits.empty()) continue;
    const EntryPoint entry{
        .kind = family == Family::kShell ? EntryPoint::Kind::kProgram : EntryPoint::Kind::kModule,
        .phase = phase,
        .language = *language,
        .target = file.path,
        .declared = {file.path},
        .note = phase == Phase::kCall ? "a user may load " + file.path : "no entry point leads to " + file.path};
    run_entry(entry);
  }
}

void Explorer::note_phase_end(Phase phase) {
  evaluator_.start(phase, {}, limits_.steps, [&] { evaluator_.host.report_gaps(); });
}

Facts Explorer::explore(const Manifest& manifest) {
  for (const Phase phase : {Phase::kInstall, Phase::kStartup, Phase::kImport, Phase::kCall}) {
    for (const EntryPoint& entry : manifest.entry_points) {
      if (entry.phase == phase) run_entry(entry);
    }
    note_phase_end(phase);
  }
  for (const Phase phase : {Phase::kCall, Phase::kUnreached}) {
    drive_closures(phase);
    if (phase == Phase::kCall) mark_reachable();
    load_other_files(phase);
    drive_closures(phase);
    waiting_.clear();
    note_phase_end(phase);
  }
  return std::move(evaluator_.recorder.facts);
}

}  // namespace pkgward
