#pragma once

#include <string>
#include <string_view>

namespace pkgward {

// printable(), escaped for an element's content. An attribute's value needs its quotes escaped too.
std::string html_text(std::string_view text);

}  // namespace pkgward
