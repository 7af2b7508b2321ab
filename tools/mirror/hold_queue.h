#pragma once

#include "tools/mirror/admission.h"

namespace pkgward {

// All that the mirror knows of one digest, however it came in. The assessment is of its gravest sighting.
struct QueueEntry : Assessment {
  Sighting sighting;
  bool is_held = false;
  std::vector<std::string> places;
};

struct QueuePage {
  std::vector<QueueEntry> entries;
  std::optional<QueuePlace> next;
  size_t total = 0;
};

// Judges the digest anew and records that. Empty if it was never seen.
std::optional<QueueEntry> queue_entry(Admission& admission, const std::string& sha256);
// The highest risk first.
QueuePage read_queue(Admission& admission, const std::optional<QueuePlace>& after, size_t most);
size_t count_held(Admission& admission);
// The `admission` member of the entry's package object, with its places and who asked for it.
nlohmann::ordered_json admission_json(Admission& admission, const QueueEntry& entry);

}  // namespace pkgward
