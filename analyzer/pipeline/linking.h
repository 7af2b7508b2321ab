#pragma once

#include "analyzer/model/fact.h"
#include "analyzer/model/models.h"
#include "analyzer/pipeline/analyzer.h"

namespace pkgward {

// The package with its dependencies' files where its own code would find them. A library that has a model is left
// out, since the model says more than its code.
Package link_packages(const Package& package, std::vector<LinkedPackage> dependencies, const Models& models);

// Unlinks the npm package's direct dependencies, except those that one of the API paths lies in.
void keep_libraries(Package& linked, const Manifest& manifest, const std::vector<std::string>& paths);

// Drops what a dependency does on its own when it is loaded, which its own report holds.
void keep_driven_facts(Facts& facts, const Package& driver, const Package& linked);

}  // namespace pkgward
