#pragma once

#include <vector>

#include "analyzer/value/taint.h"

namespace pkgward {

// A caller's objects have no identity here, yet one function may store a secret or a download in one and another read
// it there. So a field of that name possibly holds it, in whatever unknown object it is read.
class ForeignFields {
 public:
  explicit ForeignFields(Taints& taints) : taints_(taints) {}

  void store(Symbol name, Taint data) {
    Taint& held = fields_[name].data;
    const Taint before = std::exchange(held, taints_.merge(held, data));
    if (taints_.kinds(held) != taints_.kinds(before)) used_.filled.push_back(name);
  }
  Taint read(Symbol name) {
    Field& field = fields_[name];
    if (std::exchange(field.read_in, run_) != run_) used_.read.push_back(name);
    return field.data;
  }

  struct Used {
    std::vector<Symbol> read;
    std::vector<Symbol> filled;  // with a new kind of data
  };
  // Since it was last asked.
  Used take_used() {
    ++run_;
    return std::exchange(used_, {});
  }

 private:
  struct Field {
    Taint data = 0;
    uint32_t read_in = 0;
  };

  Taints& taints_;
  FlatMap<Symbol, Field> fields_;
  Used used_;
  uint32_t run_ = 1;
};

}  // namespace pkgward
