#include "tools/scan/worker.h"

#include <malloc.h>
#include <pthread.h>

#include "analyzer/archive/read_budget.h"
#include "analyzer/ecosystem/resolver.h"
#include "analyzer/report/json.h"
#include "analyzer/support/symbol.h"
#include "analyzer/support/text.h"
#include "tools/scan/confinement.h"
#include "tools/scan/declarations.h"
#include "tools/scan/file_list.h"
#include "tools/scan/read.h"

namespace pkgward {
namespace {

// The evaluator recurses. Only the pages that it touches cost memory.
constexpr size_t kWorkerStackBytes = 256 * kMiB;
constexpr uint64_t kLongestAnswer = 256 * kMiB;

void put_package(Channel& channel, const Package& package) {
  channel.put(package.sha256);
  channel.put(package.observations.size());
  for (const Observation& seen : package.observations) {
    for (const std::string& text : {seen.kind, seen.where.file, seen.subject, seen.detail}) channel.put(text);
  }
  channel.put(static_cast<uint64_t>(package.form));
  channel.put(static_cast<uint64_t>(package.ecosystem));
  channel.put(package.files.size());
  for (const File& file : package.files) {
    channel.put(file.path);
    channel.put(file.content);
    channel.put(file.size);
  }
}

// Braced lists are evaluated from left to right.
Package take_package(Channel& channel) {
  Package package{.sha256 = channel.take_text()};
  for (uint64_t left = channel.take_number(); left > 0; --left) {
    package.observations.push_back(
        {channel.take_text(), {channel.take_text()}, channel.take_text(), channel.take_text()});
  }
  package.form = static_cast<PackageForm>(channel.take_number());
  package.ecosystem = static_cast<Ecosystem>(channel.take_number());
  for (uint64_t left = channel.take_number(); left > 0; --left) {
    package.files.push_back({channel.take_text(), channel.take_text(), channel.take_number()});
  }
  return package;
}

void put_input(Channel& channel, const WorkerInput& input) {
  channel.put(input.index());
  if (const auto* archive = std::get_if<OpenArchive>(&input)) {
    channel.put(archive->size);
    channel.put(archive->hints.name);
    channel.put(archive->hints.ecosystem ? name_of(*archive->hints.ecosystem) : "");
    channel.put(archive->hints.subfolder);
    channel.put_descriptor(archive->descriptor);
    return;
  }
  const auto& package = std::get<Package>(input);
  put_package(channel, package);
  channel.put(package.other_readings.size());
  for (const Package& reading : package.other_readings) put_package(channel, reading);
}

WorkerInput take_input(Channel& channel) {
  if (channel.take_number() == 0) {
    return OpenArchive{channel.take_number(),
                       {channel.take_text(), parse_term<Ecosystem>(channel.take_text()), channel.take_text()},
                       channel.take_descriptor()};
  }
  Package package = take_package(channel);
  for (uint64_t left = channel.take_number(); left > 0; --left) package.other_readings.push_back(take_package(channel));
  return package;
}

void put_surroundings(Channel& channel, const Surroundings& surroundings) {
  // A new field stops this from compiling until it is sent too.
  const auto& [registry_manifest, sibling_names, from_checkout] = surroundings;
  channel.put(registry_manifest);
  channel.put(join(sibling_names, std::string_view("\0", 1)));
  channel.put(from_checkout ? 1 : 0);
}

Surroundings take_surroundings(Channel& channel) {
  Surroundings surroundings{.registry_manifest = channel.take_text()};
  const std::string siblings = channel.take_text();
  for (const std::string_view name : split(siblings, '\0')) {
    if (!name.empty()) surroundings.sibling_names.emplace_back(name);
  }
  surroundings.from_checkout = channel.take_number() != 0;
  return surroundings;
}

void put_linked(Channel& channel, const std::vector<LinkedArchive>& linked) {
  channel.put(linked.size());
  for (const LinkedArchive& archive : linked) {
    channel.put(archive.folder);
    channel.put(archive.sha256);
    const Descriptor opened = open_job({.path = archive.path});
    channel.put_descriptor(opened);
    channel.put(ByteSource(opened.get()).size());
  }
}

struct OpenDependency {
  std::string folder;
  std::string sha256;
  Descriptor descriptor;
  uint64_t size = 0;
};

std::vector<OpenDependency> take_linked(Channel& channel) {
  std::vector<OpenDependency> linked;
  for (uint64_t left = channel.take_number(); left > 0; --left) {
    linked.push_back({channel.take_text(), channel.take_text(), channel.take_descriptor(), channel.take_number()});
  }
  return linked;
}

std::vector<LinkedPackage> read_linked(const std::vector<OpenDependency>& linked, Ecosystem ecosystem,
                                       const Limits& limits) {
  std::vector<LinkedPackage> packages;
  for (const OpenDependency& one : linked) {
    Package package = read_package(ByteSource(one.descriptor.get(), one.size), {.ecosystem = ecosystem}, limits);
    if (package.sha256 != one.sha256) throw Error("a dependency changed while it was scanned");
    packages.push_back({one.folder, std::move(package)});
  }
  return packages;
}

void keep_only(const TextSet& paths, Package& package) {
  package.other_readings.clear();
  std::erase_if(package.files, [&](const File& file) {
    return !paths.contains(file.path) && (file.path == "package.json" || language_of(file));
  });
}

PackageReport analyze_next(Channel& channel, const Analyzer& analyzer, std::string& declarations) {
  const Surroundings surroundings = take_surroundings(channel);
  WorkerInput input = take_input(channel);
  const auto task = static_cast<ScanTask>(channel.take_number());
  const std::vector<OpenDependency> linked = take_linked(channel);
  TextSet only_files;
  for (uint64_t left = channel.take_number(); left > 0; --left) only_files.insert(channel.take_text());
  try {
    if (const auto* archive = std::get_if<OpenArchive>(&input)) {
      input =
          read_package(ByteSource(archive->descriptor.get(), archive->size), archive->hints, analyzer.options().limits);
    }
    auto& package = std::get<Package>(input);
    if (!only_files.empty()) keep_only(only_files, package);
    declarations = declarations_to_line(declarations_of(package, surroundings.from_checkout));
    if (task == ScanTask::kAnalyze) return analyzer.analyze(package, surroundings);
    if (task == ScanTask::kListFiles) return {.sha256 = package.sha256, .files = list_files(package)};
    if (task == ScanTask::kListGuards)
      return {.sha256 = package.sha256, .guarded = analyzer.guarded_effects(package, surroundings)};
    return analyzer.follow(package, surroundings, read_linked(linked, package.ecosystem, analyzer.options().limits),
                           task == ScanTask::kFollowImports);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& failure) {
    return error_report("", failure.what());
  }
}

void answer_requests(Channel& channel, const Analyzer& analyzer, const std::string& missing_protection,
                     bool is_prepared) {
  for (bool spent = false; !spent; channel.flush()) {
    std::string line;
    std::string declarations;
    try {
      line = report_to_line(analyze_next(channel, analyzer, declarations));
    } catch (const std::bad_alloc&) {
      // C libraries do not clean up after a failed allocation.
      spent = true;
      const LimitError failure(analyzer.options().limits, &Limits::memory_bytes, "of memory");
      line = report_to_line(error_report("", failure.what()));
    }
    channel.put(line);
    channel.put(missing_protection);
    const bool was_unprepared = !is_prepared && lacked_preparation();
    spent = spent || was_unprepared;
    channel.put(spent ? 1 : 0);
    channel.put(was_unprepared ? 1 : 0);
    channel.put(declarations);
  }
}

void run_on_large_stack(std::function<void()> body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kWorkerStackBytes);
  // A guard wider than any stack frame, so that an overflow cannot skip it.
  pthread_attr_setguardsize(&attributes, kMiB);
  const auto start = [](void* function) -> void* {
    try {
      (*static_cast<std::function<void()>*>(function))();
    } catch (const ChannelClosed&) {
      return nullptr;
    }
    return nullptr;
  };
  pthread_t thread{};
  const int failure = pthread_create(&thread, &attributes, start, &body);
  pthread_attr_destroy(&attributes);
  if (failure != 0) throw Error("cannot start a thread");
  pthread_join(thread, nullptr);
}

}  // namespace

void greet_worker(Channel& worker, bool prepares) { worker.put(prepares ? 1 : 0); }

WorkerAnswer ask_worker(Channel& worker, const WorkerInput& input, const ScanJob& job) {
  put_surroundings(worker, job.surroundings);
  put_input(worker, input);
  worker.put(static_cast<uint64_t>(job.task));
  put_linked(worker, job.linked);
  worker.put(job.only_files.size());
  for (const std::string& path : job.only_files) worker.put(path);
  worker.flush();
  const std::string line = worker.take_text(kLongestAnswer);
  std::string missing_protection = worker.take_text(kHeadBytes);
  const bool spent = worker.take_number() != 0;
  return {report_from_line(line), std::move(missing_protection), spent, worker.take_number() != 0,
          worker.take_text(kLongestAnswer)};
}

void run_worker(Channel& channel, const Analyzer& analyzer) {
  // Keep freed memory for the next package, so that the kernel need not map and zero it again.
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 32 * kMiB);
  mallopt(M_TRIM_THRESHOLD, 64 * kMiB);
  limit_memory(analyzer.options().limits.memory_bytes + kWorkerStackBytes);
  const bool prepares = channel.take_number() != 0;
  if (prepares) prepare_for_confinement();
  std::vector<std::string_view> missing;
  if (!restrict_with_landlock()) missing.emplace_back("Landlock");
  run_on_large_stack([&] {
    if (!restrict_with_seccomp()) missing.emplace_back("seccomp");
    answer_requests(channel, analyzer, join(missing, " and "), prepares);
  });
}

}  // namespace pkgward
