#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace pkgward::frontend::python {

// What a string literal's prefix and opening quote say.
struct Quoting {
  bool raw = false;
  bool bytes = false;
  bool formatted = false;
  size_t prefix_size = 0;
  std::string_view quote;  // one or three characters; empty if no literal starts here

  size_t opening_size() const { return prefix_size + quote.size(); }
};

Quoting quoting_at(std::string_view text);

// The value of one or more adjacent pieces of string literals.
struct StringValue {
  void append(std::string_view content, const Quoting& quoting);

  std::string text;
  size_t escaped_alphanumerics = 0;
};

double number_value(std::string_view literal);

// Python compares names in NFKC form.
std::string normalized_name(std::string_view name);

}  // namespace pkgward::frontend::python
