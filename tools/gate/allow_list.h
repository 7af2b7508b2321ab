#pragma once

#include <string>
#include <vector>

#include "tools/lockfile/lockfile.h"

namespace pkgward {

struct AllowListEdit {
  std::filesystem::path file;
  std::string list;  // the setting's name
  size_t added = 0;
};

bool has_allow_list(const Lockfile& lock);
// "name@version", or the name alone where the list knows no versions.
std::string allow_list_entry(const Lockfile& lock, const LockedPackage& package);
// Whether that entry would take effect, and for no other archive.
bool can_be_allowed(const Lockfile& lock, const LockedPackage& package);

// Lets the package manager of `lock` run the scripts of these packages, each given by its entry. Existing entries,
// including refusals, are kept. Throws Error, and changes nothing, if the file cannot be edited safely.
AllowListEdit allow_scripts(const Lockfile& lock, std::vector<std::string> packages);

}  // namespace pkgward
