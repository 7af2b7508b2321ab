#pragma once

#include "tools/mirror/routes.h"

namespace pkgward {

// Which of a package's releases a resolver is offered.
class Resolution {
 public:
  // The releases come from sighting_of(). Other methods refer to them by index.
  Resolution(IncomingCall& call, std::vector<Sighting> releases, bool is_stale);

  const Sighting& release(size_t position) const { return offers_[position].sighting; }
  size_t size() const { return offers_.size(); }
  bool was_seen(size_t position) const { return !release(position).key.sha256.empty(); }

  // A line is a fallback order: the releases that a resolver would try in turn if each were missing.
  void add_line(std::vector<size_t> line) { lines_.push_back(std::move(line)); }
  bool has_unjudged_choice() const;
  // Scans each line in order until a release passes, within the --wait time.
  void judge_ahead();
  // For each release, why it is hidden, or empty text. Logs hidden ones, and records a request for each line's first.
  std::vector<std::string> hide();
  // The same for a request that names one exact release.
  std::string refuse_named();

 private:
  struct Offer {
    Sighting sighting;
    std::shared_ptr<const Ruling> ruling;  // null if it is unscanned and the policy has no objection
    bool is_scanned = false;

    bool is_refused() const { return ruling && !ruling->admitted; }
  };
  // The refused releases at the start of a line, and the first one after them if that is not yet judged.
  struct Outlook {
    std::vector<size_t> refused;     // those that were scanned
    std::optional<size_t> unjudged;  // the first that is not refused, unless it is known to pass
  };

  Outlook outlook_of(const std::vector<size_t>& line) const;
  bool judges_ahead() const;

  IncomingCall& call_;
  const bool is_stale_;
  std::vector<Offer> offers_;
  std::vector<std::vector<size_t>> lines_;
};

}  // namespace pkgward
