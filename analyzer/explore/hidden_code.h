#pragma once

#include <vector>

#include "analyzer/ecosystem/manifest.h"
#include "analyzer/model/vocabulary.h"
#include "analyzer/world/mentions.h"

namespace pkgward {

// What could run of a file whose name and first line tell no language: all of it, if it parses, or else the lines that
// follow a prompt, a makefile's recipes, and those that run a download or upload a file. Each entry has only its kind,
// language and target.
std::vector<EntryPoint> code_within(const File& file, Ecosystem ecosystem, const Vocabulary& vocabulary,
                                    const Mentions& mentions);

}  // namespace pkgward
