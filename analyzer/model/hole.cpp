#include "analyzer/model/hole.h"

#include <array>
#include <utility>

#include "analyzer/support/text.h"

namespace pkgward::hole {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kSpellings = {{
    {kUnknown, "{?}"},
    {kHome, "{home}"},
    {kTemporary, "{tmp}"},
    {kPackage, "{package}"},
    {kProject, "{project}"},
    {kPlatform, "{platform}"},
}};

}  // namespace

size_t find(std::string_view text) {
  for (size_t at = text.find(kPrefix); at != std::string_view::npos; at = text.find(kPrefix, at + 1)) {
    const std::string_view candidate = text.substr(at, kSize);
    if (candidate >= kUnknown && candidate <= kPlatform) return at;
  }
  return std::string_view::npos;
}

std::string spell(std::string_view text) {
  std::string spelled(text);
  if (!is_in(text)) return spelled;
  for (const auto& [marker, name] : kSpellings) spelled = replace_all(spelled, marker, name);
  return spelled;
}

std::string read(std::string_view spelled) {
  std::string text(spelled);
  if (!contains(spelled, "{")) return text;
  for (const auto& [marker, name] : kSpellings) text = replace_all(text, name, marker);
  return text;
}

std::string installed_python_module(std::string_view dotted_name) {
  return std::string(kProject) + "/site-packages/" + replace_all(dotted_name, ".", "/") + "/__init__.py";
}

}  // namespace pkgward::hole
