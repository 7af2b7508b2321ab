#pragma once

#include <map>

#include "analyzer/archive/package.h"
#include "analyzer/interp/control.h"

namespace pkgward {

// The package's files that code which runs by itself has named. There are more ways to run a file than can be
// followed, so such a file possibly runs, as a function does that was handed to unknown code.
class Mentions {
 public:
  explicit Mentions(Control& control) : control_(control) {}

  // Any text may hold the name of a file.
  void note_text(std::string_view text, Site site) {
    if (runs_by_itself(control_.phase())) note_files_in(text, site);
  }
  // What is handed to something that is not followed may also name a folder, or files by a pattern.
  void note_handed(const Value& value, Site site);
  void note_handed(const Call& call);
  // Some programs look for files of a certain name by themselves.
  void note_command(std::string_view line, Site site);
  // The content of a file that tells a build what to run, whatever the phase is.
  void note_recipe(std::string_view text, Site site);

  bool has(std::string_view name) const { return files_.contains(name); }
  // Where the file was first named.
  std::optional<Site> site_of(const File& file, const Facts& facts) const;

 private:
  void note_files_in(std::string_view text, Site site);
  void note_place(std::string_view path, Site site);

  Control& control_;
  TextMap<Site> files_;               // by the last part of their paths
  TextMap<Site> folders_;             // the same
  TextMap<std::vector<Site>> words_;  // which name a folder only beside the file that holds them, or above it
  std::map<std::string, Site> patterns_;
};

}  // namespace pkgward
