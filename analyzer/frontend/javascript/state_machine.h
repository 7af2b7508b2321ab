#pragma once

// For old targets, TypeScript and Babel compile a generator or an async function to one `switch`, which a helper enters
// again for each step. Followed as it stands, that loses the order of the steps, so it is made a generator again.

#include "analyzer/frontend/builder.h"

namespace pkgward::frontend::js {

bool takes_state(const ir::Function& function);
// Both look at the text of a body, which may not be parsed yet.
bool starts_as_steps(std::string_view body);
bool holds_steps(std::string_view body);

// `attempts` is Babel's table of `try` statements, or null.
const ir::Node* recover_generator(Builder& build, const ir::Function& steps, const ir::Node& body,
                                  const ir::Node* attempts);

}  // namespace pkgward::frontend::js
