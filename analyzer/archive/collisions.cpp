#include "analyzer/archive/collisions.h"

#include <utf8proc.h>

#include <algorithm>
#include <memory>

#include "analyzer/archive/placement.h"
#include "analyzer/support/path.h"
#include "analyzer/support/symbol.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

bool surely_equal(const File& a, const File& b) { return a.held() && b.held() && a.content == b.content; }

}  // namespace

std::string folded_name(const std::string& path) {
  std::string name = contains(path, "\\") ? normalize_path(replace_all(path, "\\", "/")) : path;
  // Normalising is quadratic in a run of combining marks, and no system takes a longer name.
  constexpr size_t kLongestName = 1024;
  if (is_ascii(name) || name.size() > kLongestName) return lowercase(name);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(name.c_str())), std::free);
  return folded ? reinterpret_cast<const char*>(folded.get()) : lowercase(name);
}

std::vector<std::vector<File>> other_outcomes(const std::vector<File>& files, ReadBudget& budget, Oddities& oddities) {
  TextMap<const File*> last_folded(files.size());
  std::unordered_map<std::string_view, const File*> first_exact(files.size());
  bool duplicates = false;
  bool folding = false;
  for (const File& file : files) {
    const auto [first, is_new] = first_exact.try_emplace(file.path, &file);
    if (!is_new && !surely_equal(*first->second, file)) {
      duplicates = true;
      oddities.note(kDuplicateEntry, file.path, "two entries give it different content");
    }
    const File*& last = last_folded[folded_name(file.path)];
    if (last != nullptr && last->path != file.path && !surely_equal(*last, file)) {
      folding = true;
      oddities.note(kNameCollision, file.path, last->path);
    }
    folding |= contains(file.path, "\\");
    last = &file;
  }
  for (const File& file : files) {
    if (first_exact.contains(folder_of(file.path))) {
      oddities.note(kDuplicateEntry, folder_of(file.path), "it is both a file and a folder");
    }
  }

  std::vector<std::vector<File>> outcomes;
  const auto add_outcome = [&](const auto& content_for, bool windows) {
    std::vector<File>& outcome = outcomes.emplace_back();
    for (const File& file : files) {
      const std::string path = windows ? normalize_path(replace_all(file.path, "\\", "/")) : file.path;
      if (path.empty() || leads_outside(path)) continue;
      const File& content = *content_for(file.path);
      budget.hold(content.content.size());
      outcome.emplace_back(content).path = path;
    }
  };
  if (duplicates) add_outcome([&](const std::string& path) { return first_exact[path]; }, false);
  if (folding) add_outcome([&](const std::string& path) { return last_folded[folded_name(path)]; }, true);
  return outcomes;
}

}  // namespace pkgward
