#include "analyzer/explore/runner.h"

#include <algorithm>
#include <bit>

#include "analyzer/explore/arguments.h"
#include "analyzer/explore/gaps.h"
#include "analyzer/explore/variants.h"
#include "analyzer/model/labels.h"

namespace pkgward {
namespace {

using Tier = Agenda::Tier;

Site site_of(const Function& function) { return {function.module->source, function.code->begin}; }

std::string name_of(const Function& function) {
  return function.code->name != nullptr ? std::string(*function.code->name) : "this function";
}

}  // namespace

Runner::Runner(World& world, Indexes& indexes, bool thorough)
    : world_(world),
      heap_(world.heap),
      control_(world.control),
      indexes_(indexes),
      thorough_(thorough),
      slice_(world.machine, indexes),
      summaries_(world, slice_),
      agenda_(slice_),
      shared_(world.machine, slice_),
      steps_left_{world.limits.steps, (world.limits.steps + 1) / 2} {}

void Runner::note_defined(Function& function) {
  if (function.code->recovered != nullptr) return;
  if (known_code_.insert(function.code).second) (is_test(function) ? tests_ : defined_).push_back(&function);
}

bool Runner::is_test(const Function& function) const {
  return test_modules_.contains(function.module->file) && function.module->layer_depth == 0 &&
         name_of(function).starts_with("test");
}

// Each run of a function makes its closures anew. Where that run is itself a guess, one closure stands for those
// with the same kinds of guards and data, and those that hold an address or a secret run as variants.
bool Runner::repeats_escape(const Function& function) {
  if (root_ == nullptr || control_.phase() != Phase::kImport) return false;
  Taint held = heap_.taints.telling(control_.guards());
  for (const Property& variable : heap_.captured_by(function))
    held = heap_.taints.merge(held, heap_.taints.data(variable.value.taint));
  return !escaped_code_.insert(mix_hash(heap_.taints.kinds(held), std::bit_cast<uint64_t>(function.code))).second;
}

void Runner::note_escaped(Function& function, Site site) {
  if (is_test(function) || repeats_escape(function)) return;
  agenda_.add({.function = &function,
               .trigger = {control_.phase(), Certainty::kPossible, control_.trigger().by_command},
               .guard = control_.guards(),
               .route = heap_.taints.merge(route_, control_.mark(label::kPresumed, {})),
               .entry = {site, std::string(kEscapeNote) + name_of(function), 0, true},
               .process = world_.process});
}

void Runner::note_subcommand(Function& function, bool is_named) {
  agenda_.add_handler(function, is_named);
  handlers_.push_back(&function);
}

void Runner::note_dispatch(Site site) {
  if (!runs_by_itself(control_.phase())) return;
  for (Function* handler : std::exchange(handlers_, {})) note_escaped(*handler, site);
}

// A helper's other branches are covered when it is run as a caller would. Nothing covers those that stay shut even
// then, nor those of a file's top level, and at install a wrong fold costs most.
bool Runner::is_in_helper() const {
  const Function* callee = control_.frame().callee;
  return callee != nullptr && callee != root_ && control_.phase() > Phase::kStartup;
}

void Runner::note_branch(const ir::Node& taken, const ir::Node& not_taken, const ir::Node* condition) {
  if (!taken.operands.empty() && !is_in_helper()) branch_taken_[&taken] = true;
  if (!not_taken.operands.empty()) note_shut(not_taken, 0, condition);
}

void Runner::note_rest(const ir::Node& block, size_t from, bool runs) {
  if (!runs) return note_shut(block, from, block[from - 1].op == ir::Op::kIf ? &block[from - 1][0] : nullptr);
  if (!is_in_helper()) branch_taken_[&block[from]] = true;
}

// The secrets and downloads in the variables of the running call.
Taint Runner::chain_data_of(const Frame& frame) {
  Taint held = 0;
  for (const Scope* scope = frame.scope; scope != nullptr && scope != frame.callee->scope; scope = scope->outer) {
    heap_.step(scope->properties.size() / 4);
    for (const Property& variable : scope->properties)
      held = heap_.taints.merge(held, heap_.taints.chain_data(variable.value.taint));
  }
  return held;
}

// An instance is left out, since its flags are shared with other calls.
bool Runner::reads_own_variable(const ir::Node& condition, const Frame& frame) {
  heap_.step();
  if (condition.op != ir::Op::kName)
    return std::ranges::any_of(condition.operands,
                               [&](const ir::Node* one) { return reads_own_variable(*one, frame); });
  for (Scope* scope = frame.scope; scope != nullptr && scope != frame.callee->scope; scope = scope->outer) {
    if (const Property* variable = scope->find(condition.name))
      return variable->value.as<Record>() == nullptr || variable->value.as<Record>()->prototype == nullptr;
  }
  return false;
}

void Runner::note_shut(const ir::Node& branch, size_t from, const ir::Node* condition) {
  const Frame& frame = control_.frame();
  Skipped skipped{&branch, frame.module, frame.scope, frame.self, from, is_in_helper(), condition};
  if (skipped.is_repeat) {
    // A run of the helper by itself does not have what this caller gave it.
    const Taint held =
        root_ != nullptr && slice_.reach_of(*frame.callee).sink <= Reach::kNextTo ? chain_data_of(frame) : 0;
    const uint64_t key = mix_hash(heap_.taints.kinds(held), std::bit_cast<uint64_t>(&skipped.start()));
    if (held == 0 || !shut_in_helpers_.insert(key).second) return;
  } else {
    if (!branch_taken_.try_emplace(&skipped.start(), false).second) return;
    if (root_ != nullptr) shared_.note_folded(*root_);
  }
  frame.scope->capture();
  skipped.consent = heap_.taints.only(control_.guards(), label::kPrompt);
  const bool is_refused = skipped.is_repeat && condition != nullptr && reads_own_variable(*condition, frame);
  (is_refused ? refused_ : skipped_).push_back(skipped);
}

// The evaluator does not know everything that can throw, so such a handler is read once afterwards.
void Runner::note_unneeded_handler(const ir::Node& handler) {
  if (handler.operands.empty() || !branch_taken_.try_emplace(&handler, false).second) return;
  control_.scope()->capture();
  unneeded_handlers_.push_back({&handler, control_.module(), control_.scope(), control_.frame().self});
}

std::string_view Runner::start(const Agenda::Root& root, std::optional<uint64_t> steps, FunctionRef<void()> body) {
  // Further steps for a run that is past its budget, and so follows only the calls that name a sink.
  constexpr uint64_t kStepsInAHurry = 2'000'000;
  if (root.trigger.phase != gaps_phase_) report_gaps(std::exchange(gaps_phase_, root.trigger.phase));
  uint64_t& left = steps_left_[steps ? 1 : 0];
  const uint64_t began_at = heap_.steps();
  root_ = root.function;
  route_ = root.route;
  world_.recorder.set_root(root.function);
  world_.captured_output = nullptr;
  if (steps || root.function != nullptr) world_.files.forget_nameless();
  summaries_.begin(steps ? root.function : nullptr, steps);
  control_.begin(root.trigger, root.entry, root.guard, root.route);
  const bool is_file = root.function == nullptr && root.trigger.phase != Phase::kUnreached;
  const uint64_t allowed = steps ? std::min(*steps + (is_file ? kStepsInAHurry : 4 * *steps), left) : left;
  heap_.allow_steps(allowed, left - allowed);
  std::string_view limit;
  try {
    body();
    world_.calls.run_deferred();
    for (; !unneeded_handlers_.empty(); world_.calls.run_deferred()) {
      const Skipped handler = unneeded_handlers_.front();
      unneeded_handlers_.pop_front();
      run_skipped(handler);
    }
  } catch (const BudgetExceeded& exceeded) {
    heap_.abandon_branches();
    limit = exceeded.limit;
  }
  left -= std::min(left, heap_.steps() - began_at);
  if (limit == "memory") left = 0;
  heap_.lift_limits();
  has_loose_end_ = world_.loose_ends.report(world_.recorder.facts);
  return limit.empty() && summaries_.was_hurried() ? "steps" : limit;
}

void Runner::report(std::string_view limit, Phase phase, const Hop& entry, std::string_view detail) {
  control_.begin({phase}, entry, 0, runs_by_itself(phase) ? route_ : 0);
  world_.emit("code.unread", entry.site,
              {{"reason", Heap::literal(limit)}, {"detail", detail.empty() ? Value() : heap_.text(detail)}});
}

void Runner::report_gaps(Phase phase) {
  control_.begin({phase}, {});
  record_gaps(world_, indexes_);
}

void Runner::run_entry(const EntryPoint& entry, Certainty certainty, bool is_command) {
  const Hop hop{
      {world_.modules.source_of(entry.declared.file), entry.declared.offset}, entry.note, 0, entry.is_secondary};
  // A package may publish thousands of files, so each of those that its manifest does not name has a budget.
  const bool is_undeclared = entry.is_secondary && entry.declared.file == entry.target;
  const bool is_certain = runs_by_itself(entry.phase) && certainty == Certainty::kProven && !is_undeclared;
  if (steps_left_[is_certain ? 0 : 1] == 0 && std::exchange(is_exhausted_[is_certain ? 0 : 1], true)) return;
  const Agenda::Root root{.trigger = {entry.phase, certainty},
                          .route = certainty == Certainty::kPossible ? control_.mark(label::kPresumed, {}) : 0,
                          .entry = hop};
  const uint64_t steps = entry.phase == Phase::kUnreached ? heap_.precision.root_steps : heap_.precision.file_steps;
  const size_t known_facts = world_.recorder.facts.facts.size();
  control_.take_tested();
  const std::string_view limit = start(root, is_certain ? std::nullopt : std::optional(steps),
                                       [&] { world_.processes.run_entry(entry, is_command); });
  world_.recorder.note_used_answers(known_facts, control_.take_tested());
  if (!limit.empty()) report(limit, is_certain ? entry.phase : std::max(entry.phase, Phase::kCall), hop);
}

// What it stores is dropped, since it is not known to run.
void Runner::run_skipped(const Skipped& branch) {
  if (!branch.is_repeat && std::exchange(branch_taken_[&branch.start()], true)) return;
  Control::Entered entered(control_, branch.module, branch.scope, {branch.module->source, branch.start().offset});
  entered.frame.self = branch.self;
  const auto ordered = heap_.keep_order();
  const Heap::Repeating runs(heap_);
  const Heap::Branch outer = heap_.begin_branch(0);
  Walker& walker = world_.machine.walker;
  if (branch.condition != nullptr) walker.fill_tested(*branch.condition);
  branch.from != 0 ? walker.eval_block(*branch.branch, branch.from) : walker.eval(*branch.branch);
  control_.resume();
  world_.calls.run_deferred();
  heap_.end_branch(outer);
}

void Runner::run_skipped_branches(Phase phase) {
  for (; phase == Phase::kUnreached && !refused_.empty(); refused_.pop_front()) skipped_.push_back(refused_.front());
  for (; !skipped_.empty() && steps_left_[1] > 0; skipped_.pop_front()) {
    const Skipped branch = skipped_.front();
    const Hop entry{{branch.module->source, branch.start().offset}, std::string(kDormantNote)};
    const auto dormant = world_.recorder.in_dormant_branch();
    const std::string_view limit =
        start({.trigger = {phase, Certainty::kPossible}, .guard = branch.consent, .entry = entry},
              heap_.precision.root_steps, [&] { run_skipped(branch); });
    if (!limit.empty()) report(limit, phase, entry);
  }
}

void Runner::run_root(Agenda::Root root) {
  Function& function = *root.function;
  const Phase phase = root.trigger.phase;
  if (root.entry.note.empty())
    root.entry = {site_of(function),
                  (root.trigger.by_command ? "a subcommand runs " : "a caller uses ") + name_of(function)};
  const Restore process(world_.process, root.process);
  const auto steps = phase == Phase::kInstall ? std::nullopt : std::optional(heap_.precision.root_steps);
  const uint64_t effects = world_.recorder.effects();
  const size_t known_facts = world_.recorder.facts.facts.size();
  world_.recorder.take_demands();
  world_.machine.driver.take_result();
  world_.machine.foreign_fields.take_used();
  control_.take_tested();
  const Heap::Watch watch(heap_);
  std::string_view limit;
  const auto drive = [&] { world_.machine.driver.drive_function(function, site_of(function), root.receiver); };
  for (uint64_t refinements = 0; limit.empty(); ++refinements) {
    limit = start(root, steps, drive);
    if (!limit.empty() || !summaries_.insist_on(world_.recorder.take_demands())) break;
    if (refinements >= heap_.precision.refinements) limit = "refinements";
  }
  if (limit.empty() && (has_loose_end_ || summaries_.may_have_lost_guard()) && steps) {
    const auto closely = control_.read_closely();
    limit = start(root, steps, drive);
  }
  // Copied, since looking into a value reads it too.
  const std::vector<Heap::Change> reads(watch.reads().begin(), watch.reads().end());
  const std::vector<Heap::Change> stores(watch.stores().begin(), watch.stores().end());
  if (world_.recorder.effects() != effects) {
    control_.note_tested(Value::unknown(heap_.deep_taint(world_.machine.driver.take_result())));
    for (const Heap::Change& store : stores) control_.note_tested(store.value);
    world_.recorder.note_used_answers(known_facts, control_.take_tested());
  }
  if (limit == "steps" && phase != Phase::kInstall) shared_.note_cut_short(function);
  if (!summaries_.is_in_variant()) shared_.note_run(function, reads, stores, world_.recorder.effects() != effects);
  // An escaped function is only guessed to run on import, so its limit is reported at `call`, which stops no package.
  if (!limit.empty()) report(limit, phase == Phase::kInstall ? phase : std::max(phase, Phase::kCall), root.entry);
}

void Runner::run_escaped(Phase phase) {
  for (uint64_t round = 0;; ++round) {
    for (std::vector<Agenda::Root> roots; !(roots = agenda_.take_escaped(phase)).empty();) {
      for (const Agenda::Root& root : roots) run_root(root);
    }
    // Past these rounds, what is stale waits for the rounds of the callers.
    if (round == heap_.precision.settling_rounds) return;
    const std::vector<Function*> stale = shared_.take_stale();
    if (stale.empty()) return;
    FlatSet<const Function*> repeated;
    for (Function* function : stale) {
      if (repeated.insert(function).second) run_root(agenda_.root_of(*function));
    }
  }
}

void Runner::note_public(Symbol name, const Value& value) {
  if (Function* function = value.as<Function>(); function != nullptr && !is_test(*function))
    agenda_.add(*function, Phase::kCall);
  if (name != nullptr) slice_.note_member(name, value);
}

void Runner::enlist_defined(Phase phase) {
  for (Function* function : std::exchange(defined_, {})) {
    // A callback or a module's wrapper that has run where it stands has no other caller.
    // Nor has a function of an install script.
    const bool is_private = function->code->name == nullptr ||
                            (function->module->phase == Phase::kInstall && function->module->scope == nullptr &&
                             function->module->runs_as_program > 0 && function->module->family != Family::kShell);
    const bool has_run_in_place = is_private && summaries_.calls_of(*function).count > 0;
    if (!has_run_in_place) agenda_.add(*function, phase);
  }
}

void Runner::run_tiers(Phase phase) {
  const Precision& precision = heap_.precision;
  const auto worst_tier = [&] {
    if (thorough_) return Tier::kInert;
    if (phase == Phase::kUnreached || spent_[1] >= precision.distant_steps) return Tier::kNear;
    return spent_[2] >= precision.computed_name_steps ? Tier::kDistant : Tier::kComputedName;
  };
  while (steps_left_[1] > 0 && spent_unreached_ <= precision.unreached_steps) {
    run_skipped_branches(phase);
    enlist_defined(phase);
    const std::optional<Agenda::Root> root = agenda_.take(worst_tier());
    if (!root) return;
    // Parsing a byte costs about as much as a step.
    const uint64_t began_at = heap_.steps() + summaries_.parsed_bytes();
    run_root(*root);
    const uint64_t spent = heap_.steps() + summaries_.parsed_bytes() - began_at;
    spent_[static_cast<size_t>(root->tier)] += spent;
    if (phase == Phase::kUnreached && !thorough_) spent_unreached_ += spent;
  }
}

void Runner::run_variants() {
  const auto [variants, is_complete] = find_variants(world_.machine, slice_);
  const auto report_left = [&](const Function& function, std::string_view count) {
    report("variants", Phase::kCall, {site_of(function), "a caller uses " + name_of(function)}, count);
  };
  if (!is_complete && !heap_.all<Function>().empty()) report_left(heap_.all<Function>().back(), {});
  const auto spent = [&] { return heap_.steps() + summaries_.parsed_bytes(); };
  const uint64_t allowed = thorough_ ? UINT64_MAX : spent() + heap_.precision.variant_steps;
  for (size_t i = 0; i < variants.size(); ++i) {
    Function& function = *variants[i].function;
    if (spent() >= allowed || steps_left_[1] == 0) return report_left(function, std::to_string(variants.size() - i));
    if (is_test(function)) continue;
    const auto afresh = summaries_.in_variant(i + 1);
    run_root({.function = &function,
              .trigger = {Phase::kCall},
              .route = control_.mark(label::kVariant, {}),
              .receiver = variants[i].receiver});
  }
}

void Runner::run_the_rest(Phase phase) {
  if (!thorough_) summaries_.use_slice();
  if (phase == Phase::kUnreached) defined_.insert(defined_.end(), tests_.begin(), tests_.end());
  run_tiers(phase);
  std::vector<Function*> stale = shared_.take_stale();
  for (uint64_t round = 0; !stale.empty() && round < heap_.precision.settling_rounds; ++round) {
    for (Function* function : stale) agenda_.repeat(*function);
    run_tiers(phase);
    stale = shared_.take_stale();
  }
  if (!stale.empty()) report("shared-state", phase, {site_of(*stale[0]), "a caller uses " + name_of(*stale[0])});
  if (phase == Phase::kCall) run_variants();
  for (const Tier tier : {Tier::kNear, Tier::kDistant, Tier::kComputedName}) {
    const Agenda::Root* first = agenda_.first_waiting(tier);
    if (first == nullptr || (phase == Phase::kUnreached && tier != Tier::kNear)) continue;
    report(phase == Phase::kUnreached ? "unreached-functions"
           : tier == Tier::kNear      ? "steps"
           : tier == Tier::kDistant   ? "distant-functions"
                                      : "computed-names",
           phase, {site_of(*first->function), "a caller uses " + name_of(*first->function)},
           std::to_string(agenda_.count_waiting(tier)));
  }
  agenda_.drop_waiting();
  report_gaps(std::exchange(gaps_phase_, phase));
}

bool Runner::serves_only_commands(Function& function, const FlatSet<const Object*>& exported, int depth) {
  constexpr int kLongestChain = 6;
  const Summaries::Calls& calls = summaries_.calls_of(function);
  if (exported.contains(&function) || depth > kLongestChain) return false;
  bool is_called = calls.by_command;
  for (Function* root : calls.roots) {
    if (root == &function) continue;
    if (root == nullptr || !serves_only_commands(*root, exported, depth + 1)) return false;
    is_called = true;
  }
  return is_called && std::ranges::all_of(slice_.referrers_of(function),
                                          [&](const Function* other) { return summaries_.calls_of(*other).count > 0; });
}

}  // namespace pkgward
