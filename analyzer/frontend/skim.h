#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "analyzer/support/terms.h"

namespace pkgward {

// Where each comment begins and ends, in order, found without parsing. Empty when that cannot be done for certain.
// Python's docstrings count too, unless the file mentions `__doc__`. `with_texts` adds the insides of long strings.
std::vector<std::pair<uint32_t, uint32_t>> comment_ranges(Language language, std::string_view source,
                                                          bool with_texts = false);

}  // namespace pkgward
