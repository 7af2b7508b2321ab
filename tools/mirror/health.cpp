#include "tools/mirror/health.h"

namespace pkgward {

std::vector<std::string> Health::faults() {
  constexpr std::chrono::seconds kProbeInterval{1};
  constexpr Clock::time_point kNever;
  // One caller probes, and the others go by what is known.
  const std::unique_lock probing(probing_, std::try_to_lock);
  std::vector<std::string> names;
  for (size_t i = 0; i < failed_at_.size(); ++i) {
    const auto part = static_cast<ServicePart>(i);
    Clock::time_point failed = failed_at_[i];
    // The cache is probed even without a failure, since its disk can fill up between requests.
    const bool is_suspect = failed != kNever || part == ServicePart::kCache;
    if (probing && is_suspect && Clock::now() - (failed != kNever ? failed : cache_probed_) >= kProbeInterval) {
      try {
        probe_(part);
        failed_at_[i].compare_exchange_strong(failed, kNever);
      } catch (const std::exception&) {
        note_failure(part);
      }
      if (part == ServicePart::kCache) cache_probed_ = Clock::now();
    }
    if (failed_at_[i].load() != kNever) names.emplace_back(name_of(part));
  }
  return names;
}

}  // namespace pkgward
