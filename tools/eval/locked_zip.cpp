#include "tools/eval/locked_zip.h"

#include <archive.h>
#include <archive_entry.h>
#include <re2/re2.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>

#include "analyzer/archive/byte_source.h"
#include "analyzer/archive/read_budget.h"
#include "analyzer/support/error.h"

namespace pkgward {
namespace {

using ArchiveHandle = std::unique_ptr<archive, int (*)(archive*)>;

[[noreturn]] void throw_cause(archive* failed) {
  const char* cause = archive_error_string(failed);
  throw Error("cannot unlock the zip: {}", cause != nullptr ? cause : "it is damaged");
}

class LockedZip {
 public:
  LockedZip(const std::filesystem::path& path, const std::vector<std::string>& passwords, const Limits& limits)
      : budget_(limits) {
    archive_read_support_format_zip_seekable(reader_.get());
    for (const std::string& password : passwords) archive_read_add_passphrase(reader_.get(), password.c_str());
    is_zip_ = archive_read_open_filename(reader_.get(), path.c_str(), kChunkBytes) == ARCHIVE_OK;
  }

  // Moves to the next regular file, if there is one.
  bool next() {
    while (is_zip_) {
      const int status = archive_read_next_header(reader_.get(), &entry_);
      if (status == ARCHIVE_EOF) return false;
      if (status < ARCHIVE_WARN) throw_cause(reader_.get());
      budget_.check_entries(++entries_);
      budget_.hold(name().size());
      if (archive_entry_filetype(entry_) == AE_IFREG) return true;
    }
    return false;
  }

  std::string_view name() const {
    const char* name = archive_entry_pathname(entry_);
    return name != nullptr ? name : "";
  }

  bool encrypted() const { return archive_entry_is_encrypted(entry_) != 0; }

  // Writes the current file as an entry called `name`.
  void copy_to(archive* writer, const std::string& name) {
    const int64_t size = archive_entry_size(entry_);
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> header(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(header.get(), name.c_str());
    archive_entry_set_mode(header.get(), archive_entry_mode(entry_));
    archive_entry_set_size(header.get(), size);
    if (archive_write_header(writer, header.get()) < ARCHIVE_WARN) throw_cause(writer);
    while (const la_ssize_t count = archive_read_data(reader_.get(), chunk_.data(), chunk_.size())) {
      if (count < 0) throw_cause(reader_.get());
      budget_.hold(count);
      if (archive_write_data(writer, chunk_.data(), count) != count) throw_cause(writer);
    }
  }

 private:
  ArchiveHandle reader_{archive_read_new(), archive_read_free};
  ReadBudget budget_;
  archive_entry* entry_ = nullptr;
  std::string chunk_ = std::string(kChunkBytes, '\0');
  uint64_t entries_ = 0;
  bool is_zip_ = false;
};

// The folders that hold a manifest, without those that lie inside another.
std::vector<LockedMember> package_folders(const std::vector<std::string>& names) {
  static const RE2 kManifest(R"((.*/)?(?:package\.json|setup\.py|pyproject\.toml|PKG-INFO))");
  static const RE2 kWheelMetadata(R"((.*/)?[^/]+\.dist-info/METADATA)");
  std::map<std::string, LockedMember::Form> folders;
  for (const std::string& name : names) {
    std::string folder;
    if (RE2::FullMatch(name, kManifest, &folder)) folders.emplace(folder, LockedMember::Form::kFolder);
    if (RE2::FullMatch(name, kWheelMetadata, &folder)) folders[folder] = LockedMember::Form::kUnpackedWheel;
  }
  std::vector<LockedMember> outermost;
  for (const auto& [folder, form] : folders) {
    if (outermost.empty() || !folder.starts_with(outermost.back().path)) outermost.push_back({form, folder});
  }
  return outermost;
}

}  // namespace

std::vector<LockedMember> locked_members(const std::filesystem::path& zip, const Limits& limits) {
  if (!std::filesystem::is_regular_file(zip)) return {};
  std::vector<std::string> names;
  bool encrypted = false;
  try {
    for (LockedZip reader(zip, {}, limits); reader.next();) {
      names.emplace_back(reader.name());
      encrypted = encrypted || reader.encrypted();
    }
  } catch (const Error&) {
    if (encrypted) throw;  // a plain zip's faults are for the scan to judge
  }
  if (!encrypted) return {};

  static const RE2 kArchiveName(R"((?i)\.(?:tgz|whl|zip|tar(?:\.\w+)?)$)");
  const std::vector<LockedMember> folders = package_folders(names);
  std::vector<LockedMember> members = folders;
  for (const std::string& name : names) {
    // Folders are sorted and none holds another, so only the last one before the name can hold it.
    const auto after = std::ranges::upper_bound(folders, name, {}, &LockedMember::path);
    if (after != folders.begin() && name.starts_with(std::prev(after)->path)) continue;
    if (names.size() == 1 || RE2::PartialMatch(name, kArchiveName)) members.push_back({.path = name});
  }
  if (members.empty()) throw Error("the locked zip holds no archive and no folder with a manifest");
  return members;
}

Descriptor unlock_member(const std::filesystem::path& zip, const LockedMember& member,
                         const std::vector<std::string>& passwords, const Limits& limits) {
  Descriptor memory(memfd_create("sample", MFD_CLOEXEC));
  if (!memory) throw Error("cannot make a memory file: {}", std::strerror(errno));
  const bool is_archive = member.form == LockedMember::Form::kArchive;
  const bool is_wheel = member.form == LockedMember::Form::kUnpackedWheel;
  const std::string root = is_wheel ? "" : "package/";
  const ArchiveHandle writer(archive_write_new(), archive_write_free);
  archive_write_set_format(writer.get(), is_archive ? ARCHIVE_FORMAT_RAW
                                         : is_wheel ? ARCHIVE_FORMAT_ZIP
                                                    : ARCHIVE_FORMAT_TAR_GNUTAR);
  if (archive_write_open_fd(writer.get(), memory.get()) != ARCHIVE_OK) throw_cause(writer.get());
  for (LockedZip reader(zip, passwords, limits); reader.next();) {
    const std::string_view name = reader.name();
    if (is_archive ? name != member.path : !name.starts_with(member.path)) continue;
    reader.copy_to(writer.get(), is_archive ? "archive" : root + std::string(name.substr(member.path.size())));
  }
  if (archive_write_close(writer.get()) != ARCHIVE_OK) throw_cause(writer.get());
  return memory;
}

}  // namespace pkgward
