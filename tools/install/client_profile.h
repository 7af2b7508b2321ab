#pragma once

#include "tools/install/command_line.h"
#include "tools/install/front.h"
#include "tools/install/staging.h"

namespace pkgward {

// Sets a Node package manager up for its sandbox. It starts no lifecycle script, whatever a package's settings say.
void restrain_client(Profile& profile, const Staging& staging);
// Turns off npm's own limits on git and URL sources, which the gate judges instead. Returns flags to pass to npm.
Words leave_sources_to_gate(Profile& profile, const Front& front);

}  // namespace pkgward
