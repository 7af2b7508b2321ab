#pragma once

#include <string_view>

#include "analyzer/support/error.h"

namespace pkgward {

// Ends a request with this HTTP status. The text goes to the client.
class Problem : public Error {
 public:
  Problem(int status, std::string_view text) : Error("{}", text), status_(status) {}
  int status() const { return status_; }

 private:
  int status_;
};

}  // namespace pkgward
