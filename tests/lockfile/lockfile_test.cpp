// The fixtures were written by the real package managers, for one npm project and one Python project. Only the hosts
// were replaced.

#include "tools/lockfile/lockfile.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "analyzer/support/error.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

std::filesystem::path fixture(const std::string& name) { return PKGWARD_SOURCE_DIR "/tests/lockfile/fixtures/" + name; }

Lockfile lock_of(const std::string& name, const std::string& text) {
  return read_lockfile(name, [&](const std::filesystem::path& /*file*/) { return text; });
}

const LockedPackage& package_of(const Lockfile& lock, const std::string& start) {
  const auto found = std::ranges::find_if(lock.packages, [&](const LockedPackage& package) {
    return package.label().starts_with(start) ||
           basename_of(package.location).starts_with(replace_all(start, "-", "_"));
  });
  if (found == lock.packages.end()) throw Error("{} lacks {}", lock.path, start);
  return *found;
}

std::vector<std::string> hashes_of(const LockedPackage& package) {
  std::vector<std::string> starts;
  for (const Hash& hash : package.hashes) starts.push_back(hash.text().substr(0, 15));
  for (const LockedFile& file : package.files) starts.push_back(file.hashes.at(0).text().substr(0, 15));
  return starts;
}

std::vector<std::string> dependencies_of(const Lockfile& lock, const std::string& label) {
  std::vector<std::string> labels;
  for (const size_t index : package_of(lock, label).dependencies) labels.push_back(lock.packages[index].label());
  return labels;
}

std::string outline_of(const Lockfile& lock) {
  std::string outline;
  for (const LockedPackage& package : lock.packages)
    outline +=
        fmt::format("{} {} {} {}\n", package.line, package.label(), package.location, join(hashes_of(package), " "));
  return outline;
}

constexpr auto kNpmLocks = std::to_array<const char*>(
    {"npm-1/package-lock.json", "npm-2/package-lock.json", "npm-3/package-lock.json", "pnpm-6/pnpm-lock.yaml",
     "pnpm-9/pnpm-lock.yaml", "yarn-1/yarn.lock", "yarn-berry/yarn.lock", "bun/bun.lock"});
constexpr auto kPythonLocks = std::to_array<const char*>(
    {"uv/requirements.txt", "uv/uv.lock", "uv/pylock.toml", "poetry/poetry.lock", "pipenv/Pipfile.lock"});

class NpmLock : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Real, NpmLock, testing::ValuesIn(kNpmLocks));

TEST_P(NpmLock, HasScopedAliasedOptionalAndTransitivePackages) {
  const Lockfile lock = read_lockfile(fixture(GetParam()));
  for (const char* label : {"@sindresorhus/is@4.6.0", "acorn@8.11.3", "acorn-jsx@5.3.2", "fsevents@2.3.3", "ms@2.0.0"})
    EXPECT_EQ(package_of(lock, label).source, SourceKind::kRegistry);
  EXPECT_THAT(dependencies_of(lock, "debug@4.3.4"), ElementsAre("ms@2.1.2"));
  const LockedPackage& alias = package_of(lock, "ms@2.0.0");
  EXPECT_EQ(alias.unchecked_hash, lock.format == "yarn-berry");
  EXPECT_EQ(join(hashes_of(alias), " "), alias.unchecked_hash ? "" : "sha512:4e9a7ad0");
  EXPECT_THAT(split(read_text_file(lock.path), '\n').at(alias.line - 1), HasSubstr("ms"));
}

TEST_P(NpmLock, KnowsWhatComesFromNoRegistry) {
  const Lockfile lock = read_lockfile(fixture(GetParam()));
  EXPECT_EQ(package_of(lock, "from-file").source, SourceKind::kFile);
  EXPECT_THAT(package_of(lock, "from-file").location, testing::EndsWith("vendor/from-file-1.0.0.tgz"));
  EXPECT_EQ(package_of(lock, "from-folder").source, SourceKind::kFolder);
  EXPECT_EQ(package_of(lock, "from-url").location, "https://vendor.example/from-url-1.0.0.tgz");
  EXPECT_EQ(std::ranges::count(lock.packages, SourceKind::kGit, &LockedPackage::source) == 1,
            contains(read_text_file(lock.path), "from-git"));
  // Only the workspace depends on it, and version 1 has no workspaces.
  if (contains(lock.path, "npm-1")) return;
  EXPECT_EQ(package_of(lock, "is-number").version, "7.0.0");
}

class PythonLock : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Real, PythonLock, testing::ValuesIn(kPythonLocks));

TEST_P(PythonLock, HasEveryFilesHashAndEverySource) {
  const Lockfile lock = read_lockfile(fixture(GetParam()));
  EXPECT_THAT(hashes_of(package_of(lock, "six==1.16.0")),
              testing::UnorderedElementsAre("sha256:1e61c374", "sha256:8abb2f1d"));
  EXPECT_THAT(hashes_of(package_of(lock, "typing-extensions==4.12.2")), Contains("sha256:04e5ca03"));
  EXPECT_EQ(package_of(lock, "python-dateutil").version, "2.9.0.post0");
  EXPECT_EQ(package_of(lock, "from-file").source, SourceKind::kFile);
  EXPECT_THAT(hashes_of(package_of(lock, "from-file")), ElementsAre("sha256:6d8f0ad7"));
  EXPECT_EQ(package_of(lock, "from-url").location, "https://vendor.example/from_url-1.0.0-py3-none-any.whl");
  EXPECT_EQ(std::ranges::count(lock.packages, SourceKind::kGit, &LockedPackage::source) == 1,
            contains(read_text_file(lock.path), "from-git"));
}

class AnyLock : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Npm, AnyLock, testing::ValuesIn(kNpmLocks));
INSTANTIATE_TEST_SUITE_P(Python, AnyLock, testing::ValuesIn(kPythonLocks));

TEST_P(AnyLock, ReadsTheSameHoweverItIsSaved) {
  const std::string text = read_text_file(fixture(GetParam()));
  const std::string clean = outline_of(lock_of(GetParam(), text));
  const std::string crlf = replace_all(text, "\n", "\r\n") + "\r\n\r\n";
  EXPECT_EQ(outline_of(lock_of(GetParam(), "\xEF\xBB\xBF" + crlf)), clean);
  EXPECT_EQ(outline_of(lock_of(GetParam(), replace_all(text, "\n", "\r"))), clean);
  std::string utf16 = "\xFF\xFE";
  for (const char letter : crlf) utf16 += {letter, '\0'};
  EXPECT_EQ(outline_of(lock_of(GetParam(), utf16)), clean);
}

TEST_P(AnyLock, IsKnownByItsContent) {
  const Lockfile lock = read_lockfile(fixture(GetParam()));
  EXPECT_EQ(lock_of("old.copy", read_text_file(lock.path)).format, lock.format);
}

TEST(PnpmLock, ReadsBothDocuments) {
  const std::string document = "---\nlockfileVersion: '9.0'\npackages:\n  NAME@1.0.0:\n    resolution: {}\n";
  const Lockfile lock =
      lock_of("pnpm-lock.yaml", replace_all(document, "NAME", "config") + replace_all(document, "NAME", "leaf"));
  EXPECT_EQ(outline_of(lock), "4 config@1.0.0  \n9 leaf@1.0.0  \n");
}

TEST(PackageLock, SkipsOnlyWhatArrivesInABundle) {
  const Lockfile lock = lock_of("npm-shrinkwrap.json", R"({"packages": {
    "node_modules/a": {"version": "1.0.0", "bundleDependencies": ["inside"]},
    "node_modules/a/node_modules/inside": {"version": "1.0.0", "inBundle": true},
    "node_modules/claims": {"version": "1.0.0", "inBundle": true}}})");
  EXPECT_EQ(outline_of(lock), "2 a@1.0.0  \n4 claims@1.0.0  \n");
}

TEST(Requirements, FollowIncludesAndConstraints) {
  const Lockfile lock = read_lockfile("requirements.txt", [](const std::filesystem::path& file) -> std::string {
    if (file == "requirements.txt")
      return "-r more/a.txt\n-i https://index.example/\nB[x] >= 1 ; os_name == 'nt' # b\n";
    if (file == "more/a.txt") return "-c pins.txt\n-r ../requirements.txt\n# a comment ends here \\\nA.a\n";
    return "a-a==2.0\nunused==1.0\n";
  });
  EXPECT_EQ(outline_of(lock), "4 a-a==2.0  \n3 b>=1  \n");
  EXPECT_EQ(lock.packages[0].file, "more/a.txt");
  EXPECT_EQ(lock.packages[1].marker, "os_name == 'nt'");
  EXPECT_EQ(lock.index, "https://index.example/");
}

}  // namespace
}  // namespace pkgward
