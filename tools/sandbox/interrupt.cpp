#include "tools/sandbox/interrupt.h"

#include <atomic>
#include <csignal>

#include "analyzer/support/error.h"

namespace pkgward {
namespace {

std::atomic<bool> interrupt_seen = false;

}  // namespace

void defer_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int) { interrupt_seen = true; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) sigaction(signal, &action, nullptr);
}

bool interrupted() { return interrupt_seen; }

void stop_if_interrupted() {
  if (interrupted()) throw Error("interrupted");
}

}  // namespace pkgward
