#pragma once

#include "analyzer/ecosystem/draft.h"

namespace pkgward {

// Enters the commands that node-gyp would run for the binding.gyp of `folder`, if it has one.
// An install script takes the place of npm's own build, and mostly starts node-gyp only where it finds no binary.
void read_binding_gyp(Draft& draft, std::string_view folder, bool has_script);

}  // namespace pkgward
