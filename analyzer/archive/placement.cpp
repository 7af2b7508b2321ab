#include "analyzer/archive/placement.h"

#include <algorithm>
#include <map>

#include "analyzer/support/path.h"
#include "analyzer/support/symbol.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// pip's split, which takes a backslash for a separator on every system.
std::pair<std::string_view, std::string_view> split_leading_folder(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of('/'), name.size()));
  name.remove_prefix(std::min(name.find_first_not_of('\\'), name.size()));
  const size_t end = std::min(name.find_first_of("/\\"), name.size());
  return {name.substr(0, end), name.substr(std::min(end + 1, name.size()))};
}

bool share_root(const ArchiveEntries& entries) {
  return std::ranges::all_of(entries, [&](const ArchiveEntry& entry) {
    const std::string_view root = split_leading_folder(entry.file.path).first;
    return !root.empty() && root == split_leading_folder(entries[0].file.path).first;
  });
}

// On any system, so with either separator and with a drive letter.
bool climbs_or_is_absolute(std::string_view name) {
  if (name.starts_with('/') || name.starts_with('\\') || (name.size() > 1 && name[1] == ':')) return true;
  return contains(name, "..") && contains('/' + replace_all(name, "\\", "/") + '/', "/../");
}

std::vector<File> place_as_npm(ArchiveEntries entries, const Placement& placement) {
  TextSet ignore_files;
  for (const ArchiveEntry& entry : entries) {
    if (entry.type == EntryType::kFile && entry.file.path.ends_with("/.npmignore"))
      ignore_files.insert(entry.file.path);
  }
  std::vector<File> files;
  files.reserve(entries.size());
  for (auto& [file, type, link, offset] : entries) {
    if (type != EntryType::kFile) continue;
    if (file.path.ends_with("/.gitignore")) {
      file.path = std::string(folder_of(file.path)) + "/.npmignore";
      if (ignore_files.contains(file.path)) continue;
    }
    const bool skipped = climbs_or_is_absolute(file.path) && contains(file.path.substr(file.path.find('/') + 1), "../");
    file.path = placement.path_of(file.path);
    if (!file.path.empty() && !skipped) files.push_back(std::move(file));
  }
  return files;
}

// The folder that pip unpacks into: it creates links, and later entries are written through them.
class LinkedTree {
 public:
  LinkedTree(ReadBudget& budget, Oddities& oddities) : budget_(budget), oddities_(oddities) {}

  void write(std::string_view path, File file) {
    const std::optional<std::string> place = resolve(path);
    if (!place) return oddities_.note(kPathEscape, path, "is written through a link that leaves the package");
    file.path = *place;
    newest_[file.path] = files_.size();
    files_.push_back(std::move(file));
  }

  void add_hard_link(const std::string& path, std::string_view target) {
    const std::optional<std::string> place = resolve(target);
    if (const auto found = newest_.find(place.value_or("")); found != newest_.end())
      write(path, copy_of(found->second));
  }

  void add_symbolic_link(const std::string& path, const std::string& target) {
    const std::optional<std::string> folder = resolve(folder_of(path));
    if (!folder) return oddities_.note(kPathEscape, path, "is written through a link that leaves the package");
    const std::string place = join_path(*folder, basename_of(path));
    const auto [link, is_new] = links_.try_emplace(place, target);
    if (newest_.contains(place) || link->second != target) oddities_.note(kDuplicateEntry, place, "a link replaces it");
    link->second = target;
  }

  // Each link becomes a copy of the file, or of the files in the folder, that it leads to.
  std::vector<File> finish() {
    for (const auto& [path, target] : links_) {
      const std::optional<std::string> place = resolve(path);
      if (!place) oddities_.note(kLinkEscape, path, target);
      if (const auto file = newest_.find(place.value_or("")); file != newest_.end()) add_copy(path, file->second);
    }
    for (const auto& [path, target] : links_) {
      const std::optional<std::string> place = resolve(path);
      if (place) copy_folder(place->empty() ? "" : *place + '/', path + '/');
    }
    return std::move(files_);
  }

 private:
  File copy_of(size_t index) {
    budget_.check_entries(files_.size() + 1);
    budget_.hold(files_[index].content.size());
    return files_[index];
  }

  void add_copy(const std::string& path, size_t index) {
    budget_.hold(path.size());
    files_.emplace_back(copy_of(index)).path = path;
    newest_[path] = files_.size() - 1;
  }

  void copy_folder(const std::string& from, const std::string& to) {
    std::vector<size_t> below;
    for (auto file = newest_.lower_bound(from); file != newest_.end() && file->first.starts_with(from); ++file) {
      below.push_back(file->second);
    }
    for (const size_t index : below) add_copy(to + files_[index].path.substr(from.size()), index);
  }

  // Follows links as the kernel does. Nothing if the path leaves the package or never ends.
  std::optional<std::string> resolve(std::string_view path) const {
    constexpr int kMostLinks = 40;
    constexpr size_t kLongestPath = 4096;
    std::string done;
    std::string rest(path);
    for (size_t at = 0, hops = 0; at < rest.size();) {
      if (rest.starts_with('/') || rest.size() > kLongestPath || hops > kMostLinks) return std::nullopt;
      const std::string_view part = std::string_view(rest).substr(at, rest.find('/', at) - at);
      at += part.size() + 1;
      if (part.empty() || part == ".") continue;
      if (part == ".." && done.empty()) return std::nullopt;
      if (part != "..") done.append(done.empty() ? "" : "/").append(part);
      const auto link = part == ".." ? links_.end() : links_.find(done);
      if (part == ".." || link != links_.end()) done.resize(folder_of(done).size());
      if (link == links_.end()) continue;
      rest = link->second + '/' + rest.substr(std::min(at, rest.size()));
      at = 0;
      ++hops;
    }
    return done;
  }

  ReadBudget& budget_;
  Oddities& oddities_;
  std::vector<File> files_;
  std::map<std::string, size_t> newest_;  // indexes into files_, by path
  std::map<std::string, std::string> links_;
};

std::vector<File> place_as_pip(ArchiveEntries entries, const Placement& placement, LinkedTree tree) {
  const bool hard_links = std::ranges::count(entries, EntryType::kHardLink, &ArchiveEntry::type) != 0;
  TextMap<std::string> paths;  // by normalised name, which is how Python finds the target of a hard link
  for (auto& [file, type, link, offset] : entries) {
    const std::string path = placement.path_of(file.path);
    if (path.empty() || leads_outside(path)) continue;
    if (hard_links) paths[normalize_path(file.path)] = path;
    if (type == EntryType::kFile || type == EntryType::kUnknown) tree.write(path, std::move(file));
    if (type == EntryType::kSymbolicLink) tree.add_symbolic_link(path, link);
    if (type == EntryType::kHardLink) tree.add_hard_link(path, paths[normalize_path(link)]);
  }
  return tree.finish();
}

}  // namespace

bool leads_outside(std::string_view path) { return path.starts_with('/') || path == ".." || path.starts_with("../"); }

Placement::Placement(const ArchiveEntries& entries, Stripping stripping)
    : stripping_(stripping == Stripping::kSharedRoot && !share_root(entries) ? Stripping::kNothing : stripping) {}

std::string Placement::path_of(std::string_view name) const {
  if (stripping_ == Stripping::kSharedRoot) name = split_leading_folder(name).second;
  if (stripping_ == Stripping::kFirstPart) {
    name.remove_prefix(std::min(name.find_first_not_of('/', name.find('/')), name.size()));
    // node-tar takes off Windows roots on every system.
    for (size_t before = 0; before != name.size();) {
      before = name.size();
      if (name.size() > 1 && name[1] == ':' && std::isalpha(static_cast<unsigned char>(name[0])) != 0)
        name.remove_prefix(2);
      name.remove_prefix(std::min(name.find_first_not_of("/\\"), name.size()));
    }
  }
  const bool plain = !name.starts_with('.') && !name.ends_with('/') && !contains(name, "/.") && !contains(name, "//");
  return plain ? std::string(name) : normalize_path(name);
}

std::vector<File> Placement::place(ArchiveEntries entries, ReadBudget& budget, Oddities& oddities) const {
  TextSet folders;
  for (const auto& [file, type, link, offset] : entries) {
    const std::string_view below_root = std::string_view(file.path).substr(file.path.find('/') + 1);
    if (climbs_or_is_absolute(file.path) || (stripping_ != Stripping::kNothing && climbs_or_is_absolute(below_root))) {
      oddities.note(kPathEscape, file.path, "has an absolute name, or one that climbs");
    }
    if (type == EntryType::kHardLink && climbs_or_is_absolute(link)) oddities.note(kLinkEscape, file.path, link);
    if (type == EntryType::kFolder) folders.insert(path_of(file.path));
  }
  std::vector<File> files = stripping_ == Stripping::kFirstPart
                                ? place_as_npm(std::move(entries), *this)
                                : place_as_pip(std::move(entries), *this, LinkedTree(budget, oddities));
  for (const File& file : files) {
    if (folders.contains(file.path)) oddities.note(kDuplicateEntry, file.path, "it is both a file and a folder");
  }
  return files;
}

}  // namespace pkgward
