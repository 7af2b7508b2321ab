#pragma once

namespace pkgward {

// From here on SIGINT, SIGTERM, SIGHUP and SIGPIPE only set a flag, so that the stack can unwind and clean up.
void defer_interrupts();
bool interrupted();
// Throws Error once the flag is set.
void stop_if_interrupted();

}  // namespace pkgward
