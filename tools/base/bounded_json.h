#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace pkgward {

// Whether to keep the member with this key. The members of the outermost object have depth 1.
using MemberFilter = std::function<bool(int depth, const std::string& key)>;

// Gives a discarded value for text that is not JSON. Throws Error, naming `source`, for nesting beyond `deepest`.
nlohmann::json parse_bounded_json(std::string_view text, int deepest, std::string_view source,
                                  const MemberFilter& keeps = {});
// The member's text, or "" if it has none.
std::string text_member(const nlohmann::json& object, const std::string& key);

}  // namespace pkgward
