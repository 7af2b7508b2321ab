#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/store/ledger.h"

namespace pkgward {

// What --store names, or else those of the user's own store and the mirror's that exist. Throws Error if none does.
std::vector<std::string> stores_to_read(const std::string& named);
std::string default_mirror_store();

// The digest, if the target is one and no file has that name.
std::optional<std::string> digest_named_by(const std::string& target);
// The newest report on the digest, before any policy. Throws Error if no store has one.
PackageReport stored_report(const std::string& named_store, const std::string& sha256);
std::vector<Sighting> stored_sightings(const std::string& named_store, const std::string& sha256);
// The digest's archive in `named_cache`, or else in the user's own cache or the mirror's. Empty if it is not there.
std::filesystem::path cached_archive(const std::string& named_cache, const std::string& sha256);

}  // namespace pkgward
