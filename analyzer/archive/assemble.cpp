#include "analyzer/archive/assemble.h"

#include <algorithm>
#include <filesystem>

#include "analyzer/archive/collisions.h"
#include "analyzer/archive/form.h"
#include "analyzer/archive/placement.h"

namespace pkgward {
namespace {

// The path relative to `subfolder`. Files outside it get a "../" path, since the package's code can still load them.
std::string seen_from(const std::string& subfolder, const std::string& path) {
  if (subfolder.empty() || path.empty()) return path;
  return std::filesystem::path(path).lexically_relative(subfolder);
}

Manifests manifests_in(const ArchiveEntries& entries, Stripping stripping, const std::string& subfolder = "") {
  const Placement placement(entries, stripping);
  Manifests manifests;
  for (const ArchiveEntry& entry : entries) {
    const std::string_view name = entry.file.path;
    if (entry.type == EntryType::kFolder) continue;
    const bool had_package_json = manifests.package_json;
    manifests.notice(seen_from(subfolder, placement.path_of(name)));
    manifests.npm_root |= manifests.package_json && !had_package_json && name.starts_with("package/");
  }
  return manifests;
}

// How one installer unpacks the archive: which listing it reads, and what it strips from the names.
struct Unpacking {
  PackageForm form;
  size_t listing;
  Stripping stripping;
};

std::vector<Unpacking> unpackings_of(const Listings& listings, const ReadHints& hints) {
  const ArchiveEntries& for_pip = listings.all[listings.pip];
  Manifests manifests = manifests_in(for_pip, Stripping::kSharedRoot, hints.subfolder);
  manifests.dist_info = listings.pip_unzips && manifests_in(for_pip, Stripping::kNothing).dist_info;
  const Manifests npm = manifests_in(listings.all[listings.npm], Stripping::kFirstPart, hints.subfolder);
  // npm installs neither a zip nor an archive without a top folder. Both are still read as npm packages, since people
  // pack a folder that way to have it scanned.
  const bool zip_only = listings.pip_unzips && listings.npm == listings.pip;
  const bool for_npm = npm.package_json && !zip_only;
  manifests.package_json = for_npm || (manifests.package_json && !manifests.any_python() && !hints.ecosystem);
  manifests.npm_root = npm.npm_root;

  std::vector<Unpacking> unpackings;
  for (const PackageForm form : forms_of(manifests, hints)) {
    if (form == PackageForm::kNpm && for_npm) {
      unpackings.push_back({form, listings.npm, Stripping::kFirstPart});
    } else {
      unpackings.push_back(
          {form, listings.pip, form == PackageForm::kWheel ? Stripping::kNothing : Stripping::kSharedRoot});
    }
  }
  return unpackings;
}

bool same_reading(const Package& a, const Package& b) {
  return a.form == b.form && std::ranges::equal(a.files, b.files, [](const File& left, const File& right) {
           return left.path == right.path && left.size == right.size && left.content == right.content;
         });
}

}  // namespace

bool holds_python_project(const ArchiveEntries& entries) {
  return manifests_in(entries, Stripping::kSharedRoot).python_build;
}

Package assemble_package(Listings listings, const ReadHints& hints, ReadBudget& budget, Oddities& oddities) {
  std::vector<Unpacking> unpackings = unpackings_of(listings, hints);
  if (oddities.empty() && std::ranges::any_of(unpackings, [](const Unpacking& way) { return way.listing != 0; })) {
    oddities.note(kAmbiguousHeader, "", "the installer and libarchive list different entries");
  }
  // An odd archive may hide files from one reader, so every other reader's listing is unpacked too.
  for (size_t way = 0, ways = unpackings.size(); way < ways && !oddities.empty(); ++way) {
    for (size_t listing = 0; listing < listings.all.size(); ++listing) {
      const Unpacking own = unpackings[way];
      if (listing != own.listing) unpackings.push_back({own.form, listing, own.stripping});
    }
  }

  std::vector<Package> readings;
  const auto add_reading = [&](PackageForm form, std::vector<File> files) {
    if (form != PackageForm::kWheel) {
      for (File& file : files) file.path = seen_from(hints.subfolder, file.path);
    }
    Package reading = make_package(form, ecosystem_of(form), std::move(files));
    const auto same = [&](const Package& other) { return same_reading(other, reading); };
    if (readings.empty() || (!reading.files.empty() && std::ranges::none_of(readings, same))) {
      readings.push_back(std::move(reading));
    }
  };
  for (auto way = unpackings.begin(); way != unpackings.end(); ++way) {
    ArchiveEntries& entries = listings.all[way->listing];
    const bool needed_again = std::ranges::count(way + 1, unpackings.end(), way->listing, &Unpacking::listing) != 0;
    for (size_t i = 0; needed_again && i < entries.size(); ++i) budget.hold(entries[i].file.content.size());
    const Placement placement(entries, way->stripping);
    std::vector<File> files =
        placement.place(needed_again ? ArchiveEntries(entries) : std::move(entries), budget, oddities);
    std::vector<std::vector<File>> outcomes = other_outcomes(files, budget, oddities);
    add_reading(way->form, std::move(files));
    for (std::vector<File>& outcome : outcomes) add_reading(way->form, std::move(outcome));
  }
  Package package = std::move(readings[0]);
  std::move(readings.begin() + 1, readings.end(), std::back_inserter(package.other_readings));
  package.observations = oddities.take();
  return package;
}

}  // namespace pkgward
