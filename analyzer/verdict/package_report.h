#pragma once

// All that is known about one package. Every format renders this and nothing else, so a report from the store reads
// like a fresh one. Text in it comes from the package and is raw: escape it where it is shown.

#include <algorithm>
#include <string>
#include <vector>

#include "analyzer/support/terms.h"

namespace pkgward {

enum class StepRole : uint8_t { kEntry, kCall, kDecode, kGuard, kSource, kSink };
template <>
inline constexpr auto kTermNames<StepRole> =
    std::to_array<std::string_view>({"entry", "call", "decode", "guard", "source", "sink"});

struct TraceStep {
  StepRole role = StepRole::kSink;
  std::string file;  // for decoded code, the place where it was hidden
  uint32_t line = 1;
  uint32_t column = 1;
  // A phrase that continues "it ...": "reads ~/.npmrc", "checks the host name against 'sandbox'". An entry step has
  // its own subject: "postinstall runs node setup.js".
  std::string note;
  std::string label;            // of a guard or source: "probe.host", "credential.npm"
  std::string excerpt;          // the source line, or a window of a long one
  uint32_t excerpt_offset = 0;  // the byte of `excerpt` that the step points at
  uint32_t layer = 0;           // if not 0, the excerpt is from layers[layer - 1]
  uint32_t layer_line = 0;      // and from this line of it
};

struct Finding {
  std::string rule;
  std::string category;
  Severity severity = Severity::kInfo;
  Verdict verdict = Verdict::kAllow;  // the least that the package gets for it
  Phase phase = Phase::kInstall;
  std::string file;
  uint32_t line = 1;
  uint32_t column = 1;
  std::string message;
  std::vector<std::string> attack;
  std::vector<TraceStep> trace;  // entry point first, sink last
  std::string fingerprint;       // survives moved lines and new versions
  std::string waived;            // the waiver's reason, if policy waived it
  Certainty certainty = Certainty::kProven;
  bool notable = false;              // it passes by itself, but is unusual enough to count when it is new
  std::vector<std::string> aliases;  // other fingerprints that a waiver may know it by

  bool is_known_as(const std::string& print) const {
    return print == fingerprint || std::ranges::count(aliases, print) != 0;
  }
};

// What install-time code asks of its host. Unknown pieces of a path read {home}, {tmp}, {package}, {project} or {?}.
struct Needs {
  std::vector<std::string> network;  // host names
  std::vector<std::string> commands;
  std::vector<std::string> reads;
  std::vector<std::string> writes;
  std::vector<std::string> env;
};

struct Entry {
  std::string name;  // "postinstall", "main"
  Phase phase = Phase::kImport;
  std::string runs;        // a command line or a file
  bool secondary = false;  // a module that users import, but not by the package's bare name
};

// Something that the code does, whether or not a rule reports it. One for each kind, phase and subject.
struct Behaviour {
  std::string kind;  // a fact's kind: "network.send", "process.run", "file.read", "file.write", "env.read", ...
  Phase phase = Phase::kCall;
  std::string subject;               // the URL, command, path or name, with unknown pieces as in Needs
  std::vector<std::string> carries;  // labels of the data that goes into it
  std::vector<std::string> guards;   // labels of the checks that decide whether it happens
  std::string file;
  uint32_t line = 1;
  Certainty certainty = Certainty::kProven;
  std::vector<std::string> inputs;  // whose data goes into it besides the host's: "caller", "request"
  std::string excerpt;              // the source line, or a window of a long one
  bool dormant = false;             // it lies only in branches that known conditions keep shut
};

// One test of the machine. Whether the code wants a match or the opposite is not known.
struct Guard {
  std::string label;                  // "probe.host", "condition.variable"
  std::string detail;                 // the variable, path or command that it asks, if the label does not say
  std::vector<std::string> compared;  // the constants that the answer is compared with

  bool operator==(const Guard&) const = default;
};

// Something that code which runs by itself does only if all its guards let it.
struct GuardedEffect {
  std::string kind;
  std::string subject;
  std::vector<Guard> guards;

  bool operator==(const GuardedEffect&) const = default;
};

// Text that became code.
struct Layer {
  Language language = Language::kJavaScript;
  std::string file;  // where it was kept
  uint32_t line = 1;
  uint32_t parent = 0;                 // the layer that held it, numbered as in TraceStep
  std::vector<std::string> encodings;  // empty when it was plain
  std::string text;                    // cut at 64 KiB
};

// How a package came into the project.
struct Origin {
  std::string file;  // the lock file; empty for a package named directly
  uint32_t line = 0;
  std::vector<std::string> chain;       // the shortest way to it, a direct dependency first, without the package itself
  std::vector<std::string> dependents;  // all that depend on it directly, as "name@version"
  std::string replaces;                 // the version that the base lock file had
  std::vector<std::string> changes;     // what it does that the replaced version did not, as phrases
  bool routine = false;                 // none of the changes is worth a look
};

// The earlier release that a package was compared with. All is empty if nothing called for one.
struct Past {
  std::string version;    // empty if none was seen
  std::string published;  // YYYY-MM-DD, or empty
  std::string sha256;
  std::string note;  // what was compared, or why nothing was
};

struct ListedFile {
  std::string path;
  uint64_t size = 0;
  std::string sha256;   // empty if the file was too large to hold
  bool native = false;  // machine code or WebAssembly
};

struct PackageReport {
  std::string input;
  Ecosystem ecosystem = Ecosystem::kNpm;
  std::string name;
  std::string version;
  std::string sha256;
  Verdict verdict = Verdict::kError;
  int score = 0;
  bool complete = false;
  std::string error;
  std::vector<Finding> findings;  // gravest first
  Needs needs;
  std::vector<Entry> entries;
  std::vector<std::string> dependencies;         // "name requirement"
  std::vector<std::string> unused_dependencies;  // those of an npm package that none of its code names
  std::vector<Behaviour> behaviours;
  std::vector<Layer> layers;
  Origin origin;
  std::string approve;  // for a package that fails the gate, the shell command that would approve it
  std::string url;      // where the archive was fetched from, if it was; neither stored nor in the JSON
  // Code that runs by itself has one end of a chain, whose other end may lie in a dependency.
  bool open_chain = false;
  std::vector<std::string> followed;  // the dependencies that were analysed together with it
  Past past;
  std::vector<ListedFile> files;       // sorted by path; only where two versions are compared
  std::vector<GuardedEffect> guarded;  // only from Analyzer::guarded_effects
};

inline PackageReport error_report(std::string input, std::string cause) {
  return {.input = std::move(input), .error = std::move(cause)};
}

}  // namespace pkgward
