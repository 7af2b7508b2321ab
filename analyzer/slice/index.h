#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "analyzer/archive/package.h"
#include "analyzer/interp/module.h"
#include "analyzer/model/models.h"
#include "analyzer/support/words.h"

namespace pkgward {

// What one pass over the bytes of a source file tells, without parsing it.
struct FileIndex {
  // Offsets, in order.
  std::vector<uint32_t> sinks;       // where it names a way to the network, a command or evaluation, or hides a name
  std::vector<uint32_t> file_sinks;  // where it may write or delete a file
  std::vector<uint32_t> sources;     // where it names a labelled value, an address or a place on the host
  std::vector<std::string_view> specifiers;  // what JavaScript seems to import
  // Comments and strings, once something has made them worth finding.
  std::optional<ir::Ranges> inert;
  bool imports_all = false;  // a module with sinks, with `*`: then any name may be one
};

bool any_in(const std::vector<uint32_t>& sorted_offsets, uint32_t begin, uint32_t end);

class Indexer {
 public:
  Indexer(const ApiModels& models, Family family);
  FileIndex index(std::string_view text, Language language, std::optional<ir::Ranges> inert = std::nullopt) const;

 private:
  class Pass;
  const ApiModels& models_;
  Family family_;
  WordTable words_;
};

// The indexes of one package's files, each made on first use.
class Indexes {
 public:
  explicit Indexes(const Models& models) : models_(models) {}

  // A unit that was made of the file saves skimming it again.
  const FileIndex& of(const File& file, Family family, ir::Unit* unit = nullptr);
  const FileIndex& of(const Module& module) { return of(*module.file, module.family, module.unit.get()); }
  // The same, with its comments and strings.
  const FileIndex& with_inert(const Module& module);
  bool is_anchor(std::string_view word, Family family) const;

 private:
  const Models& models_;
  std::array<std::optional<Indexer>, kTermNames<Family>.size()> indexers_;
  std::unordered_map<const File*, FileIndex> indexes_;
};

}  // namespace pkgward
