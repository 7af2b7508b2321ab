#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analyzer/support/observation.h"

namespace pkgward {

// The kinds that rules/models/archive.toml declares.
constexpr std::string_view kHiddenData = "archive.hidden-data";
constexpr std::string_view kAmbiguousHeader = "archive.ambiguous-header";
constexpr std::string_view kUnusualEntry = "archive.unusual-entry";
constexpr std::string_view kDuplicateEntry = "archive.duplicate-entry";
constexpr std::string_view kNameCollision = "archive.name-collision";
constexpr std::string_view kPathEscape = "archive.path-escape";
constexpr std::string_view kLinkEscape = "archive.link-escape";

// Collects what is odd about one archive: each remark once, and a bounded number of each kind.
class Oddities {
 public:
  void note(std::string_view kind, std::string_view subject, std::string_view detail);
  bool empty() const { return noted_.empty(); }
  std::vector<Observation> take() { return std::move(noted_); }

 private:
  std::vector<Observation> noted_;
};

}  // namespace pkgward
