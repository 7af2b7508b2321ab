#pragma once

#include <string>

#include "analyzer/report/terminal.h"
#include "tools/detonate/detonation.h"

namespace pkgward {

// schemas/detonation.schema.json describes it.
std::string detonation_json(const Detonation& detonation);
std::string detonation_text(const Detonation& detonation, const Palette& paint);
// One file with no script.
std::string detonation_page(const Detonation& detonation);

}  // namespace pkgward
