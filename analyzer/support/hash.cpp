#include "analyzer/support/hash.h"

#include <sys/auxv.h>

#include <bit>

namespace pkgward {

// The kernel gives every program these bytes, so a confined worker needs no system call for them.
const std::array<uint64_t, 2> kHashKeys = [] {
  std::array<uint64_t, 2> keys{};
  std::memcpy(keys.data(), std::bit_cast<const void*>(getauxval(AT_RANDOM)), sizeof(keys));
  return keys;
}();

}  // namespace pkgward
