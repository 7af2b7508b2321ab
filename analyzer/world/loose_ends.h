#pragma once

#include <map>

#include "analyzer/interp/control.h"
#include "analyzer/model/labels.h"

namespace pkgward {

// The evaluator does not know every way that a value can travel. So code does not pass if it
// makes one of the gravest values, which is seen to reach no sink, and also gives a sink something that is not known.
class LooseEnds {
 public:
  LooseEnds(Heap& heap, Control& control) : heap_(heap), control_(control) {}

  void note_made(Taint taint);
  // Of a request to a fixed host.
  void note_answer(Taint answer);
  // The environment has gone into that of a process, or an answer into a file or an interpreter.
  void note_traced(Taint taint, std::string_view label) {
    traced_ = heap_.taints.merge(traced_, heap_.taints.only(taint, label));
  }
  void note_request(const Value& destination, std::span<const Value> parts, Site site);
  void note_command(const Value& command, Site site);
  // Undefined for an interpreter that waits for its input.
  void note_code(const Value& code, Site site);
  // At the end of a run. Returns whether a grave value was seen to reach no sink.
  bool report(Facts& facts);
  // After all runs: what one of them made and none took to a sink, beside any sink that is given nothing known.
  void report_stranded(Facts& facts);

 private:
  bool is_explained(const Value& value);
  bool is_vague(const Value& value, int depth);
  void note_sink(std::map<Site, Fact>& sinks, std::string_view kind, const Value& subject, Site site);

  void add_sink(std::map<Site, Fact>& sinks, std::string_view kind, const Value& subject, Site site, Phase phase);

  Heap& heap_;
  Control& control_;
  Taint made_ = 0;
  Taint traced_ = 0;
  std::map<Site, Fact> requests_;
  std::map<Site, Fact> known_requests_;
  std::map<Site, Fact> commands_;
  std::map<Site, Fact> evaluations_;
  bool has_requested_ = false;
  // These are of all runs.
  Taint ever_made_ = 0;
  Taint ever_traced_ = 0;
  std::map<Site, Fact> open_requests_;
  std::map<Site, Fact> open_commands_;
};

}  // namespace pkgward
