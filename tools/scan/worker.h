#pragma once

#include <variant>

#include "analyzer/archive/reader.h"
#include "analyzer/pipeline/analyzer.h"
#include "tools/scan/channel.h"
#include "tools/scan/scanner.h"

namespace pkgward {

// Both ends of the protocol between the scanner and a worker process.

struct OpenArchive {
  uint64_t size = 0;
  ReadHints hints;
  Descriptor descriptor;
};

// A worker cannot open files, so a folder is read for it.
using WorkerInput = std::variant<OpenArchive, Package>;

struct WorkerAnswer {
  PackageReport report;
  std::string missing_protection;  // the kernel features that the worker had to do without
  bool spent = false;              // the worker exits after this answer
  bool was_unprepared = false;     // it needed prepare_for_confinement, so another worker must scan again
  std::string declarations;        // as declarations_to_line gives them; empty after an error
};

// The first message to a new worker. With `prepares`, it calls prepare_for_confinement before it confines itself.
void greet_worker(Channel& worker, bool prepares);

// Throws ChannelClosed if the worker dies.
WorkerAnswer ask_worker(Channel& worker, const WorkerInput& input, const ScanJob& job);

// Confines this process, then answers until the channel closes.
void run_worker(Channel& channel, const Analyzer& analyzer);

}  // namespace pkgward
