#include "tools/mirror/page_copies.h"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <tuple>

#include "analyzer/support/digest.h"
#include "tools/policy/edit.h"

namespace pkgward {

PageCopies::PageCopies(std::filesystem::path folder, uint64_t most_bytes)
    : folder_(std::move(folder)), most_bytes_(most_bytes), bytes_(most_bytes) {}

std::filesystem::path PageCopies::path_of(const std::string& url) const {
  return folder_.empty() ? folder_ : folder_ / sha256_hex(url);
}

bool PageCopies::has(const std::string& url) const {
  std::error_code missing;
  return exists(path_of(url), missing);
}

std::optional<HttpResponse> PageCopies::find(const std::string& url) const {
  std::ifstream file(path_of(url), std::ios::binary);
  HttpResponse page;
  if (!std::getline(file, page.url) || !std::getline(file, page.content_type)) return std::nullopt;
  page.body.assign(std::istreambuf_iterator<char>(file), {});
  return page;
}

void PageCopies::keep(const std::string& url, const HttpResponse& page) {
  if (folder_.empty() || page.body.size() > most_bytes_ / 2) return;
  mkdir(folder_.c_str(), S_IRWXU);
  try {
    replace_file(path_of(url), page.url + "\n" + page.content_type + "\n" + page.body);
    const std::lock_guard lock(mutex_);
    bytes_ += page.body.size();
    if (bytes_ > most_bytes_) make_room();
  } catch (const std::runtime_error&) {
    return;  // the disk is full, or another thread writes the same page
  }
}

void PageCopies::drop(const std::string& url) const {
  std::error_code missing;
  remove(path_of(url), missing);
}

void PageCopies::make_room() {
  std::vector<std::tuple<time_t, uint64_t, std::filesystem::path>> copies;
  bytes_ = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    struct stat status {};
    if (stat(entry.path().c_str(), &status) != 0) continue;
    copies.emplace_back(status.st_mtime, status.st_size, entry.path());
    bytes_ += status.st_size;
  }
  std::ranges::sort(copies);
  for (const auto& [written, bytes, path] : copies) {
    if (bytes_ <= most_bytes_ / 2) break;
    std::error_code missing;
    remove(path, missing);
    bytes_ -= bytes;
  }
}

}  // namespace pkgward
