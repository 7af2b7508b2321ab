#pragma once

#include <thread>

#include "tools/mirror/admission.h"

namespace pkgward {

// Posts each new hold to the webhook, from its own thread. Pending posts are kept in the store, so they are retried
// until they arrive, even after a restart, and only one replica sends each.
class Announcer {
 public:
  // `service_url` ends with a slash.
  Announcer(Admission& admission, std::string service_url);

 private:
  void announce_until(const std::stop_token& stop);
  void announce(const std::string& sha256);

  Admission& admission_;
  const std::string service_url_;
  RegistryConfig config_;
  HttpClient http_;
  std::jthread thread_;
};

}  // namespace pkgward
