#include "tools/registry/client_settings.h"

#include <algorithm>
#include <array>
#include <iomanip>
#include <sstream>

#include "analyzer/support/text.h"
#include "tools/base/text_file.h"

namespace pkgward {

std::string environment_value(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

std::string with_final_slash(std::string_view url) {
  return std::string(url) + (url.empty() || url.ends_with('/') ? "" : "/");
}

std::string expand_variables(std::string_view text, Ecosystem ecosystem) {
  std::string expanded;
  for (size_t start = 0; (start = text.find("${")) != std::string_view::npos;) {
    const size_t end = text.find('}', start);
    if (end == std::string_view::npos) break;
    const std::string_view inside = text.substr(start + 2, end - start - 2);
    const std::string name(inside.substr(0, inside.find_first_of("?:-")));
    const std::string_view rest = inside.substr(name.size());
    std::string value = environment_value(name);
    if (value.empty() && rest.starts_with(":-")) value = rest.substr(2);
    const bool is_unset = std::getenv(name.c_str()) == nullptr;
    if (is_unset && rest.starts_with('-')) value = rest.substr(1);
    const bool stays = rest.empty() && (ecosystem == Ecosystem::kPypi ? value.empty() : is_unset);
    expanded += stays ? std::string(text.substr(0, end + 1)) : std::string(text.substr(0, start)) + value;
    text.remove_prefix(end + 1);
  }
  return expanded + std::string(text);
}

bool is_switched_on(std::string_view value) {
  constexpr auto kTrueWords = std::to_array<std::string_view>({"1", "y", "yes", "t", "true", "on"});
  return std::ranges::count(kTrueWords, lowercase(value)) != 0;
}

std::string first_set(std::initializer_list<std::string> values) {
  for (const std::string& value : values) {
    if (!value.empty() && value != "null" && value != "false") return value;
  }
  return "";
}

// The "default" entry is left out: it would send a password to whatever host a lock file names.
ClientSettings read_netrc() {
  ClientSettings logins;
  std::istringstream words(
      optional_text_file(first_set({environment_value("NETRC"), environment_value("HOME") + "/.netrc"})));
  std::string machine;
  ClientSettings fields;
  for (std::string word; words >> word;) {
    if (word.starts_with('#')) {
      std::getline(words, word);
    } else if (word == "machine" || word == "default") {
      machine.clear();
      fields.clear();
      if (word == "machine") words >> machine;
    } else if (words >> std::quoted(fields[word]) && !machine.empty()) {
      logins[lowercase(machine)] = fields["login"] + ":" + fields["password"];
    }
  }
  return logins;
}

}  // namespace pkgward
