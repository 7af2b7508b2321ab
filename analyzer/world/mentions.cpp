#include "analyzer/world/mentions.h"

#include <fmt/core.h>
#include <fnmatch.h>
#include <re2/re2.h>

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

constexpr auto kDefaultPlaces = std::to_array<std::pair<std::string_view, std::string_view>>({
    {" make ", "Makefile makefile GNUmakefile"},
    {" --test", "test *.test.js *.test.mjs *.test.cjs"},
    {" -m pdb", ".pdbrc"},
    {" -m unittest", "test*.py"},
    {" pytest ", "conftest.py test_*.py"},
});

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

bool is_table(std::string_view name) {
  return std::ranges::any_of(std::array{".json", ".toml", ".ini", ".cfg", ".xml", ".csv"},
                             [&](std::string_view ending) { return name.ends_with(ending); });
}

bool starts_folder(std::string_view name) { return name.starts_with("index.") || name.starts_with("__"); }

}  // namespace

void Mentions::note_files_in(std::string_view text, Site site) {
  if (!contains_any(text.substr(0, kLongestText), "./")) return;
  for_each_path(text, [&](std::string_view path) {
    if (contains_any(path, "./") && !files_.contains(last_part(path))) files_.emplace(last_part(path), site);
  });
}

void Mentions::note_command(std::string_view line, Site site) {
  if (!runs_by_itself(control_.phase())) return;
  const size_t name_end = std::min(line.find(' '), line.size());
  const std::string words =
      fmt::format(" {}{} ", last_part(line.substr(0, name_end)), line.substr(name_end, kLongestText));
  for (const auto& [command, places] : kDefaultPlaces) {
    if (contains(words, command)) for_each_path(places, [&](std::string_view place) { note_place(place, site); });
  }
}

void Mentions::note_recipe(std::string_view text, Site site) {
  for (std::string_view line : split(text, '\n')) {
    line = line.substr(0, line.find('#'));
    note_files_in(line, site);
    for_each_path(line, [&](std::string_view path) {
      if (contains_any(path, "%*")) note_place(replace_all(path, "%", "*"), site);
    });
  }
}

void Mentions::note_place(std::string_view path, Site site) {
  static const RE2 wildcards(R"((?:\[[^\]]*\]|[?*]|\xEF\xB7.)+)", RE2::Latin1);
  const bool is_path = path.starts_with("./") || path.starts_with(hole::kPackage);
  // That is a regular expression.
  if (!is_path && contains_any(path, "[^?+")) return;
  std::string name(last_part(path));
  if (contains_any(name, "[?*\xEF")) RE2::GlobalReplace(&name, wildcards, "*");
  const std::string_view parent = last_part(folder_of(path));
  if (name == "*") {
    folders_.try_emplace(std::string(parent), site);
  } else if (!contains(name, "*")) {
    files_.try_emplace(name, site);
    if (name != path) {
      folders_.try_emplace(name, site);
    } else if (std::vector<Site>& sites = words_[name]; sites.empty() || sites.back().source != site.source) {
      sites.push_back(site);
    }
    // It may be the dotted name of a Python module.
    if (contains(name, ".")) files_.try_emplace(name.substr(name.rfind('.') + 1) + ".py", site);
  } else if (replace_all(name, "*", "").size() >= kShortestEnding) {
    // Each pattern is tried on each file, so the later ones together name all files.
    if (patterns_.size() >= kMostPatterns) {
      patterns_.try_emplace("*", site);
      return;
    }
    const bool is_named = !parent.empty() && !contains_any(parent, ".*") && !hole::is_in(parent);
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

std::optional<Site> Mentions::site_of(const File& file, const Facts& facts) const {
  const std::string_view name = basename_of(file.path);
  if (const auto found = files_.find(name); found != files_.end()) return found->second;
  const std::string_view folder = folder_of(file.path);
  for (const std::string_view holder : {folder, starts_folder(name) ? folder_of(folder) : folder}) {
    if (holder.empty()) continue;
    if (const auto found = folders_.find(basename_of(holder)); found != folders_.end()) return found->second;
    const auto word = words_.find(basename_of(holder));
    if (word == words_.end() || is_table(name)) continue;
    const auto near = std::ranges::find_if(
        word->second, [&](Site site) { return facts.sources[site.source].file.starts_with(folder_of(holder)); });
    if (near != word->second.end()) return *near;
  }
  const auto fitting = std::ranges::find_if(
      patterns_, [&](const auto& entry) { return fnmatch(entry.first.c_str(), file.path.c_str(), 0) == 0; });
  return fitting != patterns_.end() ? std::optional(fitting->second) : std::nullopt;
}

}  // namespace pkgward
