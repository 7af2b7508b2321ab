#pragma once

// What the name of a wheel or an sdist says.

#include <string>
#include <string_view>
#include <vector>

namespace pkgward {

// Empty unless the file is a wheel or an sdist of the package `name`.
std::string version_in_filename(std::string_view filename, std::string_view name);
// Case counts: pip passes over a .WHL file on an index, and builds one that is named directly as it does an sdist.
bool is_wheel_name(std::string_view filename);

struct PythonPlatform {
  // Asks the interpreter. Without one, wheels for every Python 3 count.
  static PythonPlatform of_interpreter(const std::string& python);

  // True for any sdist. It errs towards yes: a wheel for a newer C library counts too.
  bool can_install(std::string_view filename) const;

  // Whether installers certainly take this wheel, and so build no sdist.
  bool surely_installs(std::string_view filename) const;
  // Whether its version may meet a requires-python.
  bool meets(std::string_view specifier) const;
  // Its version, or every patch version if it has only major and minor.
  std::vector<std::string> full_versions() const;
  // The same Python on "linux", "macos", "windows", "aarch64-musllinux_1_2" or the like. Throws Error for other text.
  PythonPlatform on(const std::string& name) const;
  bool operator==(const PythonPlatform&) const = default;

  std::string version;  // "3.11.7" or "3.11", or empty for any
  std::string implementation = "cp";
  std::string machine;  // "x86_64", as this system's wheels spell it
  bool musl = false;
  std::string system = "linux";  // or "darwin" or "win32"
  int glibc_minor = 28;
};

}  // namespace pkgward
