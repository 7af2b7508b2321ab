#pragma once

#include "tools/install/command_line.h"
#include "tools/install/wheelhouse.h"

namespace pkgward {

// A virtual environment that is built in staging.
class PythonEnvironment {
 public:
  // With `keeps`, it starts as a clone of the existing one. Throws Error if `path` holds anything but an environment.
  PythonEnvironment(Installation& installation, std::filesystem::path path, bool keeps, const Lockfile& lock);

  Mount mount() const { return writable(staging.of(path), path); }
  bool is_made() const { return std::filesystem::exists(staging.of(path) / "pyvenv.cfg"); }
  // Installs wheels of the pool by name, with `installer`, a command that takes pip's arguments.
  void install(const std::vector<PooledWheel>& pooled, const Profile& profile, Words installer);
  // The packages of the existing environment that the staged one lacks.
  Words dropped_packages() const;

  const std::filesystem::path path;
  const Staging staging;
  PythonTools python;
  Wheelhouse wheels;

 private:
  Installation& installation_;
};

}  // namespace pkgward
