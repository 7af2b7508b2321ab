#include "tools/gate/python_targets.h"

#include <re2/re2.h>

#include <algorithm>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/base/document.h"
#include "tools/base/version.h"

namespace pkgward {
namespace {

constexpr int kOldestPythonMinor = 6;
constexpr int kNewestReleasedMinor = 15;
constexpr int kLastImaginedMinor = 40;

// Takes "3.12", "3.12.1", "3.13t", "pypy3.10" or "cpython-3.12.1-linux".
std::optional<PythonPlatform> with_version(PythonPlatform platform, const std::string& text) {
  static const RE2 form(R"(^([a-z]*)[-@]?(3\.\d{1,2}(?:\.\d{1,3})?)(?:$|[^\d.]))");
  std::string maker;
  if (!RE2::PartialMatch(text, form, &maker, &platform.version)) return std::nullopt;
  platform.implementation = maker.starts_with("pypy") ? "pp" : "cp";
  return platform;
}

// As pyenv and uv find it: in the project's folder or the nearest above.
std::vector<std::string> pinned_python_versions(const std::filesystem::path& project) {
  std::vector<std::string> versions;
  for (auto folder = weakly_canonical(absolute(project)); versions.empty(); folder = folder.parent_path()) {
    const std::string text = optional_text_file(folder / ".python-version");
    for (const std::string_view line : split(text, '\n')) {
      if (!trim(line).empty() && !trim(line).starts_with('#')) versions.emplace_back(trim(line));
    }
    if (!folder.has_relative_path()) break;
  }
  return versions;
}

std::string required_python(const Lockfile& lock) {
  std::string range = lock.requires_python;
  try {
    if (range.empty())
      range =
          parse_toml_document(optional_text_file(lock.folder / "pyproject.toml"))["project"]["requires-python"].text;
  } catch (const LineFault&) {
    return ">=3";
  }
  // Poetry has its own range syntax. A range that is not understood is widened to any Python 3.
  if (range.starts_with('^')) range.replace(0, 1, ">=");
  return range.empty() || is_python_specifier(range) ? range : ">=3";
}

}  // namespace

PythonTargets::PythonTargets(const Lockfile& lock, const GateOptions& options)
    : interpreter(PythonPlatform::of_interpreter(options.python)) {
  for (const std::string& version : options.python_versions) {
    const auto platform = with_version(interpreter, version);
    if (!platform) throw Error("--python-version: '{}' is not a version such as 3.12", version);
    likely.push_back(*platform);
  }
  if (!options.python.empty() && likely.empty()) likely = {interpreter};
  if (likely.empty()) {
    const bool is_project = lock.trusted && !lock.format.empty();
    std::string range = lock.format.empty() ? "" : required_python(lock);
    if (range.empty() && interpreter.version.empty()) range = ">=3.9";
    for (const std::string& version : is_project ? pinned_python_versions(lock.folder) : std::vector<std::string>()) {
      if (const auto platform = with_version(interpreter, version)) likely.push_back(*platform);
    }
    // pip installs for the Python that runs it, whatever the project says.
    if (!interpreter.version.empty() && interpreter.meets(range) && std::ranges::count(likely, interpreter) == 0)
      likely.push_back(interpreter);
    const bool is_open = likely.empty();
    for (int minor = kOldestPythonMinor; !range.empty() && minor <= kLastImaginedMinor; ++minor) {
      PythonPlatform platform = interpreter;
      platform.version = fmt::format("3.{}", minor);
      if (!platform.meets(range)) continue;
      possible.push_back(platform);
      if (is_open && (minor <= kNewestReleasedMinor || likely.empty())) likely.push_back(platform);
    }
    if (likely.empty()) likely = {interpreter};
    if (lock.format == "requirements" && !interpreter.version.empty()) possible.push_back(interpreter);
  }
  std::ranges::copy(likely, std::back_inserter(possible));
  if (options.python_platforms.empty()) return;
  for (std::vector<PythonPlatform>* platforms : {&likely, &possible}) {
    for (const PythonPlatform& platform : std::exchange(*platforms, {})) {
      for (const std::string& name : options.python_platforms) platforms->push_back(platform.on(name));
    }
  }
}

}  // namespace pkgward
