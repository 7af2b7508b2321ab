#include "tools/base/bounded_json.h"

#include <nlohmann/json.hpp>

#include "analyzer/support/error.h"

namespace pkgward {

nlohmann::json parse_bounded_json(std::string_view text, int deepest, std::string_view source,
                                  const MemberFilter& keeps) {
  const auto filter = [&](int depth, nlohmann::json::parse_event_t event, const nlohmann::json& parsed) {
    if (depth > deepest) throw Error("{} is nested too deeply", source);
    return event != nlohmann::json::parse_event_t::key || !keeps || keeps(depth, parsed.get_ref<const std::string&>());
  };
  return nlohmann::json::parse(text, filter, false);
}

std::string text_member(const nlohmann::json& object, const std::string& key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

}  // namespace pkgward
