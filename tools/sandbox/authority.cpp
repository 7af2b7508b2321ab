#include "tools/sandbox/authority.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <vector>

#include "analyzer/support/error.h"
#include "tools/sandbox/address.h"

namespace pkgward {
namespace {

constexpr long kCertificateSeconds = 86400;
constexpr size_t kMostCertificates = 256;

void require_openssl(bool done) {
  if (!done) throw Error("cannot make a certificate for the sandbox");
}

std::shared_ptr<EVP_PKEY> new_key() {
  std::shared_ptr<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  require_openssl(key != nullptr);
  return key;
}

// Without an issuer, it signs itself.
std::shared_ptr<X509> new_certificate(long serial, EVP_PKEY* key, X509* issuer, EVP_PKEY* issuer_key,
                                      std::vector<std::pair<int, std::string>> extensions) {
  std::shared_ptr<X509> owned(X509_new(), X509_free);
  X509* made = owned.get();
  require_openssl(made != nullptr);
  const std::string name = fmt::format("pkgward {}", serial);
  if (issuer == nullptr) issuer = made;
  require_openssl(X509_set_version(made, X509_VERSION_3) == 1 &&
                  ASN1_INTEGER_set(X509_get_serialNumber(made), serial) == 1 &&
                  X509_gmtime_adj(X509_getm_notBefore(made), -kCertificateSeconds) != nullptr &&
                  X509_gmtime_adj(X509_getm_notAfter(made), kCertificateSeconds) != nullptr &&
                  X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) == 1 &&
                  X509_set_issuer_name(made, X509_get_subject_name(issuer)) == 1 && X509_set_pubkey(made, key) == 1);
  // Python 3.13 and later insist on these.
  extensions.emplace_back(NID_subject_key_identifier, "hash");
  extensions.emplace_back(NID_authority_key_identifier, "keyid:always");
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, made, nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    const std::shared_ptr<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()),
                                                    X509_EXTENSION_free);
    require_openssl(extension && X509_add_ext(made, extension.get(), -1) == 1);
  }
  require_openssl(X509_sign(made, issuer_key, EVP_sha256()) > 0);
  return owned;
}

}  // namespace

Authority::Authority()
    : key_(new_key()),
      certificate_(
          new_certificate(1, key_.get(), nullptr, key_.get(),
                          {{NID_basic_constraints, "critical,CA:TRUE"}, {NID_key_usage, "critical,keyCertSign"}})) {}

std::string Authority::pem() const {
  const std::shared_ptr<BIO> memory(BIO_new(BIO_s_mem()), BIO_free);
  require_openssl(memory && PEM_write_bio_X509(memory.get(), certificate_.get()) == 1);
  char* text = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &text);
  return {text, static_cast<size_t>(size)};
}

SSL_CTX* Authority::context_for(const std::string& host) {
  const std::lock_guard lock(mutex_);
  if (const auto known = contexts_.find(host); known != contexts_.end()) return known->second.get();
  require_openssl(contexts_.size() < kMostCertificates);
  // Through a proxy, npm checks the certificate of an IP address against the name "localhost".
  const std::string names = numeric_address(host) ? "DNS:localhost,IP:" + host : "DNS:" + host;
  const auto key = new_key();
  const auto certificate = new_certificate(
      static_cast<long>(contexts_.size()) + 2, key.get(), certificate_.get(), key_.get(),
      {{NID_subject_alt_name, names}, {NID_key_usage, "critical,digitalSignature"}, {NID_ext_key_usage, "serverAuth"}});
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  require_openssl(context && SSL_CTX_use_certificate(context.get(), certificate.get()) == 1 &&
                  SSL_CTX_use_PrivateKey(context.get(), key.get()) == 1);
  return (contexts_[host] = context).get();
}

}  // namespace pkgward
