#pragma once

#include <cstdint>
#include <ctime>
#include <string>
#include <vector>

#include "analyzer/verdict/package_report.h"

namespace pkgward {

// One way in which a steered run's machine differs from the plain one.
struct Twist {
  enum class Kind : uint8_t {
    kHost,
    kUser,
    kUserId,
    kProject,  // the name of the project's folder
    kVariable,
    kNoVariable,
    kFile,
    kFolder,
    kNoFile,
    kLocale,
    kDate,  // YYYY-MM-DD HH:MM, in UTC
    kTimers,
    kAnswer,
    kTerminal,
  };
  Kind kind = Kind::kHost;
  std::string name;  // of a variable or file
  std::string value;

  // "the host name is build-7".
  std::string words() const;
  auto operator<=>(const Twist&) const = default;
};

using Steering = std::vector<Twist>;

std::string steering_words(const Steering& steering);

// The changes that might flip the guard, the likeliest first. Empty if it cannot be steered.
std::vector<Twist> twists_for(const Guard& guard, std::time_t now);

// "probe.host (HOSTNAME) against build-7".
std::string guard_words(const Guard& guard);

// The seconds since 1970 of a kDate's value.
std::time_t time_of_date(const std::string& value);

}  // namespace pkgward
