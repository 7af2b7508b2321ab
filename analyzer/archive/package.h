#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analyzer/support/observation.h"

namespace pkgward {

struct File {
  std::string path;     // normalised, relative to the package's root
  std::string content;  // only the first bytes when the file was streamed past
  uint64_t size = 0;

  bool held() const { return content.size() == size; }
};

enum class PackageForm : uint8_t {
  kNpm,
  kSdist,
  kWheel,       // also one distribution of an installed site-packages
  kSourceFile,  // a lone file, treated as if it were run
};

// What an installer would put on disk, however it arrived.
struct Package {
  PackageForm form = PackageForm::kNpm;
  Ecosystem ecosystem = Ecosystem::kNpm;
  std::string sha256;       // of the archive; for a folder, of its paths and contents
  std::vector<File> files;  // sorted by path, each path once
  std::vector<Observation> observations;
  // The same archive as other readers would unpack it, where that differs. Each is analysed too.
  std::vector<Package> other_readings;

  const File* find(std::string_view path) const;
};

// Sorts the files. Of two with one path, the later one stays.
Package make_package(PackageForm form, Ecosystem ecosystem, std::vector<File> files);

}  // namespace pkgward
