#include "analyzer/support/hash.h"

#include <gtest/gtest.h>

#include <set>
#include <string>

namespace pkgward {
namespace {

TEST(KeyedHash, EveryByteAndTheLengthCount) {
  std::set<uint64_t> seen;
  for (size_t size = 0; size < 70; ++size) {
    const std::string text(size, '\0');
    EXPECT_TRUE(seen.insert(keyed_hash(text)).second) << size;
    EXPECT_EQ(keyed_hash(text), keyed_hash(std::string(size, '\0')));
    for (size_t at = 0; at < size; ++at) {
      EXPECT_TRUE(seen.insert(keyed_hash(std::string(text).replace(at, 1, "a"))).second) << size << " " << at;
    }
  }
}

}  // namespace
}  // namespace pkgward
