#include "analyzer/archive/reader.h"

#include "analyzer/archive/decompressor.h"
#include "analyzer/archive/form.h"
#include "analyzer/archive/libarchive.h"
#include "analyzer/support/digest.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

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

Package read_any(const ByteSource& source, const ReadHints& hints, ReadBudget& budget) {
  const std::string head = source.copy(0, 512);
  if (!starts_like_archive(head)) return read_source_file(source, basename_of(hints.name), head, budget);
  Decompressor stream(source, budget);
  const bool zip = head.starts_with("PK");
  LibArchive reader = zip ? LibArchive(LibArchive::Format::kSeekableZip, source)
                          : LibArchive(LibArchive::Format::kTar, [&] { return stream.next(); });
  std::vector<File> files;
  Manifests manifests;
  while (std::optional<ArchiveEntry> entry = reader.next_entry()) {
    if (entry->type != EntryType::kFile) continue;
    reader.read_content(entry->file, budget, source.size());
    manifests.notice(entry->file.path);
    files.push_back(std::move(entry->file));
    budget.check_entries(files.size());
  }
  for (File& file : files)
    file.path = normalize_path(manifests.any() ? file.path : file.path.substr(file.path.find('/') + 1));
  return package_of_files(std::move(files), hints);
}

}  // namespace

bool starts_like_archive(std::string_view head) {
  constexpr size_t kTarMagicOffset = 257;
  return compression_of(head) != Compression::kNone || head.starts_with("PK\x03\x04") ||
         (head.size() > kTarMagicOffset && head.substr(kTarMagicOffset).starts_with("ustar"));
}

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
