#include "tools/lockfile/hash.h"

#include <algorithm>
#include <array>

#include "analyzer/support/digest.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

struct HashAlgorithm {
  std::string_view name;
  size_t hex_digits;
};
constexpr auto kHashAlgorithms = std::to_array<HashAlgorithm>(
    {{"md5", 32}, {"sha1", 40}, {"sha224", 56}, {"sha256", 64}, {"sha384", 96}, {"sha512", 128}});

}  // namespace

bool is_known_algorithm(std::string_view algorithm) {
  return std::ranges::count(kHashAlgorithms, algorithm, &HashAlgorithm::name) != 0;
}

Hash make_hash(std::string_view algorithm, std::string_view hex) {
  Hash hash{lowercase(algorithm), lowercase(hex)};
  const auto* known = std::ranges::find(kHashAlgorithms, hash.algorithm, &HashAlgorithm::name);
  if (known == kHashAlgorithms.end()) throw Error("unknown hash algorithm '{}'", shortened(algorithm, 20));
  if (hash.hex.size() != known->hex_digits || hash.hex.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw Error("'{}' is not a {} hash", shortened(hex, 140), hash.algorithm);
  }
  return hash;
}

Hash parse_hash(std::string_view text) {
  const size_t mark = text.find_first_of(":=");
  if (mark == std::string_view::npos) throw Error("'{}' is not a hash such as sha256:HEX", shortened(text, 140));
  return make_hash(text.substr(0, mark), text.substr(mark + 1));
}

std::vector<Hash> parse_integrity(std::string_view text) {
  std::vector<Hash> hashes;
  for (std::string_view item : split(text, ' ')) {
    item = trim(item.substr(0, item.find('?')));
    if (item.empty()) continue;
    const size_t dash = std::min(item.find('-'), item.size());
    hashes.push_back(
        make_hash(item.substr(0, dash), to_hex(from_base64(item.substr(std::min(dash + 1, item.size()))))));
  }
  return hashes;
}

std::vector<Hash> strongest(std::vector<Hash> hashes) {
  size_t longest = 0;
  for (const Hash& hash : hashes) longest = std::max(longest, hash.hex.size());
  std::erase_if(hashes, [&](const Hash& hash) { return hash.hex.size() < longest; });
  return hashes;
}

}  // namespace pkgward
