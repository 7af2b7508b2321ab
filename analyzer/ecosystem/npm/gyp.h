#pragma once

#include "analyzer/ecosystem/draft.h"

namespace pkgward {

// Enters the commands that node-gyp would run for the binding.gyp of `folder`, if it has one.
void read_binding_gyp(Draft& draft, std::string_view folder);

}  // namespace pkgward
