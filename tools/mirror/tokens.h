#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pkgward {

// The secrets that open the service, each with the name of its holder.
class Tokens {
 public:
  // A line is TOKEN or NAME TOKEN. An empty path gives none. Throws Error, naming the line but never a token.
  explicit Tokens(const std::string& path);

  // Takes an Authorization header, and gives the holder's name or empty text. A browser or pip can send a token only
  // as a password, which counts with `as_password`.
  std::string holder_of(std::string_view authorization, bool as_password) const;

 private:
  struct Token {
    std::string holder;
    std::string digest;
  };
  std::vector<Token> tokens_;
};

}  // namespace pkgward
