#include "tools/install/python_tools.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analyzer/support/embedded_file.h"
#include "tools/install/json_file.h"

namespace pkgward {

namespace {

constexpr const char* kNamedPip = "/sandbox/installer/pip";

}  // namespace

std::span<const EmbeddedFile> embedded_python_helpers();

PythonTools::PythonTools(Installation& installation, const Staging& staging, Runtime python)
    : installation_(installation),
      python_(std::move(python)),
      helpers_(staging.work("helpers")),
      exchange_(staging.work("exchange")) {
  for (const EmbeddedFile& file : embedded_python_helpers()) write_whole_file(helpers_ / file.path, file.content);
  const std::filesystem::path named =
      std::filesystem::path(installation.options().gate.python).parent_path().parent_path();
  std::error_code absent;
  if (named.empty() || !exists(named / "pyvenv.cfg")) return;
  for (const auto& version : std::filesystem::directory_iterator(named / "lib", absent)) {
    if (exists(version.path() / "site-packages/pip")) named_pip_ = absolute(version.path() / "site-packages/pip");
  }
}

Profile PythonTools::profile(const std::vector<Mount>& mounts) const {
  Profile profile;
  python_.add_to(profile);
  profile.mounts.push_back(readable(helpers_, kPythonHelpers));
  if (!named_pip_.empty()) profile.mounts.push_back(readable(named_pip_, kNamedPip));
  profile.mounts.insert(profile.mounts.end(), mounts.begin(), mounts.end());
  return profile;
}

nlohmann::json PythonTools::ask(const std::string& name, const nlohmann::json& question,
                                const std::vector<Mount>& mounts) {
  // A new folder each time, so that pkgward never writes through a link that an earlier sandbox left.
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

const std::string& PythonTools::pip_wheel() {
  if (pip_wheel_.empty()) pip_wheel_ = ask("pip", nullptr);
  return pip_wheel_;
}

std::vector<std::string> PythonTools::pip_command(const std::filesystem::path& environment) {
  return {environment / "bin/python",
          "-I",
          named_pip_.empty() ? pip_wheel() + "/pip" : kNamedPip,
          "install",
          "--isolated",
          "--no-cache-dir",
          "--disable-pip-version-check"};
}

}  // namespace pkgward
