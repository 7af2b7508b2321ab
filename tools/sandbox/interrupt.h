#pragma once

namespace pkgward {

// From here on Ctrl-C, SIGTERM and SIGHUP only set a mark, so that the stack can unwind and clean up.
void defer_interrupts();
bool interrupted();
// Throws Error once the mark is set.
void stop_if_interrupted();

}  // namespace pkgward
