#pragma once

#include <string_view>

#include "tools/detonate/effect.h"

namespace pkgward {

// Whether a run can show a behaviour of this kind.
bool is_observable(std::string_view kind);
// Whether a predicted behaviour with this kind and subject matches the effect. {?} matches any text.
bool foretells(std::string_view kind, std::string_view subject, const Effect& effect);
// Whether nothing of the subject is known.
bool is_vague(std::string_view subject);

}  // namespace pkgward
