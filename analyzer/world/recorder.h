#pragma once

#include <map>
#include <set>

#include "analyzer/interp/control.h"
#include "analyzer/interp/outside.h"

namespace pkgward {

// Turns values into facts, and drops those that it has already.
class Recorder {
 public:
  Recorder(Heap& heap, Control& control) : heap_(heap), control_(control) {}

  Facts facts;

  void record(std::string_view kind, Site site, std::span<const RoleValue> roles);
  // Whether a long run of blanks pushes `site` out of sight.
  bool is_far_right(Site site) const;
  // Counts the facts that reach beyond the process, new or not.
  uint64_t effects() const { return effects_; }

  [[nodiscard]] Restore<bool> in_dormant_branch() { return {is_dormant_, true}; }
  // The function whose run by a stranger leads to the facts that follow.
  void set_root(void* root) { root_ = root; }
  // Notes the skipped calls behind a value that matters.
  void demand(Taint taint);
  // The same, but only of the functions that were called with no arguments.
  void demand_getters(Taint taint);
  void note_getter(Site beginning) { getters_.insert(beginning); }
  // Where those functions begin.
  std::set<Site> take_demands() { return std::exchange(demands_, {}); }

  // Marks the requests, from that fact on, whose answers are in `used`.
  void note_used_answers(size_t first_fact, const FlatSet<Taint>& used);
  // These labels are of a password that logs in at a server which the package does not fix.
  void note_login(Taint password);
  // Marks the requests that carry such a password.
  void mark_logins();
  // The names of the variables that were listed there have been tested for it.
  void note_prefix(Site listing, std::string_view prefix);

 private:
  Taint with_prefixes(Taint taint);

  Heap& heap_;
  bool is_dormant_ = false;
  Control& control_;
  void* root_ = nullptr;
  uint64_t effects_ = 0;
  std::set<Site> demands_;
  std::set<Site> getters_;
  std::set<std::pair<Site, std::string>> logins_;  // where each password was taken, and its name
  std::map<Site, Taint> picked_;
  FlatSet<uint64_t> seen_;
  FlatMap<uint64_t, uint32_t> spellings_;  // how many facts each place has had
};

}  // namespace pkgward
