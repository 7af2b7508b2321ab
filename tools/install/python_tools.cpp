#include "tools/install/python_tools.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analyzer/support/embedded_file.h"
#include "tools/install/json_file.h"

namespace pkgward {

std::span<const EmbeddedFile> embedded_python_helpers();

PythonTools::PythonTools(Installation& installation, const Staging& staging)
    : installation_(installation),
      python_(find_python(installation.options().python)),
      helpers_(staging.work("helpers")),
      exchange_(staging.work("exchange")) {
  for (const EmbeddedFile& file : embedded_python_helpers()) write_whole_file(helpers_ / file.path, file.content);
}

Profile PythonTools::profile(const std::vector<Mount>& mounts) const {
  Profile profile;
  python_.add_to(profile);
  profile.mounts.push_back(readable(helpers_, kPythonHelpers));
  profile.mounts.insert(profile.mounts.end(), mounts.begin(), mounts.end());
  return profile;
}

nlohmann::json PythonTools::ask(const std::string& name, const nlohmann::json& question,
                                const std::vector<Mount>& mounts) {
  // A new folder each time, so that this side never writes through a link left from the last.
  const ScratchFolder exchange(exchange_);
  write_whole_file(exchange.path() / "question.json", question.dump());
  Profile confinement = profile(mounts);
  confinement.mounts.push_back(writable(exchange.path(), "/sandbox/exchange"));
  installation_.run_tool(
      "Python", confinement,
      {python_.program, "-I", "-S", fmt::format("{}/packages.py", kPythonHelpers), name, "/sandbox/exchange"});
  check_plain_files(exchange.path(), exchange.path());
  return read_json_object(exchange.path() / "answer.json").at("answer");
}

void PythonTools::create_environment(const Mount& environment) {
  std::filesystem::create_directories(environment.source);
  pip_wheel_ = ask("create", environment.target.string(), {environment});
}

void PythonTools::pip_install(const Mount& environment, const std::filesystem::path& wheels,
                              const std::vector<std::string>& arguments) {
  std::vector<std::string> command = {environment.target / "bin/python",
                                      "-I",
                                      pip_wheel_ + "/pip",
                                      "install",
                                      "--quiet",
                                      "--no-index",
                                      "--find-links",
                                      kPythonWheels,
                                      "--only-binary=:all:",
                                      "--no-cache-dir",
                                      "--disable-pip-version-check"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  installation_.run_tool("pip", profile({environment, readable(wheels, kPythonWheels)}), command);
}

}  // namespace pkgward
