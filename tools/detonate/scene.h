#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "analyzer/support/terms.h"

namespace pkgward {

// A command that starts package code.
struct Step {
  std::string name;
  Phase phase = Phase::kInstall;
  std::string folder;
  std::vector<std::string> command;
  std::map<std::string, std::string> variables;
  bool is_backend = false;
};

// Where things are in one run's sandbox, and what is started there.
struct Scene {
  std::string host;
  std::string user;
  std::string home;
  std::string project;
  std::string package;                  // its folder; for a wheel, site-packages
  std::string libraries;                // node_modules or site-packages
  std::set<std::string> installed;      // the names at the top of site-packages that are the package's
  std::vector<std::string> toolchains;  // folders of interpreters and helpers
  std::vector<Step> steps;
};

}  // namespace pkgward
