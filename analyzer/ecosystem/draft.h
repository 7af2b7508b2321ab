#pragma once

#include <set>
#include <tuple>

#include "analyzer/ecosystem/formats/setting.h"
#include "analyzer/ecosystem/manifest.h"

namespace pkgward {

// A manifest while it is being read. rules/models/manifest.toml describes the kinds of observation.
class Draft {
 public:
  Draft(const Package& package, const Surroundings& surroundings) : package(package), surroundings(surroundings) {}

  // Both ignore duplicates.
  void enter(EntryPoint entry);
  void observe(std::string kind, Location where, std::string subject, std::string detail = {},
               Phase phase = Phase::kInstall);

  // Observes a document's fault, and tells whether it has none.
  bool readable(const Document& document, Phase phase = Phase::kInstall);
  // Observes a command that the package puts on the PATH, unless it is named after the package.
  void observe_command(std::string_view name, Location where);

  const Package& package;
  const Surroundings& surroundings;
  Manifest manifest;

 private:
  std::set<std::tuple<EntryPoint::Kind, Phase, std::string, std::string, std::vector<std::string>>> entered_;
  std::set<std::tuple<std::string, std::string, std::string, std::string>> observed_;
};

}  // namespace pkgward
