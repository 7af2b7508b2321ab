#pragma once

#include <array>
#include <deque>
#include <memory_resource>
#include <span>
#include <utility>
#include <vector>

#include "analyzer/model/fact.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/flat_map.h"
#include "analyzer/support/precision.h"
#include "analyzer/support/symbol.h"

namespace pkgward {

// An interned set of marks; 0 is the empty set.
using Taint = uint32_t;
constexpr int kTaintBits = 25;

struct BudgetExceeded {
  std::string_view limit;
};

// The join is set union, in which a proven mark absorbs its possible twin. Past `marks_of_label`, further marks of a
// label become one with no more than the start of a name, so a set may lose evidence but never a label.
class Taints {
 public:
  explicit Taints(const Precision& precision) : precision_(precision) { intern(draft_); }

  Taint mark(const Label* label, Site site, std::string_view detail = {}, uint64_t time = 0);
  Taint merge(Taint a, Taint b) { return a == b || b == 0 ? a : a == 0 ? b : merge_distinct(a, b); }
  // Whether the walk with this number meets the set for the first time.
  bool is_first_in(uint32_t walk, Taint taint) { return std::exchange(walks_[taint], walk) != walk; }

  // For a value that is made of parts. Mixed with what a caller gives, or with chance, it is no longer a probe's
  // result.
  Taint blend(Taint a, Taint b) { return derive(merge(a, b), kBlended); }

  // For a value that no test can trace back to an earlier one: leaves out the probes that only chose among its parts.
  Taint undecided(Taint taint) { return derive(taint, kUndecided); }

  // Those probes alone.
  Taint decisions(Taint taint) { return derive(taint, kDecisions); }
  Taint proven(Taint taint) { return derive(taint, kProven); }
  // The tests of who is watching and when, without those that ordinary code makes all the time.
  Taint telling(Taint taint) { return derive(taint, kTelling); }
  // The credentials, and the whole environment.
  Taint secrets(Taint taint) { return derive(taint, kSecrets); }
  // What a theft or a dropper moves: the secrets and the downloads that a value is known to hold.
  Taint chain_data(Taint taint) { return merge(secrets(proven(taint)), only(proven(taint), label::kResponse)); }
  // The marks that make a condition a guard.
  Taint controls(Taint taint) { return derive(taint, kControls); }
  // The marks that say what a value holds.
  Taint data(Taint taint) { return derive(taint, kData); }
  // Data, and the untested results of probes.
  Taint sources(Taint taint) { return derive(taint, kSources); }
  // The controlling marks, once a test has turned them from a probe's result into a decision.
  Taint decided(Taint taint) { return derive(taint, kDecided); }
  // The same flow, if it rests on a guess. A probe is not known to decide anything then, so it is left out.
  Taint possible(Taint taint) { return derive(taint, kPossible); }
  // The same as `decided`, noting on each probe's result the constants, one a line, that it was compared with.
  Taint compared(Taint taint, std::string_view constants);

  // Equal for two sets that have the same labels.
  uint64_t kinds(Taint taint) const { return sets_[taint].kinds; }
  bool has(Taint taint, std::string_view prefix) const { return may_have(taint, prefix) && has_below(taint, prefix); }
  Taint only(Taint taint, std::string_view prefix) { return may_have(taint, prefix) ? filter(taint, prefix, true) : 0; }
  Taint without(Taint taint, std::string_view prefix) {
    return may_have(taint, prefix) ? filter(taint, prefix, false) : taint;
  }
  // Leaves out the marks that `other` has, at any certainty.
  Taint minus(Taint taint, Taint other);
  // Gives the marks below `prefix` another label.
  Taint relabel(Taint taint, std::string_view prefix, const Label* label);
  std::vector<Mark> marks(Taint taint) const;

 private:
  enum Derived : uint8_t {
    kControls,
    kData,
    kSources,
    kDecided,
    kPossible,
    kBlended,
    kUndecided,
    kProven,
    kDecisions,
    kTelling,
    kSecrets,
    kDerivedCount
  };
  static constexpr Taint kUnset = UINT32_MAX;
  using Ids = std::vector<uint32_t>;
  // What the loops over a set ask of each mark, kept close together.
  struct Key {
    const Label* label = nullptr;
    uint64_t time = 0;
    uint32_t label_number = 0;
    uint32_t twin = 0;      // the first mark that is the same data, or the same test
    uint32_t compared = 0;  // equal for equal constants, and zero for none
    Certainty certainty = Certainty::kProven;
    bool decided = false;
    bool stands_for_many = false;
    bool is_any_variable = false;  // it may be a secret, which the mark that stands for many is known not to be
    // Once they have been made: the set of this mark only, and the marks that differ from it in that one respect.
    Taint alone = 0;
    uint32_t as_decided = kUnset;
    uint32_t as_possible = kUnset;
  };
  struct Set {
    std::span<const uint32_t> ids;
    uint64_t kinds = 0;
    std::array<Taint, kDerivedCount> derived{};
  };

  // The recent answers, by question. To keep them all would cost more than to compute some again.
  class Memo {
   public:
    template <typename Compute>
    Taint get(uint64_t question, Compute compute) {
      if (const Answer& known = slot_of(question); known.question == question) return known.answer;
      const Taint answer = compute();
      if (++misses_ > 2 * answers_.size() && answers_.size() < kMostAnswers) grow();
      slot_of(question) = {question, answer};
      return answer;
    }

   private:
    struct Answer {
      uint64_t question = 0;
      Taint answer = 0;
    };
    static constexpr size_t kMostAnswers = 1 << 16;

    Answer& slot_of(uint64_t question) { return answers_[mix_hash(0, question) & (answers_.size() - 1)]; }
    void grow() {
      for (const Answer& kept : std::exchange(answers_, std::vector<Answer>(4 * answers_.size())))
        slot_of(kept.question) = kept;
    }

    std::vector<Answer> answers_ = std::vector<Answer>(256);
    size_t misses_ = 0;
  };

  static constexpr uint64_t family_bits(std::string_view name) {
    return name.size() < 3 ? UINT64_MAX : uint64_t{1} << ((name[0] * 7U + name[1] * 3U + name[2]) % 64);
  }
  bool may_have(Taint taint, std::string_view prefix) const { return (families_[taint] & family_bits(prefix)) != 0; }
  Taint derive(Taint taint, Derived which) {
    if (taint == 0) return 0;
    const Taint known = sets_[taint].derived[which];
    return known != kUnset ? known : derive_first(taint, which);
  }
  Taint derive_first(Taint taint, Derived which);
  bool has_below(Taint taint, std::string_view prefix) const;
  Ids& draft_of(std::span<const uint32_t> ids);
  Taint intern(Ids& ids);
  Taint alone(uint32_t id);
  Mark mark_at(uint32_t id) const;
  uint32_t intern_mark(Mark mark);
  uint32_t first_twin(const Mark& mark, uint64_t hash);
  uint32_t renewed(uint32_t derived, uint32_t source);
  uint32_t changed(uint32_t id, uint32_t Key::*respect);
  void add(Ids& ids, uint32_t id);
  uint32_t with_compared(uint32_t id, std::string_view constants);
  Taint merge_distinct(Taint a, Taint b);
  Taint filter(Taint taint, std::string_view prefix, bool keep);

  const Precision& precision_;
  std::deque<Mark> marks_;
  std::vector<Key> keys_;  // of `marks_`
  std::vector<Set> sets_;
  std::vector<uint64_t> families_;  // of `sets_`, as a filter: one bit for the start of each label
  std::pmr::monotonic_buffer_resource set_contents_;
  Ids draft_;                    // of the set that is being made
  std::vector<Taint> last_set_;  // that had each label, by its number
  FlatMap<const Label*, uint32_t> label_numbers_;
  FlatTextMap<uint32_t> compared_numbers_ = {{"", 0}};
  // All three by the hash of the contents, or by the next free number after it.
  FlatMap<uint64_t, uint32_t> mark_ids_;
  FlatMap<uint64_t, uint32_t> twin_ids_;
  FlatMap<uint64_t, Taint> set_ids_;
  std::vector<uint32_t> walks_;  // the last one that met each set
  Memo filtered_;
  Memo merged_;
  Memo subtracted_;
  Memo joined_constants_;
};

}  // namespace pkgward
