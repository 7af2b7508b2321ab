#pragma once

#include "tools/install/command_line.h"
#include "tools/install/front.h"
#include "tools/install/staging.h"

namespace pkgward {

// Sets a Node package manager up for its sandbox. It starts no lifecycle script, whatever a package's settings say.
void restrain_client(Profile& profile, const Staging& staging);
// Leaves it to the gate which sources npm may use. Gives the flags that npm needs beside that.
Words leave_sources_to_gate(Profile& profile, const Front& front);

}  // namespace pkgward
