#pragma once

#include "tools/cli/command.h"

namespace pkgward {

// Each is defined in <name>_command.cpp.
void add_scan_command(Command& root);

}  // namespace pkgward
