#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/report/wording.h"
#include "analyzer/verdict/package_report.h"

namespace pkgward {

// What to search for in logs and in other packages. Each list is sorted, and raw.
struct Indicators {
  std::vector<std::string> hosts;
  std::vector<std::string> urls;
  std::vector<std::string> paths;
  std::vector<std::string> commands;
  std::vector<std::string> hashes;  // SHA-256 of the archive, and of each layer that is known whole
};

// From code that runs by itself, from notable findings, and from the layers that those lead through.
Indicators indicators_of(const PackageReport& report);
std::vector<NamedList> rows_of(const Indicators& indicators);
nlohmann::ordered_json indicators_to_json(const Indicators& indicators);

// Rewrites URLs and the given hosts so that nothing makes a link of them: hxxps://collect[.]example/x.
std::string defanged(std::string_view text, const std::vector<std::string>& hosts);
// Source stays as it is written; only the words about it are defanged.
PackageReport with_defanged_words(PackageReport report, const std::vector<std::string>& hosts);

// The host that a destination names, or its known tail, as in "*.collect.example". Empty if it has none.
std::string fixed_host(std::string_view destination);
// Empty unless the behaviour uses the network.
std::string host_contacted(const Behaviour& behaviour);
bool is_own_path(std::string_view path);

}  // namespace pkgward
