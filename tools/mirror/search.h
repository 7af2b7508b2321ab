#pragma once

#include <nlohmann/json_fwd.hpp>

#include "tools/store/store.h"

namespace pkgward {

// What to look for in stored reports. A package must fit every part that is not empty.
struct Question {
  // Takes a host, defanged or in a URL; a part of a path, in which ~ is the home folder; and a rule's id, with * for
  // any text, or a category. Throws Problem 400 if all are empty.
  Question(std::string_view given_host, std::string_view given_path, std::string_view given_rule);

  std::string host;
  std::string path;
  std::string rule;
};

struct SearchMatch {
  struct Evidence {
    std::string text;  // a phrase that continues "it ..."
    Phase phase = Phase::kCall;
    std::string file;
    uint32_t line = 1;
  };
  PackageReport package;  // its identity and its verdict before any policy, and no more
  std::vector<Evidence> evidence;
};

struct SearchResult {
  std::vector<SearchMatch> matches;  // one for each digest, in their order
  size_t searched = 0;               // digests, if the search went to the end
  std::string next;                  // the cursor for the next page, if it did not
};

// Searches the stored reports of every engine, starting at the first digest greater than `after`.
SearchResult search_store(Store& store, const Question& question, std::string after, size_t most);
nlohmann::ordered_json search_json(const SearchResult& result);

}  // namespace pkgward
