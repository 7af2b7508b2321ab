#pragma once

#include "analyzer/interp/control.h"

namespace pkgward {

class World;

// Environment variables, and the labels that names bring with them.
class Environment {
 public:
  explicit Environment(World& world);

  Value read(const Value& name, Site site);
  // An open list of two kinds of name: one that any test may accept, and one that starts with no prefix that the code
  // asks for. Only the second stands for the whole environment, so code that picks by a prefix does not get that.
  Value names(Site site);
  // Notes a test of `name` for any of the prefixes. Returns whether the test is known to fail.
  bool lacks_prefix(const Value& name, std::span<const Value> prefixes);
  void write(const Value& name, const Value& value, Site site);
  bool was_written(std::string_view name) const { return written_.contains(name); }
  Value shell_variable(std::string_view name, Site site);
  const NameSource& name_source(Channel channel, std::string_view name);

 private:
  Value package_setting(std::string_view name, Site site);

  World& world_;
  Heap& heap_;
  Object* assigned_;  // what the package has set in its user's process, for the functions that are called later
  TextSet written_;
  std::array<TextMap<NameSource>, kTermNames<Channel>.size()> name_sources_;
};

}  // namespace pkgward
