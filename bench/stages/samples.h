#pragma once

// Generated inputs, so that the stage benchmarks need no download and scale at will.

#include <string>

#include "tools/cases/txtar.h"

namespace pkgward {

// Ordinary code. Every tenth function starts a process, so that it cannot all be skipped.
std::string sample_source(Language language, int first, int functions);
// A package of such files, all loaded by its entry point.
Txtar sample_package(Language language, int files);
// An install hook whose chain lies behind a guard and a decoder loop over `padding` more bytes.
Txtar sample_disguised_package(int padding);

}  // namespace pkgward
