#pragma once

#include <string>
#include <string_view>

#include "analyzer/ecosystem/manifest.h"
#include "analyzer/model/fact.h"

// Whose a host, a secret or a name is. A package can forge whatever rests on its manifest or on a name.
namespace pkgward {

// The name that its owner registered, by the public suffix list: "acme.co.uk" for api.acme.co.uk.
std::string site_of(std::string_view host);
// The label that its owner registered, by the public suffix list: "acme" for api.acme.co.uk and for acme.github.io.
std::string owner_of(std::string_view host);

enum class Issuance : uint8_t {
  kForeign,
  kAkin,    // foreign, but its name resembles the address, as CF_API_TOKEN does that of Cloudflare
  kNamed,   // the secret's name spells the host's owner, as ACME_API_KEY does api.acme.example
  kIssued,  // the models know that the host issues such secrets
};
Issuance issuance_of(const Mark& secret, std::string_view address);

// Its manifest links to that host, or its name holds the owner's.
bool is_own_host(std::string_view address, const Manifest& manifest);
// The same, but on a site that hosts everyone's code, the account must be its own too.
bool is_own_download(std::string_view address, const Manifest& manifest);
// True for ACME_CLOUD_TOKEN in the package acme-cloud, and false for it in acme-js.
bool starts_with_whole_name(std::string_view variable, const Manifest& manifest);
// Whether it is named after the package or its maker: ACME_CLOUD_TOKEN or ~/.config/acme in acme-js or @acme/client.
bool is_own_variable(std::string_view variable, const Manifest& manifest);
bool is_own_folder(std::string_view path, const Manifest& manifest);

// Whether it is a name such as `lines.color`, with no scheme and an end that no host has.
bool is_dotted_name(std::string_view address);

}  // namespace pkgward
