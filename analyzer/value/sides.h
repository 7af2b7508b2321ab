#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

namespace pkgward {

// What must have happened for one alternative of a choice to be the value: the sides that some splits of control took.
// Only the first few are kept, which at worst lets through a mix that never occurs.
class Sides {
 public:
  static constexpr uint32_t kMostOfSplit = 8;

  Sides() = default;
  Sides(uint32_t split, uint32_t side) : taken_{split * kMostOfSplit + side} {}

  bool empty() const { return taken_[0] == 0; }
  // Where both hold, and where either does.
  Sides both(const Sides& other) const;
  Sides either(const Sides& other) const;

 private:
  friend class Splits;
  std::array<uint32_t, 4> taken_{};
};

// Numbers the splits, and knows which of them stand for a single event. Times are those of the heap's clock.
class Splits {
 public:
  uint32_t add(uint32_t now);
  // Those made in that span stand for several events from now on, of which each may have taken another side.
  void repeat(uint32_t first, uint32_t last);
  bool exclude(const Sides& one, const Sides& other) const;

 private:
  std::multimap<uint32_t, uint32_t> single_by_time_;
  std::vector<bool> is_single_ = {false};
};

}  // namespace pkgward
