#include "analyzer/classify/ownership.h"

#include <libpsl.h>
#include <re2/re2.h>

#include <algorithm>

#include "analyzer/model/hole.h"
#include "analyzer/model/host.h"
#include "analyzer/support/text.h"
#include "analyzer/support/words.h"

namespace pkgward {
namespace {

constexpr size_t kShortestName = 3;

std::string letters_of(std::string_view text) {
  std::string letters = lowercase(text);
  std::erase_if(letters, [](char c) { return c == '-' || c == '_' || c == '.'; });
  return letters;
}

std::vector<std::string> words_of(std::string_view name) {
  const std::string spaced = replace_all(lowercase(name), "_", " ");
  std::vector<std::string> words;
  for_each_word(spaced, [&](size_t begin, size_t end) {
    words.push_back(spaced.substr(begin, end - begin));
    return true;
  });
  return words;
}

// Whether some words in a row spell `owner`.
bool spells(const std::vector<std::string>& words, std::string_view owner) {
  for (size_t first = 0; first < words.size() && owner.size() >= kShortestName; ++first) {
    std::string joined;
    for (size_t last = first; last < words.size() && joined.size() < owner.size(); ++last) joined += words[last];
    if (joined == owner) return true;
  }
  return false;
}

// Without those that say what kind of package it is.
std::vector<std::string> telling_words_of(std::string_view name) {
  constexpr auto kKinds = std::to_array<std::string_view>(
      {"js", "node", "py", "python", "sdk", "api", "client", "cli", "core", "agent", "browser", "react", "lib"});
  std::vector<std::string> words = words_of(name);
  std::erase_if(words, [&](const std::string& word) { return std::ranges::count(kKinds, word) != 0; });
  return words;
}

// Whether the package's scope, or its whole name, spells the owner of a domain.
bool is_named_after(std::string_view package, std::string_view owner) {
  const auto without_kinds = [](std::string_view name) { return join(telling_words_of(name), ""); };
  const std::string_view first = package.substr(0, package.find('/'));
  // A long first word is seldom an ordinary one.
  constexpr size_t kLongWord = 9;
  if (owner.size() >= kLongWord && letters_of(join(words_of(package), "")).starts_with(owner)) return true;
  return owner.size() >= kShortestName &&
         (without_kinds(first) == owner || without_kinds(first) == "py" + std::string(owner) ||
          letters_of(first.substr(first.starts_with('@') ? 1 : 0)) == owner);
}

// Whether the word starts or abbreviates the host's owner, or is the first folder there. A dash marks a look-alike.
bool resembles(std::string_view address, std::string_view word) {
  constexpr size_t kLongestInitials = 3;
  const std::string owner = owner_of(host_of(address));
  if (word.size() < 2 || contains(owner, "-")) return false;
  if (word.size() > kLongestInitials)
    return owner.starts_with(word) || contains(lowercase(address), host_of(address) + "/" + std::string(word) + "/");
  size_t found = 0;
  for (const char letter : owner) found += found < word.size() && letter == word[found] ? 1 : 0;
  return owner.starts_with(word[0]) && found == word.size();
}

bool is_code_host(std::string_view host) {
  constexpr auto kOwners = std::to_array<std::string_view>({"github", "githubusercontent", "gitlab", "bitbucket"});
  return std::ranges::any_of(kOwners, [&](std::string_view owner) { return spells(words_of(host), owner); });
}

std::string account_of(std::string_view url) {
  const std::string host = host_of(url);
  const std::string whole = lowercase(url);
  const size_t begin = std::min(whole.find_first_of("/:", whole.find(host) + host.size()), whole.size() - 1) + 1;
  return whole.substr(begin, whole.find('/', begin) - begin);
}

// A company whose name was taken on a code host adds a word to it.
bool is_account_of(std::string_view account, std::string_view owner) {
  constexpr auto kEndings =
      std::to_array<std::string_view>({"", "ai", "io", "hq", "inc", "org", "labs", "dev", "js", "com"});
  const std::string letters = letters_of(account);
  return letters.starts_with(owner) &&
         std::ranges::count(kEndings, std::string_view(letters).substr(owner.size())) != 0;
}

}  // namespace

std::string site_of(std::string_view host) {
  const std::string name(host.substr(0, host.find_last_not_of('.') + 1));
  const char* domain = psl_registrable_domain(psl_builtin(), name.c_str());
  return domain != nullptr ? domain : name;
}

std::string owner_of(std::string_view host) {
  const std::string site = site_of(host);
  return site.substr(0, site.find('.'));
}

bool is_dotted_name(std::string_view address) {
  static const RE2 two_words(R"([a-z_]+\.([a-z_]{4,}))", RE2::Latin1);
  constexpr auto kUnlisted =
      std::to_array<std::string_view>({"example", "invalid", "test", "internal", "local", "corp"});
  std::string last;
  return RE2::FullMatch({address.data(), address.size()}, two_words, &last) &&
         std::ranges::count(kUnlisted, last) == 0 &&
         psl_is_public_suffix2(psl_builtin(), last.c_str(), PSL_TYPE_ANY | PSL_TYPE_NO_STAR_RULE) == 0;
}

Issuance issuance_of(const Mark& secret, std::string_view address) {
  constexpr auto kCommonWords =
      std::to_array<std::string_view>({"api", "key", "token", "secret", "auth", "access", "password", "env"});
  const std::string host = host_of(address);
  if (contains(secret.detail, "://") ? host_of(secret.detail) == host : !host.empty() && secret.detail == host)
    return Issuance::kIssued;
  if (secret.label->issuer != nullptr)
    return secret.label->issuer->matches(host) ? Issuance::kIssued : Issuance::kForeign;
  const std::string owner = letters_of(owner_of(host));
  std::vector<std::string> words = words_of(secret.detail);
  const auto is_edition = [&](const std::string& word) { return word == owner + "cloud" || word == owner + "server"; };
  if (std::ranges::count(kCommonWords, owner) == 0 && (spells(words, owner) || std::ranges::any_of(words, is_edition)))
    return Issuance::kNamed;
  std::erase_if(words, [&](const std::string& word) { return std::ranges::count(kCommonWords, word) != 0; });
  const bool is_akin = secret.label->name == "credential.variable" && !words.empty() && resembles(address, words[0]);
  return is_akin ? Issuance::kAkin : Issuance::kForeign;
}

bool is_own_host(std::string_view address, const Manifest& manifest) {
  const std::string owner = owner_of(host_of(address));
  if (owner.empty() || hole::is_in(owner)) return false;
  return is_named_after(manifest.name, letters_of(owner)) ||
         letters_of(site_of(host_of(address))) == letters_of(manifest.name) ||
         std::ranges::any_of(manifest.own_urls, [&](const std::string& url) {
           return site_of(host_of(url)) == site_of(host_of(address)) ||
                  (is_code_host(host_of(url)) && is_account_of(account_of(url), letters_of(owner)));
         });
}

bool is_own_download(std::string_view address, const Manifest& manifest) {
  if (!is_code_host(host_of(address))) return is_own_host(address, manifest);
  return std::ranges::any_of(manifest.own_urls, [&](const std::string& url) {
    return is_code_host(host_of(url)) && account_of(url) == account_of(address);
  });
}

bool is_own_variable(std::string_view variable, const Manifest& manifest) {
  const std::vector<std::string> words = telling_words_of(manifest.name);
  const std::string letters = letters_of(variable);
  return !words.empty() &&
         (words[0].size() > kShortestName ? letters.starts_with(words[0]) : spells(words_of(variable), words[0]));
}

bool starts_with_whole_name(std::string_view variable, const Manifest& manifest) {
  return manifest.name.size() > kShortestName && letters_of(variable).starts_with(letters_of(manifest.name));
}

bool is_own_folder(std::string_view path, const Manifest& manifest) {
  const std::vector<std::string> parts = words_of(path);
  return (!manifest.name.empty() &&
          (contains(path, "/." + manifest.name + "/") || path.ends_with("/." + manifest.name + "rc"))) ||
         spells(parts, letters_of(manifest.name.substr(manifest.name.find('/') + 1))) ||
         std::ranges::any_of(words_of(manifest.name), [&](const std::string& word) { return spells(parts, word); });
}

}  // namespace pkgward
