#include "tools/registry/config.h"

#include <algorithm>
#include <set>

#include "analyzer/support/digest.h"
#include "analyzer/support/text.h"
#include "tools/base/text_file.h"
#include "tools/base/tool_output.h"
#include "tools/base/url.h"

namespace pkgward {
namespace {

// Prints pip's effective settings, its built-in default included, one "name value" a line.
constexpr const char* kAskPip = R"(
from pip._internal.commands import create_command
options = create_command("install").parse_args([])[0]
for url in [] if options.no_index else [options.index_url, *options.extra_index_urls]:
    print("index", url)
for url in options.find_links:
    print("links", url)
)";

std::string setting_in(const ClientSettings& settings, const std::string& key) {
  const auto found = settings.find(key);
  return found != settings.end() ? found->second : "";
}

// A file, or every file of a folder. One that is missing holds nothing.
std::string pem_at(const std::filesystem::path& project, std::string place) {
  if (place.empty()) return "";
  if (place.starts_with("~/")) place.replace(0, 1, environment_value("HOME"));
  std::error_code missing;
  const std::filesystem::path path = exists(project / place, missing) ? project / place : std::filesystem::path(place);
  std::string text = optional_text_file(path);
  for (const auto& entry : std::filesystem::directory_iterator(path, missing)) text += optional_text_file(entry) + "\n";
  return text.empty() ? "" : text + "\n";
}

std::string inline_pem(const std::string& text) {
  return contains(text, "-----BEGIN") ? replace_all(text, "\\n", "\n") + "\n" : "";
}

// Drops duplicate certificates: several variables often name one bundle, and each new connection parses them all.
std::string without_repeats(std::string_view pem) {
  std::set<std::string_view> seen;
  std::string kept;
  while (!pem.empty()) {
    const std::string_view block = pem.substr(0, pem.find("-----BEGIN", 1));
    if (seen.insert(trim(block)).second) kept += block;
    pem.remove_prefix(block.size());
  }
  return kept;
}

}  // namespace

RegistryConfig::RegistryConfig(const std::filesystem::path& project, RegistryOverrides overrides)
    : overrides_(std::move(overrides)),
      project_(project),
      python_(read_python_settings(project)),
      npm_(read_npm_settings(project, overrides_.format)),
      netrc_(read_netrc()) {
  for (const auto& [key, value] : npm_) {
    if (key.ends_with("registry")) learn_credentials(value);
  }
  learn_credentials(configured_npm_registry(""));
  learn_credentials(configured_pypi_index());
  for (const NamedIndex& index : python_.indexes) learn_credentials(index.url, index.login);
}

std::string RegistryConfig::npm_setting(const std::string& key) const { return setting_in(npm_, key); }

std::string RegistryConfig::ask(const std::vector<std::string>& command) const {
  const std::lock_guard lock(asking_);
  const auto [answer, is_new] = answers_.try_emplace(command);
  try {
    if (is_new) answer->second = trim(tool_output(command));
  } catch (const Error&) {
    return "";  // the caller's error names the flag to use instead
  }
  return answer->second;
}

std::string RegistryConfig::configured_npm_registry(std::string_view package) const {
  const std::string scope(package.starts_with('@') ? package.substr(0, package.find('/')) : "");
  return with_final_slash(
      first_set({npm_setting(scope + ":registry"), overrides_.npm_registry, npm_setting("registry")}));
}

std::string RegistryConfig::npm_registry(std::string_view package) const {
  std::string registry = configured_npm_registry(package);
  if (registry.empty()) {
    // Berry reads none of npm's settings, and its default registry is an alias of npm's.
    registry = with_final_slash(overrides_.format == "yarn-berry" ? builtin_npm_registry()
                                                                  : ask({"npm", "config", "get", "registry"}));
  }
  if (registry.empty()) throw Error("no npm registry is configured, and npm cannot be asked: pass --npm-registry URL");
  learn_credentials(registry);
  return registry;
}

std::string RegistryConfig::builtin_npm_registry() const {
  // With no environment and no configuration file, npm prints the registry that is built into it.
  return ask({"env", "-i", "PATH=" + environment_value("PATH"), "npm", "config", "get", "registry",
              "--userconfig=/dev/null/user", "--globalconfig=/dev/null/global"});
}

std::string RegistryConfig::named_registry(const std::string& prefix) const {
  const std::string registry = npm_setting(prefix + "named-registry");
  if (registry.empty())
    throw Error("no registry has the prefix '{}': declare it under `registries` in pnpm-workspace.yaml", prefix);
  return with_final_slash(registry);
}

bool RegistryConfig::installs_peers() const { return npm_setting("legacy-peer-deps") != "true"; }

std::string RegistryConfig::npm_download_url(const std::string& url) const {
  const Url registry(configured_npm_registry(""));
  const Url locked(url);
  std::string replaced = npm_setting("replace-registry-host");
  if (!registry.is_http() || registry.host == locked.host || replaced == "never" || overrides_.format == "yarn-berry")
    return url;
  if (replaced.empty() || replaced == "npmjs") replaced = Url(builtin_npm_registry()).host;
  if (replaced != "always" && replaced != locked.host) return url;
  const std::string prefix =
      locked.path.starts_with(registry.path) ? "" : registry.path.substr(0, registry.path.size() - 1);
  return registry.origin() + prefix + locked.path + locked.query;
}

std::filesystem::path RegistryConfig::npm_cache() const {
  const std::string folder = first_set({npm_setting("cache"), "~/.npm"});
  return folder.starts_with("~/") ? environment_value("HOME") + folder.substr(1) : folder;
}

std::vector<std::string> RegistryConfig::pip_setting(std::string_view name) const {
  const std::string answer = ask({first_set({overrides_.python, "python3"}), "-I", "-c", kAskPip});
  std::vector<std::string> values;
  for (const std::string_view line : split(answer, '\n')) {
    if (line.starts_with(name)) values.emplace_back(trim(line.substr(name.size())));
  }
  return values;
}

std::string RegistryConfig::configured_pypi_index() const {
  return with_final_slash(first_set({overrides_.pypi_index, environment_value("PIP_INDEX_URL")}));
}

std::vector<std::string> RegistryConfig::pypi_indexes() const {
  std::vector<std::string> indexes = overrides_.pypi_index.empty() ? pip_setting("index") : std::vector<std::string>();
  if (indexes.empty()) indexes = {first_set({configured_pypi_index(), environment_value("UV_DEFAULT_INDEX")})};
  if (indexes[0].empty()) throw Error("no Python index is configured, and pip names none: pass --pypi-index URL");
  for (std::string& index : indexes) {
    index = with_final_slash(index);
    learn_credentials(index);
  }
  return indexes;
}

std::vector<std::string> RegistryConfig::pypi_find_links() const {
  return overrides_.pypi_index.empty() ? pip_setting("links") : std::vector<std::string>();
}

std::vector<std::string> RegistryConfig::project_indexes() const {
  std::vector<std::string> indexes;
  for (const NamedIndex& index : python_.indexes) {
    if (!index.is_explicit) indexes.push_back(index.url);
  }
  return indexes;
}

std::string RegistryConfig::pip_option(const std::string& key) const { return setting_in(python_.pip, key); }

void RegistryConfig::learn_credentials(const std::string& url, const std::string& login) const {
  const Url parts(url);
  const std::string known = login.empty() ? percent_decoded(parts.userinfo) : login;
  if (known.empty()) return;
  const std::lock_guard lock(learning_);
  std::string& kept = learned_[with_final_slash(parts.origin() + parts.path)];
  if (!contains(kept, ":")) kept = known;
}

// One host may serve several registries, so the one with the longest common URL prefix is used.
std::string RegistryConfig::learned_login(const std::string& url) const {
  std::pair<std::string, std::string> best;
  ptrdiff_t longest = std::ssize(Url(url).origin());
  {
    const std::lock_guard lock(learning_);
    for (const auto& known : learned_) {
      const ptrdiff_t shared = std::ranges::mismatch(known.first, url).in1 - known.first.begin();
      if (shared <= longest) continue;
      longest = shared;
      best = known;
    }
  }
  const auto& [registry, login] = best;
  if (login.empty() || contains(login, ":") || login.starts_with('-') || pip_option("keyring-provider") == "disabled")
    return login;
  for (const std::string& service : {registry, Url(registry).host}) {
    if (const std::string password = ask({"keyring", "get", service, login}); !password.empty())
      return login + ":" + password;
  }
  return login;
}

std::string RegistryConfig::by_longest_prefix(const std::string& url,
                                              const std::function<std::string(const std::string&)>& read) {
  const Url parts(url);
  // With or without its final slash.
  for (std::string key = "//" + parts.host + parts.path; key.size() > 2;) {
    if (std::string value = read(key + ":"); !value.empty()) return value;
    key.resize(key.ends_with('/') ? key.size() - 1 : key.rfind('/') + 1);
  }
  return "";
}

std::string RegistryConfig::npm_authorization(const std::string& url) const {
  return by_longest_prefix(url, [&](const std::string& key) {
    if (const std::string token = npm_setting(key + "_authToken"); !token.empty()) return "Bearer " + token;
    if (const std::string encoded = npm_setting(key + "_auth"); !encoded.empty()) return "Basic " + encoded;
    const std::string user = npm_setting(key + "username");
    return user.empty() ? npm_setting(key + "authorization")
                        : basic_authorization(user + ":" + from_base64(npm_setting(key + "_password")));
  });
}

// As npm does, a registry's login also serves the other paths of its host, where it may keep its tarballs.
std::string RegistryConfig::registry_authorization(const std::string& url) const {
  const Url parts(url);
  const std::string path = lowercase(percent_decoded(parts.path));
  const size_t at = path.find("/@");
  const std::string scope = at == std::string::npos ? "" : path.substr(at + 1, path.find('/', at + 1) - at - 1);
  const std::string of_scope = npm_setting(scope + ":authorization");
  const std::string fallback = npm_setting("default-authorization");
  std::string registry = configured_npm_registry(scope);
  if (registry.empty() && !(of_scope + fallback).empty()) registry = builtin_npm_registry();
  const bool is_own_host = Url(registry).host == parts.host;
  return first_set({is_own_host ? of_scope : "", npm_authorization(url),
                    is_own_host ? first_set({npm_authorization(registry), fallback}) : ""});
}

std::string RegistryConfig::authorization(const std::string& url) const {
  const Url parts(url);
  if (const std::string login = learned_login(url); !login.empty()) return basic_authorization(login);
  // Credentials from .npmrc and netrc have no scheme, so a lock file could get them sent over http by changing its
  // URLs. They go over http only to loopback, or to a registry that the user configured so.
  const bool is_local = parts.host.starts_with("127.0.0.1:") || parts.host.starts_with("localhost:");
  bool plain_by_choice = false;
  for (const auto& [key, value] : npm_) {
    plain_by_choice = plain_by_choice || (key.ends_with("registry") && Url(value).origin() == parts.origin());
  }
  for (const std::string& chosen : {overrides_.npm_registry, configured_pypi_index()}) {
    plain_by_choice = plain_by_choice || Url(chosen).origin() == parts.origin();
  }
  if (parts.scheme != "https" && !is_local && !plain_by_choice) return "";
  if (std::string header = registry_authorization(url); !header.empty()) return header;
  const auto login = netrc_.find(parts.host.substr(0, parts.host.rfind(':')));
  return login != netrc_.end() ? basic_authorization(login->second) : "";
}

std::string RegistryConfig::authorities() const {
  std::string all = overrides_.ca_file.empty() ? "" : read_text_file(overrides_.ca_file) + "\n";
  for (const auto& [key, value] : npm_) {
    if (key == "cafile" || key.ends_with(":cafile")) all += pem_at(project_, value);
  }
  for (const char* variable :
       {"SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"}) {
    all += pem_at("", environment_value(variable));
  }
  return without_repeats(all + inline_pem(npm_setting("ca")) + pem_at("", pip_option("cert")));
}

ClientCertificate RegistryConfig::client_certificate(const std::string& url) const {
  const auto has_files = [&](const std::string& key) { return npm_setting(key + "certfile").empty() ? "" : key; };
  const Url parts(url);
  // Berry names a host without its port.
  const std::string key = first_set(
      {by_longest_prefix(url, has_files), has_files("//" + parts.host.substr(0, parts.host.rfind(':')) + "/:")});
  ClientCertificate own{pem_at(project_, npm_setting(key + "certfile")),
                        pem_at(project_, npm_setting(key + "keyfile"))};
  if (own.certificate.empty()) own = {inline_pem(npm_setting("cert")), inline_pem(npm_setting("key"))};
  if (own.certificate.empty())
    own.certificate = pem_at("", first_set({pip_option("client-cert"), environment_value("SSL_CLIENT_CERT")}));
  if (own.key.empty()) own.key = own.certificate;
  return own;
}

HttpOptions RegistryConfig::http_options() const {
  const std::string unfollowed = npm_setting("strict-ssl") == "false"  ? "strict-ssl=false"
                                 : !pip_option("trusted-host").empty() ? "trusted-host"
                                 : environment_value("NODE_TLS_REJECT_UNAUTHORIZED") == "0"
                                     ? "NODE_TLS_REJECT_UNAUTHORIZED"
                                     : "";
  return {.proxy = first_set({npm_setting("https-proxy"), npm_setting("proxy"), pip_option("proxy")}),
          .no_proxy = npm_setting("noproxy"),
          .authorities = authorities(),
          .trust_advice = (unfollowed.empty() ? ";" : "; " + unfollowed + " is not followed, so") +
                          " name the server's authority with --ca-file, npm's cafile or pip's cert",
          .client_certificate = [this](const std::string& url) { return client_certificate(url); },
          .authorization = [this](const std::string& url) { return authorization(url); }};
}

}  // namespace pkgward
