#include "tools/base/timestamp.h"

#include <fmt/chrono.h>

#include <ctime>

namespace pkgward {

std::string utc_timestamp() { return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))); }

}  // namespace pkgward
