#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "analyzer/model/api_models.h"

namespace pkgward {

// Everything under models/. A family's files are read on first use, since most packages hold one language.
class Models {
 public:
  // The files' text must outlive this. With `check`, all is read now, so that a fault is refused at once.
  Models(std::vector<EmbeddedFile> files, bool check) : files_(std::move(files)), vocabulary_(files_, check) {
    if (!check) return;
    for (const Family family : {Family::kJavaScript, Family::kPython, Family::kShell}) apis(family);
  }

  const Vocabulary& vocabulary() const { return vocabulary_; }

  const ApiModels& apis(Family family) const {
    const auto index = static_cast<size_t>(family);
    std::call_once(once_[index], [&] { apis_[index] = std::make_unique<ApiModels>(family, files_, vocabulary_); });
    return *apis_[index];
  }

 private:
  std::vector<EmbeddedFile> files_;
  Vocabulary vocabulary_;
  mutable std::array<std::once_flag, kTermNames<Family>.size()> once_;
  mutable std::array<std::unique_ptr<ApiModels>, kTermNames<Family>.size()> apis_;
};

}  // namespace pkgward
