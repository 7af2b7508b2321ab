#include "tests/ecosystem/packages.h"

namespace pkgward {
namespace {

std::string required(const Package& package, std::string_view folder, std::string_view specifier) {
  std::vector<std::string> paths;
  for (const File* file : Resolver(package).node_module(folder, specifier)) paths.push_back(file->path);
  return join(paths, " ");
}

TEST(Resolver, TriesSuffixesThenFolders) {
  const Package package = npm({{"a.js", ""},
                               {"a/index.js", ""},
                               {"b.ts", ""},
                               {"b/package.json", R"({"main": "m"})"},
                               {"b/m.js", ""},
                               {"c.ts", ""},
                               {"index.js", ""}});
  EXPECT_EQ(required(package, "", "./a"), "a.js");
  EXPECT_EQ(required(package, "", "./a/"), "a/index.js");
  EXPECT_EQ(required(package, "", "./a.js?x"), "a.js");
  EXPECT_EQ(required(package, "a", "../b"), "b/m.js");
  EXPECT_EQ(required(package, "a", ".."), "index.js");
  EXPECT_EQ(required(package, "", "./c.js"), "c.ts");
  EXPECT_EQ(required(package, "", "../a"), "");
  EXPECT_EQ(required(package, "", "a"), "");
}

TEST(Resolver, TakesTheNearestBundledDependency) {
  const Package package = npm({{"node_modules/a/index.js", ""},
                               {"node_modules/@s/b/x.js", ""},
                               {"node_modules/@s/b/node_modules/a/index.js", ""}});
  EXPECT_EQ(required(package, "lib", "a"), "node_modules/a/index.js");
  EXPECT_EQ(required(package, "", "@s/b/x"), "node_modules/@s/b/x.js");
  EXPECT_EQ(required(package, "node_modules/@s/b", "a"), "node_modules/@s/b/node_modules/a/index.js");
}

TEST(Resolver, GivesEveryConditionOfTheMostSpecificPattern) {
  const Package package =
      npm({{"package.json", R"({"name": "own", "exports": {"./*": "./lib/*.js", "./deep/*": "./*.js"},
      "imports": {"#a": {"node": "./a.js", "default": "own/b"}}})"},
           {"a.js", ""},
           {"lib/b.js", ""},
           {"lib/deep/a.js", ""}});
  EXPECT_EQ(required(package, "lib", "#a"), "a.js lib/b.js");
  EXPECT_EQ(required(package, "", "own/deep/a"), "a.js");
  EXPECT_TRUE(Resolver(package).importable(*package.find("lib/b.js")));
}

TEST(Resolver, FindsScriptsAndCommands) {
  const Package package = npm({{"package.json", R"({"scripts": {"postx": "c", "x": "b", "prex": "a"}})"},
                               {"node_modules/d/package.json", R"({"bin": {"tool": "../../t.js"}})"},
                               {"node_modules/d/t.js", ""}});
  const Resolver resolver(package);
  std::string commands;
  for (const EntryPoint& entry : resolver.npm_script("lib", "x")) commands += entry.target;
  EXPECT_EQ(commands, "abc");
  EXPECT_EQ(resolver.command("tool"), package.find("node_modules/d/t.js"));
  EXPECT_EQ(resolver.command("other"), nullptr);
}

TEST(Resolver, PrefersAPythonPackageThenSourceThenANamespace) {
  const Package package = wheel({{"a.py", ""},
                                 {"a/__init__.py", ""},
                                 {"b.py", ""},
                                 {"b.pyc", ""},
                                 {"b/x.py", ""},
                                 {"c.abi3.so", ""},
                                 {"d/x.py", ""}});
  const Resolver resolver(package);
  EXPECT_EQ(resolver.python_module("", "a").value().file, package.find("a/__init__.py"));
  EXPECT_EQ(resolver.python_module("", "b").value().file, package.find("b.py"));
  EXPECT_EQ(resolver.python_module("", "c").value().file, package.find("c.abi3.so"));
  EXPECT_EQ(resolver.python_module("", "d").value().file, nullptr);
  EXPECT_FALSE(resolver.python_module("", "e"));
}

TEST(Resolver, MaintainersFilesAreNotImportable) {
  for (const Package& package :
       {npm({{"lib/a.js", ""}, {"test/a.js", ""}}), sdist({{"src/a/b.py", ""}, {"tests/a.py", ""}})}) {
    EXPECT_TRUE(Resolver(package).importable(package.files.front()));
    EXPECT_FALSE(Resolver(package).importable(package.files.back()));
  }
}

TEST(Language, TheShebangBeatsTheExtension) {
  EXPECT_EQ(language_of({"a.js", "#!/usr/bin/env -S python3.11 -u\r\n"}), Language::kPython);
  EXPECT_EQ(language_of({"a.ts", "#!/usr/bin/env node\n"}), Language::kTypeScript);
  EXPECT_EQ(language_of({"A.BAT", ""}), Language::kCmd);
  EXPECT_EQ(language_of({"a.d.ts", ""}), std::nullopt);
  EXPECT_EQ(language_of({"README", "node"}), std::nullopt);
}

}  // namespace
}  // namespace pkgward
