#include "tools/scan/scanner.h"

#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstring>

#include "analyzer/archive/read_budget.h"
#include "analyzer/support/text.h"
#include "tools/scan/folder.h"
#include "tools/scan/read.h"
#include "tools/scan/spawner.h"
#include "tools/scan/worker.h"

namespace pkgward {
namespace {

using Seconds = std::chrono::duration<double>;

Seconds processor_time_of(pid_t process) {
  clockid_t clock = 0;
  timespec used{};
  if (clock_getcpuclockid(process, &clock) == 0) clock_gettime(clock, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

// Enforced by the parent, so that a worker cannot lift it. It counts CPU time, which is independent of load.
std::function<void()> time_limit_for(pid_t worker, const Limits& limits) {
  // The wall-clock limit as a multiple of the CPU limit, for a worker that hangs without computing.
  static constexpr int kPatience = 20;
  return [worker, &limits, used = processor_time_of(worker), start = std::chrono::steady_clock::now()] {
    const Seconds allowed(limits.seconds);
    if (processor_time_of(worker) - used > allowed || std::chrono::steady_clock::now() - start > kPatience * allowed) {
      throw LimitError(limits, &Limits::seconds, "seconds");
    }
  };
}

std::string cause_of_death(std::optional<int> status) {
  if (!status || !WIFSIGNALED(*status)) return "the worker process ended without a report";
  const int number = WTERMSIG(*status);
  const char* name = sigabbrev_np(number);
  // When memory runs out, a parser aborts or the OOM killer sends SIGKILL.
  const bool memory = number == SIGABRT || number == SIGKILL;
  return fmt::format("the worker process was ended by SIG{}{}", name != nullptr ? name : std::to_string(number),
                     memory ? fmt::format("; it may have run out of memory ({})", flag_of(&Limits::memory_bytes)) : "");
}

WorkerInput input_of(const ScanJob& job, const Limits& limits) {
  Descriptor opened = open_job(job);
  if (is_folder(opened)) return read_folder(job, limits);
  const uint64_t size = ByteSource(opened.get()).size();
  return OpenArchive{size, hints_of(job), std::move(opened)};
}

}  // namespace

struct Scanner::State {
  State(const Analyzer& given, unsigned most)
      : analyzer(given), jobs(most), spawner([&given](Channel& channel) { run_worker(channel, given); }) {}

  // Workers start only when all others are busy.
  Spawner::Child borrow_worker() {
    std::unique_lock lock(mutex);
    while (true) {
      returned.wait(lock, [&] { return !idle.empty() || busy < jobs; });
      if (idle.empty() && !add_worker()) {
        returned.wait(lock);
        continue;
      }
      Spawner::Child worker = std::move(idle.back());
      idle.pop_back();
      if (!worker.channel.hung_up()) {
        ++busy;
        return worker;
      }
      spawner.end(worker.id);
    }
  }

  // When no further process can be started, those that run do all the work.
  bool add_worker() {
    try {
      idle.push_back(spawner.spawn());
      greet_worker(idle.back().channel, prepares_workers);
      return true;
    } catch (const Error& failure) {
      if (busy == 0) throw WorkerLost("{}", failure.what());
      return false;
    }
  }

  void return_worker(std::optional<Spawner::Child> worker) {
    const std::lock_guard lock(mutex);
    --busy;
    if (worker) idle.push_back(std::move(*worker));
    returned.notify_all();
  }

  std::optional<int> discard_worker(const Spawner::Child& worker) {
    const std::optional<int> status = spawner.end(worker.id);
    return_worker(std::nullopt);
    return status;
  }

  PackageReport analyze(const WorkerInput& input, const ScanJob& job, Declarations* declared, unsigned retries = 0) {
    Spawner::Child worker = borrow_worker();
    WorkerAnswer answer;
    try {
      worker.channel.while_waiting(time_limit_for(worker.id, analyzer.options().limits));
      answer = ask_worker(worker.channel, input, job);
    } catch (const ChannelClosed&) {
      const std::optional<int> status = discard_worker(worker);
      const bool crashed = status && WIFSIGNALED(*status) && WTERMSIG(*status) != SIGKILL;
      if (crashed) throw Error("{}", cause_of_death(status));
      throw WorkerLost("{}", cause_of_death(status));
    } catch (...) {
      discard_worker(worker);
      throw;
    }
    if (answer.was_unprepared) prepares_workers = true;
    if (answer.spent) {
      discard_worker(worker);
    } else {
      return_worker(std::move(worker));
    }
    if (answer.was_unprepared && retries < jobs) return analyze(input, job, declared, retries + 1);
    if (!answer.missing_protection.empty()) {
      std::call_once(warned, [&] {
        fmt::print(stderr, "pkgward: this kernel does not offer {}; packages are analysed with less containment\n",
                   printable(answer.missing_protection));
      });
    }
    if (declared != nullptr && answer.report.error.empty()) *declared = declarations_from_line(answer.declarations);
    return std::move(answer.report);
  }

  const Analyzer& analyzer;
  const unsigned jobs;
  Spawner spawner;
  std::mutex mutex;
  std::condition_variable returned;
  std::vector<Spawner::Child> idle;
  unsigned busy = 0;
  std::atomic<bool> prepares_workers = false;
  std::once_flag warned;
};

Scanner::Scanner(const Analyzer& analyzer, unsigned jobs)
    : state_(std::make_unique<State>(analyzer, std::max(jobs, 1U))) {}

Scanner::~Scanner() = default;

PackageReport Scanner::scan(const ScanJob& job, Declarations* declared) {
  try {
    return scan_unless_lost(job, declared);
  } catch (const WorkerLost& failure) {
    return error_report(job.input, failure.what());
  }
}

PackageReport Scanner::scan_unless_lost(const ScanJob& job, Declarations* declared) {
  try {
    PackageReport report = state_->analyze(input_of(job, analyzer().options().limits), job, declared);
    report.input = job.input;
    return report;
  } catch (const WorkerLost&) {
    throw;
  } catch (const std::exception& failure) {
    return error_report(job.input, failure.what());
  }
}

const Analyzer& Scanner::analyzer() const { return state_->analyzer; }

unsigned Scanner::jobs() const { return state_->jobs; }

}  // namespace pkgward
