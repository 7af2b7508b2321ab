#pragma once

#include <set>
#include <string>
#include <string_view>

#include "analyzer/support/symbol.h"

namespace pkgward {

// Makes the random strings that identify the decoys, and searches outgoing traffic for them.
class Marks {
 public:
  // Returns a new mark. It has only lower-case letters and digits, so that it survives in a DNS name.
  std::string make(const std::string& decoy);
  void add(const std::string& decoy, std::string_view mark);

  // The decoys of which a part is in `bytes`: as it is, in either case, reversed, in ROT13, or under up to three layers
  // of base64, base32, hex, percent escapes, gzip, zlib, deflate and zip.
  std::set<std::string> found_in(std::string_view bytes) const;

 private:
  TextMap<std::string> decoys_;  // by each piece of their marks
};

}  // namespace pkgward
