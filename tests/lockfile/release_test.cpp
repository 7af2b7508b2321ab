// Which release and which of its files a requirement stands for.

#include <gtest/gtest.h>

#include "tools/base/version.h"
#include "tools/registry/python_files.h"

namespace pkgward {
namespace {

void expect_ascending(Ecosystem ecosystem, std::initializer_list<std::string_view> versions) {
  for (const auto* next = versions.begin() + 1; next != versions.end(); ++next)
    EXPECT_TRUE(std::is_lt(compare_versions(ecosystem, next[-1], *next))) << *next;
}

TEST(Versions, AreOrderedAsTheirEcosystemDoes) {
  expect_ascending(Ecosystem::kNpm, {"0.9.0", "1.0.0-2", "1.0.0-10", "1.0.0-a", "1.0.0-a.1", "1.0.0", "1.10.0"});
  expect_ascending(Ecosystem::kPypi, {"1.0.dev1", "1.0a1", "1.0rc1", "1.0", "1.0.post1", "1.10", "1!0.1"});
}

TEST(Versions, MeetSpecifiers) {
  for (const char* met : {"", "==1.4.0", "~=1.2", "==1.*", ">1,<2", "!=1.3.*"})
    EXPECT_TRUE(python_version_matches("1.4", met)) << met;
  for (const char* unmet : {"==1.4.1", "~=1.2.0", ">=1,<1.4", "!=1.*"})
    EXPECT_FALSE(python_version_matches("1.4", unmet)) << unmet;
}

TEST(PythonFiles, FitThePlatform) {
  const PythonPlatform platform{.version = "3.11.7", .machine = "x86_64"};
  for (const std::string tags : {"py2.py3-none-any", "cp311-cp311-manylinux_2_28_x86_64", "cp39-abi3-linux_x86_64"})
    EXPECT_TRUE(platform.can_install("a-1-" + tags + ".whl")) << tags;
  for (const std::string tags : {"py2-none-any", "cp310-cp310-linux_x86_64", "cp312-abi3-linux_x86_64",
                                 "py3-none-musllinux_1_2_x86_64", "py3-none-linux_aarch64", "py3-none-win_amd64"})
    EXPECT_FALSE(platform.can_install("a-1-" + tags + ".whl")) << tags;
}

TEST(PythonFiles, AreNotSureToFitWithoutAMinorVersion) {
  EXPECT_FALSE(PythonPlatform{.version = "3"}.surely_installs("a-1-py3-none-any.whl"));
  EXPECT_TRUE(PythonPlatform{.version = "3.9"}.surely_installs("a-1-py3-none-any.whl"));
}

TEST(PythonFiles, AreWheelsOnlyByALowerCaseEnding) {
  EXPECT_TRUE(is_wheel_name("Demo-1.0-py3-none-any.whl"));
  EXPECT_FALSE(is_wheel_name("demo-1.0-py3-none-any.WHL"));
  EXPECT_EQ(version_in_filename("demo-1.0-py3-none-any.WHL", "demo"), "");
}

TEST(PythonFiles, TellTheirVersion) {
  EXPECT_EQ(version_in_filename("python-dateutil-2.9.0.post0.tar.gz", "python-dateutil"), "2.9.0.post0");
  EXPECT_EQ(version_in_filename("Jaraco.Classes-3.4.0-py3-none-any.whl", "jaraco-classes"), "3.4.0");
  EXPECT_EQ(version_in_filename("other-1.0.tar.gz", "demo"), "");
  EXPECT_EQ(version_in_filename("demo-1.0.tar.lzma", "demo"), "1.0");
  EXPECT_EQ(version_in_filename("demo-1.0.tar.zst", "demo"), "");  // pip passes over it
}

}  // namespace
}  // namespace pkgward
