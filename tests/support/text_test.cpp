#include "analyzer/support/text.h"

#include <gtest/gtest.h>

#include "analyzer/support/digest.h"
#include "analyzer/support/path.h"

namespace pkgward {
namespace {

TEST(Printable, EscapesWhatATerminalWouldActOn) {
  EXPECT_EQ(printable("a\x1b[2J\n"), "a\\x1b[2J\\n");
  EXPECT_EQ(printable("x\xE2\x80\xAEy"), "x\\u{202e}y");
  EXPECT_EQ(printable("\xff é"), "\\xff é");
}

TEST(Shortened, CutsBetweenCharacters) { EXPECT_EQ(shortened("aéb", 2), "a…"); }

TEST(Path, KeepsPartsThatClimbOut) {
  EXPECT_EQ(normalize_path("./a//b/../c"), "a/c");
  EXPECT_EQ(join_path("a", "../../b"), "../b");
  EXPECT_EQ(extension_of("a.b/.npmrc"), "");
}

TEST(Base64, ReadsBothAlphabetsWithoutPadding) {
  EXPECT_EQ(from_base64("aG k_Pg"), "hi?>");
  EXPECT_EQ(to_base64("hi?>"), "aGk/Pg==");
}

}  // namespace
}  // namespace pkgward
