#pragma once

#include "tools/store/store.h"

namespace pkgward {

std::unique_ptr<Store> open_sqlite_store(const std::string& path);

}  // namespace pkgward
