#pragma once

#include <set>
#include <string>
#include <string_view>

#include "analyzer/support/symbol.h"

namespace pkgward {

// Random texts that stand in the decoys, and the search for them in what a package sends.
class Marks {
 public:
  // A new mark of lower-case letters and digits, which survives a name look-up.
  std::string make(const std::string& decoy);
  void add(const std::string& decoy, std::string_view mark);

  // The decoys of which a part is in `bytes`: as it is, in either case, reversed, in ROT13, or under up to three layers
  // of base64, base32, hex, percent escapes, gzip, zlib, deflate and zip.
  std::set<std::string> found_in(std::string_view bytes) const;

 private:
  TextMap<std::string> decoys_;  // by each piece of their marks
};

}  // namespace pkgward
