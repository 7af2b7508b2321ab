#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "tools/install/installation.h"
#include "tools/install/staging.h"
#include "tools/sandbox/toolchain.h"

namespace pkgward {

inline constexpr const char* kPythonHelpers = "/sandbox/helpers";
inline constexpr const char* kPythonWheels = "/sandbox/wheels";

// The user's Python and its pip, always run confined and offline.
class PythonTools {
 public:
  PythonTools(Installation& installation, const Staging& staging, Runtime python);

  const Runtime& runtime() const { return python_; }
  // A profile that mounts the interpreter and the scripts of python/.
  Profile profile(const std::vector<Mount>& mounts) const;
  // Runs the operation `name` of python/packages.py in a sandbox, with JSON in and out.
  nlohmann::json ask(const std::string& name, const nlohmann::json& question, const std::vector<Mount>& mounts = {});

  // Makes an empty virtual environment in the mount's source, for use at its target.
  void create_environment(const Mount& environment);
  // `pip install` for an environment, which needs no pip of its own.
  std::vector<std::string> pip_command(const std::filesystem::path& environment);
  // The pip that `python -m venv` installs.
  const std::string& pip_wheel();

 private:
  Installation& installation_;
  Runtime python_;
  std::filesystem::path helpers_;
  std::filesystem::path exchange_;
  std::string pip_wheel_;
  std::filesystem::path named_pip_;  // in the environment of --python, if that has one
};

}  // namespace pkgward
