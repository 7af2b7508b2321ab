#pragma once

#include <deque>
#include <map>
#include <tuple>
#include <vector>

#include "analyzer/model/fact.h"
#include "analyzer/support/flat_map.h"

namespace pkgward {

// An interned set of marks; 0 is the empty set.
using Taint = uint32_t;

// The join is set union. A set keeps four marks of each label: overflow loses evidence, never a label.
class Taints {
 public:
  Taints() { intern({}); }

  Taint mark(const Label* label, Site site, std::string_view detail = {});
  Taint merge(Taint a, Taint b) { return a == b || b == 0 ? a : a == 0 ? b : merge_distinct(a, b); }
  // The marks that make a condition a guard.
  Taint controls(Taint taint) { return taint == 0 ? 0 : parts_of(taint).controls; }
  // All the other marks.
  Taint data(Taint taint) { return taint == 0 ? 0 : parts_of(taint).data; }
  // The same for two sets that have the same labels.
  uint64_t kinds(Taint taint) const;
  Taint only(Taint taint, std::string_view prefix) { return filter(taint, prefix, true); }
  Taint without(Taint taint, std::string_view prefix) { return filter(taint, prefix, false); }
  // Gives the marks below `prefix` another label.
  Taint relabel(Taint taint, std::string_view prefix, const Label* label);
  bool has(Taint taint, std::string_view prefix) const;
  // Notes on each controlling mark that it was compared with `constant`.
  Taint compared(Taint taint, std::string_view constant);
  // The same marks, carried by so many more guesses.
  Taint blurred(Taint taint, uint8_t guesses = 1) { return blurs && taint != 0 ? blur_marks(taint, guesses) : taint; }
  std::vector<Mark> marks(Taint taint) const;

  bool blurs = false;

 private:
  using Set = std::vector<uint32_t>;

  Taint intern(Set set);
  uint32_t intern_mark(Mark mark);
  uint32_t with_compared(uint32_t mark, std::string_view constants);
  Taint merge_distinct(Taint a, Taint b);
  Taint blur_marks(Taint taint, uint8_t guesses);
  struct Parts {
    Taint controls = 0;
    Taint data = 0;
  };
  Parts parts_of(Taint taint);
  Taint filter(Taint taint, std::string_view prefix, bool keep);

  std::deque<Mark> marks_;
  std::map<std::tuple<const Label*, Site, std::string_view, std::string_view, uint8_t>, uint32_t> mark_ids_;
  std::vector<const Set*> sets_;
  std::map<Set, Taint> set_ids_;
  FlatMap<uint64_t, Taint> merged_;
  FlatMap<uint64_t, Taint> blurred_;
  FlatMap<uint64_t, uint32_t> merged_marks_;
  std::vector<Parts> parts_;  // by set; both 0 until asked for
};

}  // namespace pkgward
