#include "tools/registry/python_files.h"

#include <re2/re2.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <sstream>

#include "analyzer/ecosystem/names.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/base/archive_name.h"
#include "tools/base/tool_output.h"
#include "tools/base/version.h"
#include "tools/lockfile/lockfile.h"

namespace pkgward {
namespace {

constexpr const char* kAskPlatform = R"(
import os, sys
print("%d.%d.%d" % sys.version_info[:3], "pp" if sys.implementation.name == "pypy" else "cp",
      os.uname().machine, int("musl" in getattr(sys.implementation, "_multiarch", "")))
)";

// The 11 of "cp311" or of "3.11.7"; -1 for "py3".
int minor_version(std::string_view digits) {
  int minor = -1;
  std::from_chars(digits.data(), digits.data() + std::min<size_t>(digits.size(), 3), minor);
  return minor;
}

}  // namespace

bool is_wheel_name(std::string_view filename) { return filename.ends_with(".whl"); }

std::string version_in_filename(std::string_view filename, std::string_view name) {
  const std::string_view ending = pip_archive_ending(filename);
  if (ending.empty() || (ending == ".whl" && !is_wheel_name(filename))) return "";
  const std::string_view stem = filename.substr(0, filename.size() - ending.size());
  const std::string wanted = canonical_name(name);
  // In an old sdist's name, both the name and the version may hold dashes.
  for (size_t dash = stem.find('-'); dash < 256; dash = stem.find('-', dash + 1)) {
    if (canonical_name(stem.substr(0, dash)) != wanted) continue;
    const std::string_view rest = stem.substr(dash + 1);
    return std::string(is_wheel_name(filename) ? rest.substr(0, rest.find('-')) : rest);
  }
  return "";
}

PythonPlatform PythonPlatform::of_interpreter(const std::string& python) {
  PythonPlatform platform;
  try {
    // -S keeps the .pth files of installed packages from running.
    std::istringstream(tool_output({python.empty() ? "python3" : python, "-I", "-S", "-c", kAskPlatform})) >>
        platform.version >> platform.implementation >> platform.machine >> platform.musl;
  } catch (const Error&) {
    if (!python.empty()) throw;
    utsname system{};
    uname(&system);
    platform.machine = system.machine;
  }
  static const RE2 glibc(R"(glibc 2\.(\d+))");
  std::array<char, 64> library{};
  confstr(_CS_GNU_LIBC_VERSION, library.data(), library.size());
  RE2::PartialMatch(library.data(), glibc, &platform.glibc_minor);
  return platform;
}

bool PythonPlatform::can_install(std::string_view filename) const {
  if (!is_wheel_name(filename)) return true;
  const std::string stem = lowercase(filename.substr(0, filename.size() - 4));
  const std::vector<std::string_view> parts = split(stem, '-');
  if (parts.size() < 5) return true;
  const std::string_view abi = parts[parts.size() - 2];
  const auto fits_system = [&](std::string_view tag) {
    const bool other_libc = !version.empty() && tag.starts_with(musl ? "manylinux" : "musllinux");
    if (tag == "any") return true;
    if (system == "win32") return tag == "win_" + machine || tag == machine;
    if (system == "darwin")
      return tag.starts_with("macosx") && !tag.ends_with(machine == "arm64" ? "_x86_64" : "_arm64");
    return contains(tag, "linux") && tag.ends_with("_" + machine) && !other_libc;
  };
  const auto fits_python = [&](std::string_view tag) {
    if (!tag.starts_with("py3") && !tag.starts_with(implementation + "3")) return false;
    const int minor = minor_version(tag.substr(3));
    if (version.size() < 3 || minor < 0) return true;
    const int own = minor_version(std::string_view(version).substr(2));
    return minor == own || (minor < own && (tag.starts_with("py") || contains(abi, "abi3")));
  };
  return std::ranges::any_of(split(parts.back(), '.'), fits_system) &&
         std::ranges::any_of(split(parts[parts.size() - 3], '.'), fits_python);
}

bool PythonPlatform::surely_installs(std::string_view filename) const {
  static const RE2 form(R"(\w[\w.]*-[\w.!+]+(?:-\d\w*)?-([a-z0-9.]+)-([a-z0-9]+)-([a-z0-9_.]+)\.whl)");
  static const RE2 modern_linux(R"(manylinux_2_(\d{1,3})_(\w+))");
  static const RE2 other_linux(R"((?:linux|manylinux(?:1|2010|2014)|musllinux_1_[12])_(\w+))");
  static const RE2 other_system(R"(win32|win_\w+|macosx_(?:10_\d{1,2}|1[1-4]_0)_(?:x86_64|arm64|universal2))");
  std::string pythons, abi, systems;
  if (version.size() < 3 || !RE2::FullMatch(std::string(filename), form, &pythons, &abi, &systems)) return false;
  const int own = minor_version(std::string_view(version).substr(2));
  const auto fits_python = [&](std::string_view tag) {
    if (abi == "none" && tag == "py3") return true;
    for (int minor = 2; minor <= own; ++minor) {
      if (abi == "none" && tag == fmt::format("py3{}", minor)) return true;
      const bool fits_abi =
          abi == "abi3" ? systems != "any" : minor == own && (abi == "none" || (abi == tag && systems != "any"));
      if (implementation == "cp" && tag == fmt::format("cp3{}", minor) && fits_abi) return true;
    }
    return false;
  };
  const auto fits_system = [&](std::string_view text) {
    const std::string tag(text);
    if (tag == "any") return abi == "none";
    if (!can_install("a-1-py3-none-" + tag + ".whl")) return false;
    int minor = 0;
    std::string processor;
    if (RE2::FullMatch(tag, modern_linux, &minor, &processor))
      return minor >= 5 && minor <= glibc_minor && processor == machine;
    return RE2::FullMatch(tag, other_linux, &processor) ? processor == machine : RE2::FullMatch(tag, other_system);
  };
  return std::ranges::any_of(split(pythons, '.'), fits_python) && std::ranges::any_of(split(systems, '.'), fits_system);
}

std::vector<std::string> PythonPlatform::full_versions() const {
  constexpr int kLastPatch = 30;
  if (std::ranges::count(version, '.') != 1) return {version};
  std::vector<std::string> versions;
  for (int patch = 0; patch <= kLastPatch; ++patch) versions.push_back(fmt::format("{}.{}", version, patch));
  return versions;
}

bool PythonPlatform::meets(std::string_view specifier) const {
  // pip ignores one that is malformed.
  if (version.empty() || !is_python_specifier(specifier)) return true;
  const std::string clauses = replace_all(specifier, " ", "");
  return std::ranges::any_of(full_versions(),
                             [&](const std::string& full) { return python_version_matches(full, clauses); });
}

PythonPlatform PythonPlatform::on(const std::string& name) const {
  static const RE2 glibc(R"(manylinux_2_(\d{1,3}))");
  static const RE2 processor(R"((x86_64|amd64|aarch64|arm64|i686|ppc64le|s390x|riscv64|armv7l))");
  PythonPlatform other{.version = version, .implementation = implementation, .musl = contains(name, "musl")};
  RE2::PartialMatch(name, glibc, &other.glibc_minor);
  RE2::PartialMatch(name, processor, &other.machine);
  const bool is_arm = other.machine == "aarch64" || other.machine == "arm64";
  if (contains(name, "macos") || contains(name, "darwin")) {
    other.system = "darwin";
    other.machine = is_arm || other.machine.empty() ? "arm64" : "x86_64";
  } else if (contains(name, "win")) {
    other.system = "win32";
    other.machine = is_arm ? "arm64" : name == "win32" || other.machine == "i686" ? "win32" : "amd64";
  } else if (!contains(name, "linux")) {
    throw Error("--python-platform: '{}' names none of linux, macos and windows", name);
  } else if (is_arm || other.machine.empty() || other.machine == "amd64") {
    other.machine = is_arm ? "aarch64" : "x86_64";
  }
  return other;
}

}  // namespace pkgward
