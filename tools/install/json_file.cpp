#include "tools/install/json_file.h"

#include <nlohmann/json.hpp>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/base/bounded_json.h"
#include "tools/lockfile/lockfile.h"

namespace pkgward {
namespace {

constexpr int kDeepestJson = 200;

}  // namespace

nlohmann::json read_json_object(const std::filesystem::path& path) {
  const std::string text = read_text_file(path);
  nlohmann::json value = parse_bounded_json(without_bom(text), kDeepestJson, path.string());
  if (!value.is_object()) throw Error("{} does not hold a JSON object", path.string());
  return value;
}

std::map<std::string, std::pair<std::string, std::string>> packument_dists(const std::string& text,
                                                                           const std::string& source) {
  // A packument can take hundreds of megabytes as a tree, so only /versions/*/dist is kept.
  const auto keep_dists = [](int depth, const std::string& key) {
    return (depth != 1 && depth != 3) || key == (depth == 1 ? "versions" : "dist");
  };
  const nlohmann::json packument = parse_bounded_json(text, kDeepestJson, source, keep_dists);
  if (packument.is_discarded()) throw Error("{} is neither a registry's page nor an archive", source);
  std::map<std::string, std::pair<std::string, std::string>> dists;
  if (!packument.contains("versions")) return dists;
  for (const auto& item : packument["versions"].items()) {
    if (!item.value().contains("dist")) continue;
    const nlohmann::json& dist = item.value()["dist"];
    dists[item.key()] = {text_member(dist, "tarball"), text_member(dist, "integrity")};
  }
  return dists;
}

}  // namespace pkgward
