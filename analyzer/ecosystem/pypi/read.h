#pragma once

#include "analyzer/ecosystem/draft.h"

namespace pkgward {

class PythonLayout;

// Returns the path of the file that names the package.
std::string read_python_package(Draft& draft);

// The parts of that reading, each in the file of its name.
void read_python_metadata(Draft& draft, const PythonLayout& layout);
void read_python_build(Draft& draft, const PythonLayout& layout);
void read_python_startup(Draft& draft, const PythonLayout& layout);
void read_pth_file(Draft& draft, const File& file);
void read_python_overwrites(Draft& draft, const PythonLayout& layout);

// Enters "module:object", as entry points and build settings name code, with the packages above that module.
// `entry` gives the rest. Tells whether the module is in the package.
bool enter_python_reference(Draft& draft, const PythonLayout& layout, std::string_view reference, EntryPoint entry);

}  // namespace pkgward
