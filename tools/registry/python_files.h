#pragma once

// What the name of a wheel or an sdist says.

#include <string>
#include <string_view>

namespace pkgward {

// Empty unless the file is a wheel or an sdist of the package `name`.
std::string version_in_filename(std::string_view filename, std::string_view name);
bool is_wheel_name(std::string_view filename);

struct PythonPlatform {
  // Asks the interpreter. Without one, wheels for every Python 3 count.
  static PythonPlatform of_interpreter(const std::string& python);

  // True for any sdist. It errs towards yes: a wheel for a newer C library counts too.
  bool can_install(std::string_view filename) const;

  std::string version;  // "3.11.7", or empty for any
  std::string implementation = "cp";
  std::string machine;  // "x86_64"
  bool musl = false;
};

}  // namespace pkgward
