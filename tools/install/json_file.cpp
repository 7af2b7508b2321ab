#include "tools/install/json_file.h"

#include <nlohmann/json.hpp>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/lockfile/lockfile.h"

namespace pkgward {

nlohmann::json read_json_object(const std::filesystem::path& path) {
  const std::string text = read_text_file(path);
  constexpr int kDeepest = 200;
  const auto shallow = [&](int depth, nlohmann::json::parse_event_t, nlohmann::json&) {
    if (depth > kDeepest) throw Error("{} is nested too deeply", path.string());
    return true;
  };
  nlohmann::json value = nlohmann::json::parse(without_bom(text), shallow, false);
  if (!value.is_object()) throw Error("{} does not hold a JSON object", path.string());
  return value;
}

std::string text_member(const nlohmann::json& object, const std::string& key) {
  return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : "";
}

}  // namespace pkgward
