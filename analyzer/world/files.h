#pragma once

#include "analyzer/interp/control.h"

namespace pkgward {

class World;

// The imagined file system: the package's own files, what its code has written, and labelled places on the host.
// Paths here are absolute text that starts with "/" or with a hole such as {package}.
class Files {
 public:
  explicit Files(World& world);

  Value absolute(const Value& path);
  // The same, for a file that is written or deleted.
  Value changed_place(const Value& path);
  const File* own_file(std::string_view path) const;
  Value path_of(const File& file);
  const Value* written(std::string_view path) const;
  // Whether a variable of the user's alone gives the path, and had no part in that of any file that was written.
  bool is_unwritten_setting(const Value& path);
  bool has_written() const { return !written_.empty(); }
  bool has_written(std::string_view path) const { return written_.contains(path); }

  // Two paths that are relative in called code, or start with an unknown, are taken for one only within one run.
  void forget_nameless();

  static bool names_input(std::string_view path);
  Value read(const Value& path, Site site);
  // Empty text names no file, though it resolves to the working folder. Undefined if nothing else is left.
  Value without_empty(const Value& path);
  void write(const Value& given, const Value& content, Site site);
  void link(const Value& name, const Value& source);
  // For a path that unknown code is given, if a login runs or trusts that file.
  void guess_written(const Value& path, Site site);
  // The path of a written file, in whichever folder.
  Value written_with_name(std::string_view name);
  // The content of a download that a command of this name may start.
  Value download_named(std::string_view program);
  // Any download that was saved where a path with a wildcard or an unknown piece may lead.
  Value saved_downloads(std::string_view pattern);
  Value test(const Value& path, Site site);
  Value list(const Value& path, Site site, bool whole_paths);
  // The label of the names that are found there.
  Taint listing_of(const Value& folder, bool is_pattern = false);

 private:
  bool is_name_in_working_folder(const Value& path) const;
  bool presumes_project(const Value& alternative, const Value& path) const;
  Taint labels_of_search(Taint path, Site site);
  Taint labels_of_picking(std::string_view path, Taint naming, Site site);
  void share(std::string_view path, const Value& content);

  World& world_;
  Heap& heap_;
  TextMap<Value> written_;
  Value behind_descriptors_;  // what was written to files without a name
  TextMap<Value> links_;
  Object* shared_ = nullptr;  // by path, so that a function which reads a file runs again when another has written it
  TextSet written_in_run_;
  Taint nameless_labels_ = 0;  // of the written paths of which nothing is known
  std::vector<std::string> nameless_;
};

}  // namespace pkgward
