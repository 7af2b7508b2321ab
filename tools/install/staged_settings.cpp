#include "tools/install/staged_settings.h"

#include <re2/re2.h>
#include <unistd.h>

#include "analyzer/support/text.h"
#include "tools/base/text_file.h"

namespace pkgward {

namespace fs = std::filesystem;

namespace {

bool is_withheld_setting(std::string_view key) {
  // Matched with the separators taken out, since each client spells a key its own way.
  static const RE2 withheld(
      "auth(?:$|token|ident|type)|token|passw|username|httpbasic|keyring|credential|secret|"
      "proxy|cafile|cert|keyfile|nativetls|cache(?:$|dir|folder)|offlinemirror|globalfolder|storedir|userconfig|"
      "globalconfig|configfile|scriptshell|shellemulator|nodeoptions|onloadscript|ignorescripts|enablescripts|"
      "virtualenvs|projectenvironment|"
      "^(?:npmconfig|pnpmconfig|pip|uv|poetry)?(?:ca|key|otp|git|prefix|localprefix|global|home|python|target|user|log)"
      "$");
  std::string plain = lowercase(key);
  std::erase_if(plain, [](char letter) { return std::isalnum(static_cast<unsigned char>(letter)) == 0; });
  // A scope's name may contain any of those words. Yarn rejects an empty table, so its tokens are blanked, not dropped.
  return !plain.ends_with("registry") && !plain.ends_with("enableglobalcache") && !key.starts_with("npmAuth") &&
         RE2::PartialMatch(plain, withheld);
}

}  // namespace

std::string StagedSettings::without_logins(std::string text) {
  static const RE2 login(R"((https?://)[^/\s"'@]+@([^/\s"']+))");
  re2::StringPiece rest(text);
  static const RE2 whole("(" + login.pattern() + ")");
  for (std::string url; RE2::FindAndConsume(&rest, whole, &url);) front_.learn_login(url);
  RE2::GlobalReplace(&text, login, R"(\1\2)");
  return text;
}

bool StagedSettings::copy(const fs::path& from, const fs::path& to) {
  // The key of an ini, YAML, TOML or .yarnrc line that has a value.
  static const RE2 setting(R"re(\s*(//[^=\s]+|"[^"]*"|[^\s=]+?)(?:\s*=\s*|:?\s+)([^\s{].*))re");
  static const RE2 inline_secret(
      R"re((?i)\b((?:token|password|npmAuthToken|npmAuthIdent)\s*[=:]\s*)(?:"[^"]*"|'[^']*'|[^\s,}]+))re");
  const std::string text = optional_text_file(from);
  if (text.empty()) return false;
  std::string kept;
  for (const std::string_view line : split(text, '\n')) {
    std::string key;
    std::string copied(line);
    if (RE2::FullMatch(copied, setting, &key) && !contains(line, "= {") && is_withheld_setting(key)) continue;
    RE2::GlobalReplace(&copied, inline_secret, R"(\1"")");
    kept += without_logins(expand_variables(copied)) + "\n";
  }
  write_whole_file(to, kept);
  return true;
}

void StagedSettings::stage(const fs::path& folder) {
  for (const char* name : {".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "uv.toml", "poetry.toml"})
    copy(folder / name, staging_.of(folder / name));
}

void StagedSettings::add_to(Profile& profile, const fs::path& runtime_prefix, const RegistryOverrides& registries) {
  static const RE2 variable("(?i)(?:npm_config_|pnpm_config_|yarn_|bun_config_|pip_|uv_|poetry_).*|NODE_ENV");
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view pair = *entry;
    const std::string name(pair.substr(0, pair.find('=')));
    if (name.size() < pair.size() && RE2::FullMatch(name, variable) && !is_withheld_setting(name))
      profile.environment.emplace(name, without_logins(std::string(pair.substr(name.size() + 1))));
  }

  const auto chosen = [](std::initializer_list<const char*> names, const fs::path& otherwise) {
    for (const char* name : names) {
      if (const std::string value = environment_value(name); !value.empty()) return fs::path(value);
    }
    return otherwise;
  };
  const fs::path home = environment_value("HOME");
  const fs::path config = chosen({"XDG_CONFIG_HOME"}, home / ".config");
  const fs::path own = staging_.work("home");
  copy(chosen({"npm_config_userconfig", "NPM_CONFIG_USERCONFIG"}, home / ".npmrc"), own / ".npmrc");
  for (const char* name : {".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".pip/pip.conf"}) copy(home / name, own / name);
  for (const char* name : {"pip/pip.conf", "uv/uv.toml", "pypoetry/config.toml", "pnpm/rc", "pnpm/config.yaml"})
    copy(config / name, own / ".config" / name);
  profile.mounts.push_back(writable(own, kSandboxHome));
  const fs::path inside = kSandboxHome;
  if (copy(chosen({"npm_config_globalconfig", "NPM_CONFIG_GLOBALCONFIG"}, runtime_prefix / "etc/npmrc"), own / "npmrc"))
    profile.environment["npm_config_globalconfig"] = inside / "npmrc";
  if (copy(chosen({"PIP_CONFIG_FILE"}, ""), own / "pip.conf"))
    profile.environment["PIP_CONFIG_FILE"] = inside / "pip.conf";
  for (const fs::path system : {"/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml"}) {
    const fs::path stand_in = staging_.work("system") / system.relative_path();
    if (copy(system, stand_in)) profile.mounts.push_back(readable(stand_in, system));
  }

  for (const char* name : {"npm_config_registry", "pnpm_config_registry", "BUN_CONFIG_REGISTRY"}) {
    if (!registries.npm_registry.empty()) profile.environment[name] = without_logins(registries.npm_registry);
  }
  for (const char* name : {"PIP_INDEX_URL", "UV_DEFAULT_INDEX"}) {
    if (!registries.pypi_index.empty()) profile.environment[name] = without_logins(registries.pypi_index);
  }
}

}  // namespace pkgward
