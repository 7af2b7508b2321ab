#pragma once

#include <string>

namespace pkgward {

// Now, in ISO 8601.
std::string utc_timestamp();

}  // namespace pkgward
