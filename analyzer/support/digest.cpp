#include "analyzer/support/digest.h"

#include <openssl/evp.h>

#include <cctype>

#include "analyzer/support/error.h"

namespace pkgward {

Digest::Digest(const std::string& algorithm) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  const EVP_MD* method = EVP_get_digestbyname(algorithm.c_str());
  if (method == nullptr || EVP_DigestInit_ex(context_.get(), method, nullptr) != 1) {
    throw Error("unknown digest algorithm {}", algorithm);
  }
}

Digest& Digest::update(std::string_view bytes) {
  EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
  return *this;
}

std::string Digest::finish() {
  unsigned char raw[EVP_MAX_MD_SIZE];
  unsigned size = 0;
  EVP_DigestFinal_ex(context_.get(), raw, &size);
  return {reinterpret_cast<const char*>(raw), size};
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (const unsigned char byte : bytes) hex.append({kDigits[byte >> 4], kDigits[byte & 15]});
  return hex;
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size())));
  return text;
}

std::string from_base64(std::string_view text) {
  std::string digits;
  for (const char c : text.substr(0, text.find('='))) {
    if (c == '-' || c == '_') digits += c == '-' ? '+' : '/';
    if (c == '+' || c == '/' || std::isalnum(static_cast<unsigned char>(c)) != 0) digits += c;
  }
  const size_t size = digits.size() * 3 / 4;
  digits.resize((digits.size() + 3) / 4 * 4, 'A');
  std::string bytes(digits.size(), '\0');
  EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()), reinterpret_cast<const unsigned char*>(digits.data()),
                  static_cast<int>(digits.size()));
  bytes.resize(size);
  return bytes;
}

std::string sha256_hex(std::string_view bytes) { return to_hex(Digest().update(bytes).finish()); }

}  // namespace pkgward
