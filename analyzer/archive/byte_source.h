#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pkgward {

// Bytes that can be read at any offset: a regular file or memory. It owns neither.
class ByteSource {
 public:
  explicit ByteSource(std::string_view bytes) : bytes_(bytes), size_(bytes.size()) {}
  // Throws Error if the descriptor is no regular file.
  explicit ByteSource(int descriptor);
  // For a process that may not ask the file system for the size.
  ByteSource(int descriptor, uint64_t size) : size_(size), descriptor_(descriptor) {}

  uint64_t size() const { return size_; }
  bool in_memory() const { return descriptor_ < 0; }
  // Fewer bytes than asked only at the end. The result may point into `buffer`.
  std::string_view view(uint64_t offset, uint64_t count, std::string& buffer) const;
  std::string copy(uint64_t offset, uint64_t count) const;
  // The raw digest.
  std::string sha256() const;

 private:
  std::string_view bytes_;
  uint64_t size_ = 0;
  int descriptor_ = -1;
};

// How much is read or unpacked at a time.
constexpr size_t kChunkBytes = size_t{256} << 10;

}  // namespace pkgward
