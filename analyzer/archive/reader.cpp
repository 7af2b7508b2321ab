#include "analyzer/archive/reader.h"

#include "analyzer/archive/assemble.h"
#include "analyzer/archive/decompressor.h"
#include "analyzer/archive/form.h"
#include "analyzer/archive/tar.h"
#include "analyzer/archive/tar_header.h"
#include "analyzer/archive/zip.h"
#include "analyzer/archive/zip_directory.h"
#include "analyzer/support/digest.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr std::string_view kZipMagic = "PK\x03\x04";

bool starts_like_tar(std::string_view head) {
  constexpr size_t kMagicOffset = 257;
  return compression_of(head) != Compression::kNone || has_tar_checksum(head) ||
         (head.size() > kMagicOffset && head.substr(kMagicOffset).starts_with(std::string_view("ustar\0", 6)));
}

Package read_source_file(const ByteSource& source, std::string_view name, std::string_view head, ReadBudget& budget) {
  if (!has_source_extension(name) && !head.starts_with("#!")) {
    throw Error("not a package: neither a tar or zip archive nor a source file");
  }
  if (budget.bytes_to_hold(name, source.size(), {}) < source.size()) {
    throw LimitError(budget.limits(), &Limits::file_bytes, "for one file");
  }
  const std::string extension = lowercase(extension_of(name));
  const bool python = extension.starts_with(".py") || extension == ".pth" ||
                      (head.starts_with("#!") && contains(head.substr(0, head.find('\n')), "python"));
  File file{.path = name.empty() ? "script" : std::string(name),
            .content = source.copy(0, source.size()),
            .size = source.size()};
  return make_package(PackageForm::kSourceFile, python ? Ecosystem::kPypi : Ecosystem::kNpm, {std::move(file)});
}

// pip tries zip first, whatever a file is called and starts with, so a zip at the end of a tar takes its place.
void add_trailing_zip(const ByteSource& source, Listings& listings, ReadBudget& budget, Oddities& oddities) {
  // Honest archives may end with pieces of a zip file that they hold. Those matter only if pip could build them.
  if (!zip_names_python_build(source, budget)) return;
  Oddities expected;
  Listings zip = read_zip(source, budget, expected);
  if (!holds_python_project(zip.all[0])) return;
  oddities.note(kHiddenData, "", "it ends with a zip archive, which pip unpacks in place of the tar");
  listings.pip = listings.all.size();
  listings.pip_unzips = true;
  listings.all.push_back(std::move(zip.all[0]));
}

Package read_any(const ByteSource& source, const ReadHints& hints, ReadBudget& budget) {
  const std::string head = source.copy(0, kTarBlockBytes);
  const bool tar = starts_like_tar(head);
  const bool zip =
      !tar && (head.starts_with(kZipMagic) || (!has_source_extension(hints.name) && ends_like_zip(source)));
  if (!tar && !zip) return read_source_file(source, basename_of(hints.name), head, budget);
  Oddities oddities;
  Listings listings = tar ? read_tar(source, budget, oddities) : read_zip(source, budget, oddities);
  if (tar && hints.ecosystem != Ecosystem::kNpm && ends_like_zip(source))
    add_trailing_zip(source, listings, budget, oddities);
  return assemble_package(std::move(listings), hints, budget, oddities);
}

}  // namespace

bool starts_like_archive(std::string_view head) { return starts_like_tar(head) || head.starts_with(kZipMagic); }

Package read_package(const ByteSource& source, const ReadHints& hints, const Limits& limits) {
  // One read then serves the digest and the unpacking, which also makes them agree about a file that changes.
  constexpr uint64_t kReadAtOnceBytes = 64 * kMiB;
  if (!source.in_memory() && source.size() <= kReadAtOnceBytes) {
    return read_package(ByteSource(source.copy(0, source.size())), hints, limits);
  }
  ReadBudget budget(limits);
  budget.check_unpacked(source.size(), source.size());
  Package package = read_any(source, hints, budget);
  package.sha256 = to_hex(source.sha256());
  return package;
}

Package package_of_files(std::vector<File> files, const ReadHints& hints) {
  Manifests manifests;
  for (const File& file : files) manifests.notice(file.path);
  const std::vector<PackageForm> forms = forms_of(manifests, hints);
  Package package = make_package(forms[0], ecosystem_of(forms[0]), std::move(files));
  for (size_t i = 1; i < forms.size(); ++i) {
    package.other_readings.push_back({.form = forms[i], .ecosystem = ecosystem_of(forms[i]), .files = package.files});
  }
  return package;
}

}  // namespace pkgward
