#pragma once

#include "analyzer/ecosystem/manifest.h"
#include "analyzer/interp/control.h"
#include "analyzer/support/function_ref.h"

namespace pkgward {

class World;

// What a running program sees of its process.
struct Process {
  Value folder;  // the working directory
  Value arguments;
  Value input;
  Value output = Heap::literal("");
  Scope* variables = nullptr;  // what was set in its environment, and behind that its parent's
  Module* main = nullptr;
  Scope* main_scope = nullptr;
  Object* main_holder = nullptr;              // what `require.main` is
  Value open_files;                           // what `exec` has opened for writing
  std::vector<std::pair<Value, Site>> traps;  // lines that run when it ends
  bool detached = false;
  bool is_command = false;  // the user typed its command line
};

// How a child is started.
struct Launch {
  Site site;
  Value input;
  Value environment;
  Value folder;
  bool detached = false;
};

// Commands and child processes. A program of the package is followed; others are known by their models.
class Processes {
 public:
  explicit Processes(World& world);

  // These give what the command prints.
  Value run_command(const std::vector<Value>& words, const Launch& launch);
  Value run_line(const Value& line, const Launch& launch, Language language = Language::kShell);
  Value run_script(const Value& path, Language language, std::span<const Value> arguments, const Launch& launch);
  Value run_code(const Value& code, Language language, std::span<const Value> arguments, const Launch& launch);
  // `is_command` when the user may have typed the command line.
  Value run_entry(const EntryPoint& entry, bool is_command);
  void print(const Value& text);

 private:
  [[nodiscard]] Restore<Taint> picked_by_probe(const Value& command);
  // An unknown command may be any line that it was derived from.
  void run_lost_lines(const Value& command, const Launch& launch);
  Value run_program(const Value& program, const std::vector<Value>& words, const Launch& launch);
  Value in_child(std::span<const Value> arguments, const Launch& launch, FunctionRef<void()> body);
  void run_main(Module& module, Site site);

  World& world_;
  bool is_trying_options_ = false;  // or each wrapper would double the commands
  Heap& heap_;
  uint32_t process_depth_ = 0;
  std::vector<std::pair<const Module*, std::string>> running_;  // each program, with its arguments
};

}  // namespace pkgward
