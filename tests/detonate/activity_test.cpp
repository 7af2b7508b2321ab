#include "tools/detonate/activity.h"

#include <gtest/gtest.h>

namespace pkgward {
namespace {

Actor reader_after_loading(const std::string& native_module) {
  const std::vector<std::string> command = {"python", "load.py", "import"};
  const Scene scene{.home = "/home/user",
                    .project = "/project",
                    .package = "/site",
                    .libraries = "/site",
                    .installed = {"demo"},
                    .steps = {{.name = "import", .phase = Phase::kImport, .folder = "/project", .command = command}}};
  std::vector<SystemCall> calls = {{.kind = SystemCall::Kind::kExecute, .target = "/bin/python", .arguments = command}};
  for (const std::string& path : std::vector<std::string>{"/.by/loader", native_module, "/opt/settings"})
    calls.push_back({.kind = SystemCall::Kind::kRead, .target = path});
  return read_activity(scene, calls, {}, [](const std::string& address) { return address; }).effects.at(0).by;
}

TEST(Activity, WhatANativeModuleDoesAsItStartsIsItsOwners) {
  EXPECT_EQ(reader_after_loading("/site/demo/fast.so"), Actor::kPackage);
  EXPECT_EQ(reader_after_loading("/site/other/fast.so"), Actor::kDependency);
}

}  // namespace
}  // namespace pkgward
