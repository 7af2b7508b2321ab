#pragma once

#include <string>
#include <string_view>

// Text with unknown pieces holds a Unicode noncharacter for each. Such text can still be cut, joined, matched and
// parsed, and no honest source contains one.
namespace pkgward::hole {

constexpr std::string_view kPrefix = "\xEF\xB7";
constexpr std::string_view kUnknown = "\xEF\xB7\x90";
constexpr std::string_view kHome = "\xEF\xB7\x91";
constexpr std::string_view kTemporary = "\xEF\xB7\x92";
constexpr std::string_view kPackage = "\xEF\xB7\x93";
constexpr std::string_view kProject = "\xEF\xB7\x94";
constexpr std::string_view kPlatform = "\xEF\xB7\x95";
constexpr size_t kSize = kUnknown.size();

// Where the first one is, or npos.
size_t find(std::string_view text);
inline bool is_in(std::string_view text) { return find(text) != std::string_view::npos; }
inline std::string_view known_start(std::string_view text) { return text.substr(0, find(text)); }
// To and from the spelling in rules and reports: {?}, {home}, {tmp}, {package}, {project}, {platform}.
std::string spell(std::string_view text);
std::string read(std::string_view spelled);
// The file of another distribution's package.
std::string installed_python_module(std::string_view dotted_name);

}  // namespace pkgward::hole
