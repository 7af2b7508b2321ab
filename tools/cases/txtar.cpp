#include "tools/cases/txtar.h"

#include <archive.h>
#include <archive_entry.h>
#include <re2/re2.h>

#include <algorithm>
#include <memory>

#include "analyzer/archive/reader.h"
#include "analyzer/support/digest.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

struct PythonIdentity {
  std::string name;
  std::string version = "1.0.0";

  std::string stem() const { return name + "-" + version; }
  std::string metadata() const { return fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", name, version); }
};

PythonIdentity python_identity(const std::vector<File>& files) {
  PythonIdentity identity;
  std::string declared;
  for (const File& file : files) {
    if (RE2::PartialMatch(file.path, R"(^([^/-]+)-([^/-]+)\.dist-info/)", &identity.name, &identity.version)) {
      return identity;
    }
    if (file.path == "setup.py" || file.path == "setup.cfg" || file.path == "pyproject.toml") declared += file.content;
    if (identity.name.empty() && file.path != "setup.py") {
      RE2::FullMatch(file.path, R"(_*(\w+)\b.*\.(?:py|pth))", &identity.name);
    }
  }
  RE2::PartialMatch(declared, R"(\bname\s*=\s*["']([\w.-]+)["'])", &identity.name);
  RE2::PartialMatch(declared, R"(\bversion\s*=\s*["'](\d[\w.]*)["'])", &identity.version);
  RE2::GlobalReplace(&identity.name, "[-.]+", "_");
  if (identity.name.empty()) identity.name = "demo";
  return identity;
}

void add_unless_given(std::vector<File>& files, const std::string& path, std::string content) {
  if (std::none_of(files.begin(), files.end(), [&](const File& file) { return file.path == path; })) {
    files.push_back({.path = path, .content = std::move(content)});
  }
}

std::string wheel_record(const std::vector<File>& files, const std::string& own_path) {
  std::string record;
  for (const File& file : files) {
    const std::string digest = to_base64(Digest().update(file.content).finish());
    const std::string url_safe = replace_all(replace_all(replace_all(digest, "+", "-"), "/", "_"), "=", "");
    record += fmt::format("{},sha256={},{}\n", file.path, url_safe, file.content.size());
  }
  return record + own_path + ",,\n";
}

std::string archive_bytes(int format, const std::string& prefix, const std::vector<File>& files) {
  std::string bytes;
  const auto append = [](archive*, void* output, const void* data, size_t size) {
    static_cast<std::string*>(output)->append(static_cast<const char*>(data), size);
    return static_cast<la_ssize_t>(size);
  };
  const std::unique_ptr<archive, decltype(&archive_write_free)> writer(archive_write_new(), archive_write_free);
  archive_write_set_format(writer.get(), format);
  if (format != ARCHIVE_FORMAT_ZIP) archive_write_add_filter_gzip(writer.get());
  archive_write_set_bytes_in_last_block(writer.get(), 1);
  archive_write_open(writer.get(), &bytes, nullptr, append, nullptr);
  for (const File& file : files) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), (prefix + file.path).c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | (file.content.starts_with("#!") ? 0755 : 0644));
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(file.content.size()));
    if (archive_write_header(writer.get(), entry.get()) < ARCHIVE_WARN) throw Error("cannot pack {}", file.path);
    archive_write_data(writer.get(), file.content.data(), file.content.size());
  }
  archive_write_close(writer.get());
  return bytes;
}

}  // namespace

std::string Txtar::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

Txtar parse_txtar(std::string_view text) {
  Txtar txtar;
  text = without_bom(text);
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    const std::string_view bare = trim(line);
    if (line.starts_with("-- ") && bare.ends_with(" --") && bare.size() > 6) {
      txtar.files.push_back({.path = std::string(bare.substr(3, bare.size() - 6))});
    } else if (!txtar.files.empty()) {
      txtar.files.back().content += line;
      txtar.files.back().size += line.size();
    } else if (const size_t colon = bare.find(':'); colon != std::string_view::npos) {
      txtar.headers[lowercase(bare.substr(0, colon))] = trim(bare.substr(colon + 1));
    }
  }
  return txtar;
}

PackedTxtar pack_txtar(const Txtar& txtar) {
  const std::string ecosystem = txtar.header("ecosystem");
  std::vector<File> files = txtar.files;
  if (ecosystem == "npm") {
    return {"package.tgz", archive_bytes(ARCHIVE_FORMAT_TAR_GNUTAR, "package/", files)};
  }
  const PythonIdentity identity = python_identity(files);
  if (ecosystem == "sdist") {
    add_unless_given(files, "PKG-INFO", identity.metadata());
    return {identity.stem() + ".tar.gz", archive_bytes(ARCHIVE_FORMAT_TAR_GNUTAR, identity.stem() + "/", files)};
  }
  if (ecosystem != "wheel") throw Error("the ecosystem is '{}', not npm, sdist or wheel", ecosystem);
  const std::string info = identity.stem() + ".dist-info/";
  add_unless_given(files, info + "METADATA", identity.metadata());
  add_unless_given(files, info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
  add_unless_given(files, info + "RECORD", wheel_record(files, info + "RECORD"));
  return {identity.stem() + "-py3-none-any.whl", archive_bytes(ARCHIVE_FORMAT_ZIP, "", files)};
}

Package package_of_txtar(const Txtar& txtar) {
  const PackedTxtar packed = pack_txtar(txtar);
  return read_package(ByteSource(packed.bytes), {.name = packed.name});
}

}  // namespace pkgward
