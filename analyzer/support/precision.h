#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace pkgward {

// Every cap on the evaluator's effort. Passing one either widens, which keeps all labels and functions and lowers
// certainty at most, or is reported as a coverage fact. No cap depends on the size of the package.
struct Precision {
  // Values
  uint64_t choices = 8;            // the rest become one unknown value that keeps their labels and functions
  uint64_t joined_items = 24;      // the same, when a container is read under an unknown key
  uint64_t open_list_items = 256;  // later items lose their order
  uint64_t marks_of_label = 6;     // later ones become one mark, which keeps only the start that they share
  uint64_t variable_marks = 24;    // the same for variables, since one setting is looked up under several names
  uint64_t built_items = 1 << 20;  // a longer range, buffer or repetition is unknown
  uint64_t listed_files = 200;     // later files of a folder lose their order

  // Loops. Past each of these, widened rounds stand for the rest.
  uint64_t loop_rounds = 256;
  uint64_t loop_steps = 30'000;
  uint64_t loop_exits = 24;
  uint64_t list_steps = 400'000;
  uint64_t idle_steps = 8000;    // of rounds that bring no new fact, in code that has a budget; a list gets more
  uint64_t widened_rounds = 12;  // then all that the loop stores gets all the labels that it stores

  // Calls
  uint64_t stack_depth = 1500;          // a deeper call runs later, from an empty stack
  uint64_t recursion = 12;              // under unknown conditions; deeper calls are summarised
  uint64_t recursion_steps = 10'000;    // the same
  uint64_t computed_recursion = 100;    // the same, under known conditions
  uint64_t summary_steps = 600;         // a function that has cost more is followed only with new arguments
  uint64_t called_summary_steps = 200;  // the same, in code that waits to be called
  uint64_t contexts = 32;               // then new texts are summarised too, unless the function has effects
  uint64_t replays = 16;                // of a function with effects on the same arguments; then summarised
  uint64_t watched_reads = 64;          // a summarised function that reads more is not run again when those change
  uint64_t captured_variables = 16;     // closures that differ only in later ones count as one
  uint64_t table_steps = 1000;          // to search a table that is called under an unknown key; the rest escapes
  uint64_t rerun_steps = 30'000;        // for one file's callbacks that were run too early; then they escape
  uint64_t guessing_steps = 3'000'000;  // of one import; then a guessed call with no data only escapes
  uint64_t process_depth = 24;          // reported
  uint64_t program_runs = 256;          // of one script; reported
  uint64_t fact_spellings = 256;        // of one place, in code that waits to be called; reported

  // Code that waits to be called
  uint64_t root_steps = 30'000;   // for one function; then only calls that name a sink are followed. Reported
  uint64_t file_steps = 300'000;  // the same, for one file
  uint64_t refinements = 6;       // of one function's run, by following the calls whose results reach a sink; reported
  uint64_t settling_rounds = 4;   // of running again the functions whose shared state has changed; reported
  uint64_t distant_steps = 1'000'000;     // for all functions that lie far from a sink or a source; reported
  uint64_t variant_steps = 300'000;       // for all instances, subclasses and closures that hold an address; reported
  uint64_t unreached_steps = 500'000;     // for all functions that no entry point leads to; reported
  uint64_t computed_name_steps = 60'000;  // for all functions that name no sink but compute a name; reported
};

struct Cap {
  uint64_t Precision::*value;
  std::string_view name;
};

// For tests, which shrink each in turn.
inline constexpr auto kCaps = std::to_array<Cap>({
    {&Precision::choices, "choices"},
    {&Precision::joined_items, "joined_items"},
    {&Precision::open_list_items, "open_list_items"},
    {&Precision::marks_of_label, "marks_of_label"},
    {&Precision::variable_marks, "variable_marks"},
    {&Precision::built_items, "built_items"},
    {&Precision::listed_files, "listed_files"},
    {&Precision::loop_rounds, "loop_rounds"},
    {&Precision::loop_steps, "loop_steps"},
    {&Precision::loop_exits, "loop_exits"},
    {&Precision::list_steps, "list_steps"},
    {&Precision::idle_steps, "idle_steps"},
    {&Precision::widened_rounds, "widened_rounds"},
    {&Precision::stack_depth, "stack_depth"},
    {&Precision::recursion, "recursion"},
    {&Precision::recursion_steps, "recursion_steps"},
    {&Precision::computed_recursion, "computed_recursion"},
    {&Precision::summary_steps, "summary_steps"},
    {&Precision::called_summary_steps, "called_summary_steps"},
    {&Precision::contexts, "contexts"},
    {&Precision::replays, "replays"},
    {&Precision::watched_reads, "watched_reads"},
    {&Precision::captured_variables, "captured_variables"},
    {&Precision::table_steps, "table_steps"},
    {&Precision::rerun_steps, "rerun_steps"},
    {&Precision::guessing_steps, "guessing_steps"},
    {&Precision::process_depth, "process_depth"},
    {&Precision::program_runs, "program_runs"},
    {&Precision::fact_spellings, "fact_spellings"},
    {&Precision::root_steps, "root_steps"},
    {&Precision::file_steps, "file_steps"},
    {&Precision::unreached_steps, "unreached_steps"},
    {&Precision::refinements, "refinements"},
    {&Precision::settling_rounds, "settling_rounds"},
    {&Precision::distant_steps, "distant_steps"},
    {&Precision::variant_steps, "variant_steps"},
    {&Precision::computed_name_steps, "computed_name_steps"},
});
static_assert(sizeof(Precision) == kCaps.size() * sizeof(uint64_t), "every cap is listed");

}  // namespace pkgward
