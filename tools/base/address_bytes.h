#pragma once

#include <array>
#include <cstdint>

namespace pkgward {

// IPv4 is held as ::ffff:a.b.c.d.
using AddressBytes = std::array<uint8_t, 16>;

// Whether the first `bits`, of 128, are the same.
inline bool shares_prefix(const AddressBytes& a, const AddressBytes& b, unsigned bits) {
  for (unsigned bit = 0; bit < bits; ++bit) {
    if (((a[bit / 8] ^ b[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

}  // namespace pkgward
