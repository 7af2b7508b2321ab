// A key that is set already stays, so each client's sources are read in its order of precedence.

#include <unistd.h>

#include <iomanip>
#include <sstream>

#include "analyzer/support/digest.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/base/url.h"
#include "tools/lockfile/npm_project.h"
#include "tools/registry/client_settings.h"

namespace pkgward {
namespace {

namespace fs = std::filesystem;

std::string_view ini_value(std::string_view text) {
  text = trim(text);
  if (text.size() > 1 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0]) {
    return text.substr(1, text.size() - 2);
  }
  return trim(text.substr(0, text.find_first_of(";#")));
}

void set_if_given(ClientSettings& settings, const std::string& key, const std::string& value) {
  if (!value.empty()) settings.emplace(key, value);
}

std::string key_of_registry(const std::string& registry) {
  const Url url(registry.starts_with("//") ? "https:" + registry : registry);
  return with_final_slash("//" + url.host + url.path);
}

void add_npmrc(const fs::path& path, ClientSettings& settings) {
  ClientSettings own;
  const std::string text = optional_text_file(path);
  for (const std::string_view line : split(text, '\n')) {
    const size_t equals = line.find('=');
    if (trim(line).starts_with('[')) break;
    if (equals == std::string_view::npos || ini_value(line.substr(0, equals)).empty()) continue;
    const std::string key = expand_variables(ini_value(line.substr(0, equals)));
    const std::string value = expand_variables(ini_value(line.substr(equals + 1)));
    if (key == "ca[]") {
      own["ca"] += value + "\n";
    } else {
      own[key] = value;
    }
  }
  settings.merge(own);
}

void add_prefixed_variables(std::string_view prefix, ClientSettings& settings) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view pair = *entry;
    const size_t equals = pair.find('=');
    if (lowercase(pair.substr(0, prefix.size())) != prefix || equals >= pair.size() - 1) continue;
    const std::string key(pair.substr(prefix.size(), equals - prefix.size()));
    settings.emplace(key.starts_with("//") ? key : replace_all(lowercase(key), "_", "-"), pair.substr(equals + 1));
  }
}

// npm's prefix is, unless it is set, the folder above the one that holds node.
fs::path global_npmrc(ClientSettings& settings) {
  if (!settings["globalconfig"].empty()) return settings["globalconfig"];
  fs::path prefix = first_set({settings["prefix"], environment_value("PREFIX")});
  const std::string search = environment_value("PATH");
  for (const std::string_view folder : split(search, ':')) {
    std::error_code missing;
    if (prefix.empty()) prefix = fs::canonical(fs::path(folder) / "node", missing).parent_path().parent_path();
  }
  return prefix / "etc/npmrc";
}

DocumentNode settings_document(const fs::path& path) {
  try {
    const std::string text = optional_text_file(path);
    return path.extension() == ".toml" ? parse_toml_document(text) : parse_yaml_documents(text, true).at(0);
  } catch (const LineFault& fault) {
    throw Error("{}:{}: {}", path.string(), fault.line, fault.cause);
  }
}

// Yarn 2 and later lock neither the archive's URL nor its hash, so only their settings say which registry serves it.
void add_berry_settings(const DocumentNode& root, const fs::path& folder, ClientSettings& settings) {
  const auto value_in = [](const DocumentNode& owner, const char* key) { return expand_variables(owner[key].text); };
  const auto login_in = [&](const DocumentNode& owner) -> std::string {
    if (const std::string token = value_in(owner, "npmAuthToken"); !token.empty()) return "Bearer " + token;
    const std::string ident = value_in(owner, "npmAuthIdent");
    return ident.empty() ? "" : "Basic " + (contains(ident, ":") ? to_base64(ident) : ident);
  };
  const auto add_files = [&](const DocumentNode& owner, const std::string& prefix) {
    const auto file_in = [&](const char* key) {
      return owner[key].present() ? (folder / value_in(owner, key)).string() : "";
    };
    set_if_given(settings, prefix + "cafile", first_set({file_in("httpsCaFilePath"), file_in("caFilePath")}));
    set_if_given(settings, prefix + "certfile", file_in("httpsCertFilePath"));
    set_if_given(settings, prefix + "keyfile", file_in("httpsKeyFilePath"));
  };
  set_if_given(settings, "registry", value_in(root, "npmRegistryServer"));
  set_if_given(settings, "default-authorization", login_in(root));
  set_if_given(settings, "https-proxy", first_set({value_in(root, "httpsProxy"), value_in(root, "httpProxy")}));
  set_if_given(settings, "strict-ssl", value_in(root, "enableStrictSsl"));
  add_files(root, "");
  for (const DocumentNode& host : root["networkSettings"].items) add_files(host, "//" + host.key + "/:");
  for (const DocumentNode& scope : root["npmScopes"].items) {
    set_if_given(settings, "@" + scope.key + ":registry", value_in(scope, "npmRegistryServer"));
    set_if_given(settings, "@" + scope.key + ":authorization", login_in(scope));
  }
  for (const DocumentNode& registry : root["npmRegistries"].items) {
    set_if_given(settings, key_of_registry(expand_variables(registry.key)) + ":authorization", login_in(registry));
  }
}

void add_berry(const fs::path& project, ClientSettings& settings) {
  DocumentNode variables;
  for (const auto& [key, variable] :
       std::initializer_list<std::pair<const char*, const char*>>{{"npmRegistryServer", "YARN_NPM_REGISTRY_SERVER"},
                                                                  {"npmAuthToken", "YARN_NPM_AUTH_TOKEN"},
                                                                  {"npmAuthIdent", "YARN_NPM_AUTH_IDENT"},
                                                                  {"httpsProxy", "YARN_HTTPS_PROXY"},
                                                                  {"httpProxy", "YARN_HTTP_PROXY"},
                                                                  {"httpsCaFilePath", "YARN_HTTPS_CA_FILE_PATH"},
                                                                  {"httpsCertFilePath", "YARN_HTTPS_CERT_FILE_PATH"},
                                                                  {"httpsKeyFilePath", "YARN_HTTPS_KEY_FILE_PATH"},
                                                                  {"enableStrictSsl", "YARN_ENABLE_STRICT_SSL"}}) {
    if (const std::string value = environment_value(variable); !value.empty()) {
      variables.items.push_back({.kind = DocumentNode::Kind::kScalar, .key = key, .text = value});
    }
  }
  add_berry_settings(variables, project, settings);
  const std::string name = first_set({environment_value("YARN_RC_FILENAME"), ".yarnrc.yml"});
  for (fs::path folder = project.empty() ? "/" : weakly_canonical(absolute(project)); folder != "/";
       folder = folder.parent_path()) {
    add_berry_settings(settings_document(folder / name), folder, settings);
  }
  const fs::path home = environment_value("HOME");
  add_berry_settings(settings_document(home / ".yarnrc.yml"), home, settings);
}

void add_classic_yarnrc(const fs::path& path, ClientSettings& settings) {
  const std::string text = optional_text_file(path);
  for (const std::string_view line : split(text, '\n')) {
    std::string key;
    std::string value;
    std::istringstream(std::string(line)) >> std::quoted(key) >> std::quoted(value);
    if (!key.starts_with('#')) set_if_given(settings, key, expand_variables(value));
  }
}

void add_pnpm_workspace(const DocumentNode& root, ClientSettings& settings) {
  const auto texts_of = [](const DocumentNode& node) { return node.items.empty() ? std::vector{node} : node.items; };
  const auto route = [&](const std::string& scope, const std::string& url) {
    if (!scope.empty())
      set_if_given(settings, scope == "default" || scope == "@" ? "registry" : scope + ":registry",
                   expand_variables(url));
  };
  // An entry is "SCOPE: URL", or a URL with its scopes and prefixes.
  for (const DocumentNode& entry : root["registries"].items) {
    if (!entry.is_map()) route(entry.key, entry.text);
    for (const DocumentNode& scope : entry["scopes"].items) route(scope.text, entry.key);
    for (const DocumentNode& prefix : texts_of(entry["prefix"])) {
      if (prefix.present()) set_if_given(settings, prefix.text + ":named-registry", expand_variables(entry.key));
    }
  }
  for (const DocumentNode& entry : root["namedRegistries"].items) {
    set_if_given(settings, entry.key + ":named-registry", expand_variables(entry.text));
  }
  route("default", root["registry"].text);
}

void add_bunfig(const fs::path& path, ClientSettings& settings) {
  const DocumentNode install = settings_document(path)["install"];
  const auto value_of = [](const DocumentNode& node) {
    const bool is_variable = node.text.starts_with('$') && !node.text.starts_with("${");
    return is_variable ? environment_value(node.text.substr(1)) : expand_variables(node.text);
  };
  const auto add_registry = [&](const std::string& key, const DocumentNode& node) {
    const std::string url = value_of(node.is_map() ? node["url"] : node);
    set_if_given(settings, key, url);
    if (url.empty()) return;
    set_if_given(settings, key_of_registry(url) + ":_authToken", value_of(node["token"]));
    if (!node["username"].present()) return;
    settings.emplace(key_of_registry(url) + ":_auth",
                     to_base64(value_of(node["username"]) + ":" + value_of(node["password"])));
  };
  add_registry("registry", install["registry"]);
  for (const DocumentNode& scope : install["scopes"].items) {
    add_registry((scope.key.starts_with('@') ? "" : "@") + scope.key + ":registry", scope);
  }
  if (install["cafile"].present()) settings.emplace("cafile", path.parent_path() / install["cafile"].text);
  std::string authorities = install["ca"].text;
  for (const DocumentNode& authority : install["ca"].items) authorities += authority.text + "\n";
  set_if_given(settings, "ca", authorities);
}

}  // namespace

ClientSettings read_npm_settings(const fs::path& project, std::string_view format) {
  ClientSettings settings;
  if (format == "yarn-berry") {
    add_berry(project, settings);
    return settings;
  }
  const fs::path home = environment_value("HOME");
  if (format == "pnpm") add_prefixed_variables("pnpm_config_", settings);
  if (format == "pnpm" && !project.empty()) add_pnpm_workspace(read_pnpm_workspace(project), settings);
  if (format == "yarn") set_if_given(settings, "registry", environment_value("YARN_REGISTRY"));
  if (format == "bun") set_if_given(settings, "registry", environment_value("BUN_CONFIG_REGISTRY"));
  add_prefixed_variables("npm_config_", settings);
  if (!project.empty()) {
    if (format == "bun") add_bunfig(project / "bunfig.toml", settings);
    add_npmrc(project / ".npmrc", settings);
    if (format == "yarn") add_classic_yarnrc(project / ".yarnrc", settings);
  }
  const fs::path configuration = first_set({environment_value("XDG_CONFIG_HOME"), home / ".config"});
  if (format == "bun") add_bunfig(home / ".bunfig.toml", settings);
  if (format == "pnpm") add_npmrc(configuration / "pnpm/auth.ini", settings);
  add_npmrc(first_set({settings["userconfig"], home / ".npmrc"}), settings);
  if (format == "pnpm") add_npmrc(configuration / "pnpm/rc", settings);
  if (format == "yarn") add_classic_yarnrc(home / ".yarnrc", settings);
  add_npmrc(global_npmrc(settings), settings);
  return settings;
}

}  // namespace pkgward
