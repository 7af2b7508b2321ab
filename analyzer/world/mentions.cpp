#include "analyzer/world/mentions.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "analyzer/model/hole.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr size_t kLongestText = 1024;
constexpr size_t kLongestMention = 256;
constexpr size_t kShortestEnding = 3;
constexpr size_t kMostPatterns = 64;

// The parts of a command line, an option or a list of paths.
template <typename Visit>
void for_each_path(std::string_view text, Visit visit) {
  constexpr std::string_view kSeparators = " \t\r\n=:;,'\"`@()<>|&";
  for (size_t at = 0, end = 0; at < text.size(); at = end + 1) {
    end = std::min(text.find_first_of(kSeparators, at), text.size());
    if (end > at && end - at <= kLongestMention) visit(text.substr(at, end - at));
  }
}

std::string_view last_part(std::string_view path) {
  path = path.substr(0, path.find_last_not_of("/\\") + 1);
  return path.substr(path.find_last_of("/\\") + 1);
}

bool starts_folder(std::string_view name) { return name.starts_with("index.") || name.starts_with("__"); }

}  // namespace

void Mentions::note_files_in(std::string_view text, Site site) {
  if (!contains_any(text.substr(0, kLongestText), "./")) return;
  for_each_path(text, [&](std::string_view path) {
    if (contains_any(path, "./") && !files_.contains(last_part(path))) files_.emplace(last_part(path), site);
  });
}

void Mentions::note_recipe(std::string_view text, Site site) {
  for (std::string_view line : split(text, '\n')) {
    line = line.substr(0, line.find('#'));
    note_files_in(line, site);
    for_each_path(line, [&](std::string_view path) {
      if (path.starts_with("%.")) note_place(replace_all(path, "%", "*"), site);
    });
  }
}

void Mentions::note_place(std::string_view path, Site site) {
  // That is a regular expression.
  if (contains_any(path, "[^?+")) return;
  const std::string name = replace_all(last_part(path), hole::kUnknown, "*");
  const std::string_view parent = last_part(folder_of(path));
  if (name == "*") {
    folders_.try_emplace(std::string(parent), site);
  } else if (!contains(name, "*")) {
    files_.try_emplace(name, site);
    folders_.try_emplace(name, site);
    // It may be the dotted name of a Python module.
    if (contains(name, ".")) files_.try_emplace(name.substr(name.rfind('.') + 1) + ".py", site);
  } else if (replace_all(name, "*", "").size() >= kShortestEnding && patterns_.size() < kMostPatterns) {
    const bool is_named = !parent.empty() && parent != "." && !hole::is_in(parent);
    patterns_.try_emplace(is_named ? fmt::format("*{}/{}", parent, name) : "*" + name, site);
  }
}

void Mentions::note_handed(const Value& value, Site site) {
  if (!runs_by_itself(control_.phase())) return;
  for (const Value& one : value.alternatives()) {
    const Value& text = one.instance() != nullptr ? one.instance()->text : one;
    if (!text.is_text() || text.size > kLongestText) continue;
    const bool is_sentence = contains(text.text(), " ");
    for_each_path(text.text(), [&](std::string_view path) {
      if (!is_sentence || contains(path, "/")) note_place(path, site);
    });
  }
}

void Mentions::note_handed(const Call& call) {
  for (const Value& argument : call.args) note_handed(argument, call.site);
}

std::optional<Site> Mentions::site_of(const File& file) const {
  const std::string_view name = basename_of(file.path);
  if (const auto found = files_.find(name); found != files_.end()) return found->second;
  const std::string_view folder = folder_of(file.path);
  for (const std::string_view holder : {folder, starts_folder(name) ? folder_of(folder) : folder}) {
    if (const auto found = folders_.find(basename_of(holder)); !holder.empty() && found != folders_.end())
      return found->second;
  }
  const auto fitting = std::ranges::find_if(
      patterns_, [&](const auto& entry) { return fnmatch(entry.first.c_str(), file.path.c_str(), 0) == 0; });
  return fitting != patterns_.end() ? std::optional(fitting->second) : std::nullopt;
}

}  // namespace pkgward
