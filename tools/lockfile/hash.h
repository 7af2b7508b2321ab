#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pkgward {

struct Hash {
  std::string algorithm;  // "sha512", "sha384", "sha256", "sha224", "sha1" or "md5"
  std::string hex;        // lower case

  std::string text() const { return algorithm + ":" + hex; }
  bool operator==(const Hash&) const = default;
};

// These throw Error for an unknown algorithm or a digest of the wrong length.
Hash make_hash(std::string_view algorithm, std::string_view hex);
// "sha256:HEX" or "sha256=HEX".
Hash parse_hash(std::string_view text);
// Subresource Integrity: "sha512-BASE64", several apart by spaces.
std::vector<Hash> parse_integrity(std::string_view text);

bool is_known_algorithm(std::string_view algorithm);
// The hashes of the strongest algorithm. As in npm, weaker ones are ignored.
std::vector<Hash> strongest(std::vector<Hash> hashes);

}  // namespace pkgward
