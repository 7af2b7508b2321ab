#include "analyzer/model/pattern.h"

#include <re2/re2.h>

#include "analyzer/model/hole.h"
#include "analyzer/support/text.h"

namespace pkgward {

Pattern::Pattern(const std::vector<std::string>& alternatives)
    : expression_("(?:" + join(alternatives, ")|(?:") + ")") {}

Pattern::~Pattern() = default;

const RE2& Pattern::compiled() const {
  std::call_once(once_, [this] {
    RE2::Options options;
    options.set_case_sensitive(false);
    options.set_log_errors(false);
    options.set_never_capture(true);
    options.set_dot_nl(true);
    compiled_ = std::make_unique<RE2>(hole::read(expression_), options);
  });
  return *compiled_;
}

bool Pattern::matches(std::string_view text) const { return RE2::PartialMatch(text, compiled()); }

const std::string& Pattern::fault() const { return compiled().error(); }

}  // namespace pkgward
