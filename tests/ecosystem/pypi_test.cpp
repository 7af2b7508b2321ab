#include "analyzer/support/error.h"
#include "tests/ecosystem/packages.h"

namespace pkgward {
namespace {

TEST(WheelEntries, TopLevelModulesAreImportedAndScriptsCalled) {
  EXPECT_THAT(
      entries_of(wheel({{"a/__init__.py", ""},
                        {"a/Cli.py", ""},
                        {"a/sub/__init__.py", ""},
                        {"b.py", ""},
                        {"c.pyc", ""},
                        {"space/d/__init__.py", ""},
                        {"tests/__init__.py", ""},
                        {"x.data/purelib/e.py", ""},
                        {"x.data/scripts/tool", "#!python"},
                        {"a-1.dist-info/entry_points.txt", "[console_scripts]\r\n\r\na = a.Cli:App.main [x]\r\n"}})),
      UnorderedElementsAre("import a/__init__.py", "import b.py", "import c.pyc", "import space/d/__init__.py",
                           "import x.data/purelib/e.py", "call x.data/scripts/tool", "call a/Cli.py > App.main"));
}

TEST(WheelEntries, ReadsMetadataAsPeopleSaveIt) {
  const Manifest manifest =
      read_manifest(wheel({{"a-1.dist-info/METADATA",
                            "\xEF\xBB\xBFNAME: Demo\r\nVersion: 1.0\r\nProject-URL: Code, https://code.example/demo\r\n"
                            "Requires-Dist: b>=2; extra == 'x'\r\n\r\nRequires-Dist: prose\r\n"}}));
  EXPECT_EQ(manifest.name, "Demo");
  EXPECT_EQ(manifest.version, "1.0");
  EXPECT_THAT(manifest.own_urls, ElementsAre("https://code.example/demo"));
  EXPECT_THAT(manifest.dependencies, ElementsAre(testing::FieldsAre("b", ">=2", "optional")));
}

TEST(WheelEntries, PthLinesAreSplitAsEveryPythonSplitsThem) {
  EXPECT_THAT(entries_of(wheel({{"a.pth", "\xEF\xBB\xBFimport a\r# x\fimport b\n import c\nimport\td\nimports\n"}})),
              UnorderedElementsAre("startup import a", "startup import b", "startup import\td"));
}

TEST(WheelEntries, SitecustomizeCountsInAFolderThatAPthFileAdds) {
  EXPECT_THAT(entries_of(wheel({{"a.pth", "extra\n"}, {"extra/sitecustomize.py", ""}})),
              Contains("startup extra/sitecustomize.py"));
}

TEST(WheelEntries, AStartFileRunsThePackagesAboveItsModule) {
  EXPECT_THAT(entries_of(wheel({{"a.start", "# b:c\na.b:go\n"}, {"a/__init__.py", ""}, {"a/b.py", ""}})),
              ElementsAre("startup a/__init__.py", "startup a/b.py > go", "import a/__init__.py"));
}

TEST(WheelEntries, BytecodeThatNamesAHashIsObserved) {
  EXPECT_THAT(observed(wheel({{"__pycache__/a.cpython-311.pyc", "\xA7\r\r\n\x01"},
                              {"__pycache__/b.cpython-311.pyc", "\xA7\r\r\n\x03"}}),
                       "unchecked-bytecode"),
              ElementsAre("__pycache__/a.cpython-311.pyc", "__pycache__/b.cpython-311.pyc"));
}

TEST(SdistEntries, InstalledModulesAreImportedButNotTheMaintainers) {
  EXPECT_THAT(entries_of(sdist({{"setup.py", "setup(package_dir={'': 'code'})"},
                                {"code/a/__init__.py", ""},
                                {"src/b.py", ""},
                                {"tests/__init__.py", ""},
                                {"docs/conf.py", ""},
                                {"noxfile.py", ""}})),
              UnorderedElementsAre("install setup.py", "import code/a/__init__.py", "import src/b.py"));
}

TEST(SdistEntries, AnInTreeBackendBeatsAModuleAtTheTop) {
  const Manifest manifest =
      read_manifest(sdist({{"pyproject.toml", "[build-system]\nbuild-backend = 'own:api'\nbackend-path = ['b']"},
                           {"own.py", ""},
                           {"b/own.py", ""}}));
  EXPECT_EQ(manifest.entry_points.at(0).target, "b/own.py");
  EXPECT_THAT(manifest.entry_points.at(0).calls, Contains("api.build_wheel"));
}

TEST(SdistEntries, FindsTheHooksOfEachBackend) {
  const Contents settings = {
      {"[tool.setuptools.cmdclass]\nbuild = 'tools.hook.Build'", "install tools/hook.py > Build"},
      {"[tool.setuptools.dynamic]\nversion = {attr = 'tools.hook.V'}", "install tools/hook.py > V"},
      {"[tool.hatch.build.targets.wheel.hooks.custom]\npath = 'tools/hook.py'", "install tools/hook.py > *"},
      {"[tool.hatch.metadata.hooks.custom]", "install hatch_build.py > *"},
      {"[tool.hatch.version]\nsource = 'code'\npath = 'tools/hook.py'\nexpression = 'f()'", "install f()"},
      {"[tool.pdm.build]\ncustom-hook = 'tools/hook.py'", "install tools/hook.py > *"},
      {"[tool.pdm.version]\nsource = 'call'\ngetter = 'tools.hook:get(1)'", "install tools/hook.py > get"},
      {"[tool.poetry.build]\nscript = 'tools/hook.py'", "install tools/hook.py > build"},
      {"", "install pdm_build.py > *"},
  };
  for (const auto& [toml, entry] : settings) {
    EXPECT_THAT(entries_of(sdist(
                    {{"pyproject.toml", toml}, {"tools/hook.py", ""}, {"hatch_build.py", ""}, {"pdm_build.py", ""}})),
                Contains(entry))
        << toml;
  }
  EXPECT_THAT(entries_of(sdist({{"hatch.toml", "[build.hooks.custom]"}, {"hatch_build.py", ""}})),
              Contains("install hatch_build.py > *"));
  EXPECT_THAT(entries_of(sdist({{"setup.cfg", "[options]\ncmdclass =\n  a = tools.hook.A\n  b = tools.hook.B\n"},
                                {"tools/hook.py", ""}})),
              ElementsAre("install tools/hook.py > A", "install tools/hook.py > B"));
}

TEST(SdistEntries, AnAttrIsImportedOnlyWhenItIsNoLiteral) {
  const auto with_source = [](const std::string& text) {
    return entries_of(sdist({{"setup.cfg", "[metadata]\nversion = attr: a.V\n"}, {"a/__init__.py", text}}));
  };
  EXPECT_THAT(with_source("import os\nV = '1.0'\n"), ElementsAre("import a/__init__.py"));
  EXPECT_THAT(with_source("V = find()\n"), Contains("install a/__init__.py > V"));
  EXPECT_THAT(with_source("'''\nV = '1.0'\n'''\nV = find()\n"), Contains("install a/__init__.py > V"));
}

TEST(SdistEntries, AnAttrRunsItsPackageOnlyIfItsModuleImports) {
  const auto with_source = [](const std::string& text) {
    return entries_of(
        sdist({{"setup.cfg", "[metadata]\nversion = attr: a.v.V\n"}, {"a/__init__.py", ""}, {"a/v.py", text}}));
  };
  EXPECT_THAT(with_source("V = find()\n"), Contains("install a/v.py > V"));
  EXPECT_THAT(with_source("V = find()\n"), testing::Not(Contains(testing::HasSubstr("install a/__init__.py"))));
  EXPECT_THAT(with_source("from . import find\nV = find()\n"), Contains(testing::HasSubstr("install a/__init__.py")));
}

TEST(SdistEntries, EndlesslyDottedKeysAreUnreadable) {
  std::string key;
  for (int i = 0; i < 200'000; ++i) key += "a.";
  EXPECT_THAT(observed(sdist({{"pyproject.toml", key + "a = 1"}}), "unreadable"), ElementsAre("pyproject.toml"));
}

TEST(LoneFile, IsRunAsAProgram) {
  const Manifest manifest = read_manifest(package_with(PackageForm::kSourceFile, {{"a.py", ""}}));
  ASSERT_EQ(manifest.entry_points.size(), 1);
  EXPECT_EQ(manifest.entry_points[0].kind, EntryPoint::Kind::kProgram);
  EXPECT_EQ(manifest.entry_points[0].phase, Phase::kImport);
  EXPECT_THROW(read_manifest(package_with(PackageForm::kSourceFile, {{"a.txt", ""}})), Error);
}

}  // namespace
}  // namespace pkgward
