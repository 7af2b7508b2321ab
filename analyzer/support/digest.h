#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace pkgward {

class Digest {
 public:
  // Takes an OpenSSL name such as "sha512". Throws Error for an unknown one.
  explicit Digest(const std::string& algorithm = "sha256");
  Digest& update(std::string_view bytes);
  // The raw digest; the object is spent afterwards.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string to_hex(std::string_view bytes);
std::string to_base64(std::string_view bytes);
// As lenient as Node's Buffer: takes both alphabets, skips other characters and stops at padding.
std::string from_base64(std::string_view text);
std::string sha256_hex(std::string_view bytes);

}  // namespace pkgward
