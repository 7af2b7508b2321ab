#include "analyzer/archive/byte_source.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "analyzer/support/digest.h"
#include "analyzer/support/error.h"

namespace pkgward {

ByteSource::ByteSource(int descriptor) : descriptor_(descriptor) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0) throw Error("cannot read: {}", std::strerror(errno));
  if (!S_ISREG(status.st_mode)) throw Error("not a regular file");
  size_ = status.st_size;
}

std::string_view ByteSource::view(uint64_t offset, uint64_t count, std::string& buffer) const {
  if (offset >= size_) return {};
  count = std::min(count, size_ - offset);
  if (in_memory()) return bytes_.substr(offset, count);
  buffer.resize(count);
  for (uint64_t done = 0; done < count;) {
    const ssize_t got = pread(descriptor_, buffer.data() + done, count - done, static_cast<off_t>(offset + done));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw Error("cannot read: {}", std::strerror(errno));
    if (got == 0) throw Error("the file shrank while it was read");
    done += got;
  }
  return buffer;
}

std::string ByteSource::copy(uint64_t offset, uint64_t count) const {
  std::string buffer;
  const std::string_view bytes = view(offset, count, buffer);
  if (in_memory()) buffer = bytes;
  return buffer;
}

std::string ByteSource::sha256() const {
  Digest digest;
  std::string buffer;
  for (uint64_t offset = 0; offset < size_; offset += kChunkBytes) digest.update(view(offset, kChunkBytes, buffer));
  return digest.finish();
}

}  // namespace pkgward
