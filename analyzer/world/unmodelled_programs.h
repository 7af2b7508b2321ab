#pragma once

#include "analyzer/world/processes.h"

namespace pkgward {

// Both give the labels of what may be printed.
Taint guess_at_program(World& world, const Value& program, std::span<const Value> arguments, const Launch& launch);
// For words, or code of a language that is not read, that may hold a command line.
Taint run_lines_within(World& world, std::span<const Value> words, const Launch& launch);
// For what unknown code is given: a list of words that spell such a command.
void run_listed_command(World& world, const Value& given, Site site);

// A script whose name is not known may be any download that was saved there.
void run_saved_downloads(World& world, const Value& path, Language language, Site site);

}  // namespace pkgward
