#include <algorithm>
#include <cctype>

#include "analyzer/ecosystem/formats/setting.h"
#include "analyzer/support/text.h"
#include "tools/base/document.h"
#include "tools/base/text_file.h"
#include "tools/registry/client_settings.h"

namespace pkgward {
namespace {

namespace fs = std::filesystem;

constexpr auto kPipSettings =
    std::to_array<const char*>({"cert", "client-cert", "proxy", "keyring-provider", "trusted-host", "no-binary",
                                "only-binary", "prefer-binary", "pre", "all-releases"});

std::string as_variable(std::string name) {
  for (char& c : name) c = std::isalnum(static_cast<unsigned char>(c)) != 0 ? static_cast<char>(std::toupper(c)) : '_';
  return name;
}

// A later file wins.
void add_pip_conf(const fs::path& path, ClientSettings& settings) {
  const std::string text = optional_text_file(path);
  const File file{.path = "pip.conf", .content = text, .size = text.size()};
  const Document document = read_document(&file, Format::kIni);
  for (const char* section : {"global", "install"}) {
    for (const Setting& option : document.root[section].items) {
      settings[replace_all(lowercase(option.key), "_", "-")] = trim(option.text);
    }
  }
}

// A file that its own client cannot read configures nothing.
DocumentNode optional_toml(const fs::path& path) {
  try {
    return parse_toml_document(optional_text_file(path));
  } catch (const LineFault&) {
    return {};
  }
}

std::string login_from(const std::string& prefix, const std::string& name) {
  const std::string user = environment_value(prefix + as_variable(name) + "_USERNAME");
  const std::string password = environment_value(prefix + as_variable(name) + "_PASSWORD");
  return password.empty() ? user : user + ":" + password;
}

// "URL" or "NAME=URL", several apart by spaces.
void add_index_variable(const char* variable, std::vector<NamedIndex>& indexes) {
  const std::string value = environment_value(variable);
  for (const std::string_view word : split(value, ' ')) {
    const size_t equals = word.find('=') < word.find(':') ? word.find('=') : std::string_view::npos;
    const std::string name(equals == std::string_view::npos ? "" : word.substr(0, equals));
    if (!word.empty()) indexes.push_back({std::string(word.substr(equals + 1)), login_from("UV_INDEX_", name)});
  }
}

void add_uv_table(const DocumentNode& table, PythonSettings& settings, std::vector<NamedIndex>& defaults) {
  for (const DocumentNode& index : table["index"].items) {
    (index["default"].is_true() ? defaults : settings.indexes)
        .push_back({index["url"].text, login_from("UV_INDEX_", index["name"].text), index["explicit"].is_true()});
  }
  for (const DocumentNode& url : table["extra-index-url"].items) settings.indexes.push_back({url.text});
  if (table["index-url"].present()) defaults.push_back({table["index-url"].text});
  if (table["keyring-provider"].present()) settings.pip.emplace("keyring-provider", table["keyring-provider"].text);
  if (table["allow-insecure-host"].present()) settings.pip.emplace("trusted-host", "uv");
  if (table["no-binary"].is_true()) settings.pip["no-binary"] += " :all:";
  for (const DocumentNode& name : table["no-binary-package"].items) settings.pip["no-binary"] += " " + name.text;
}

}  // namespace

PythonSettings read_python_settings(const fs::path& project) {
  PythonSettings settings;
  const fs::path home = environment_value("HOME");
  const fs::path configuration = first_set({environment_value("XDG_CONFIG_HOME"), home / ".config"});
  const std::string named = environment_value("PIP_CONFIG_FILE");
  const std::string environment = environment_value("VIRTUAL_ENV");
  for (const fs::path& file : std::initializer_list<fs::path>{
           "/etc/xdg/pip/pip.conf", "/etc/pip.conf", home / ".pip/pip.conf", configuration / "pip/pip.conf",
           environment.empty() ? "" : environment + "/pip.conf", named}) {
    if (named != "/dev/null") add_pip_conf(file, settings.pip);
  }
  for (const char* key : kPipSettings) {
    if (const std::string value = environment_value("PIP_" + as_variable(key)); !value.empty())
      settings.pip[key] = value;
  }
  if (const std::string provider = environment_value("UV_KEYRING_PROVIDER"); !provider.empty())
    settings.pip["keyring-provider"] = provider;
  if (is_switched_on(environment_value("UV_NO_BINARY"))) settings.pip["no-binary"] += " :all:";
  settings.pip["no-binary"] += " " + environment_value("UV_NO_BINARY_PACKAGE");

  std::vector<NamedIndex> defaults;
  add_index_variable("UV_INDEX", settings.indexes);
  add_index_variable("UV_EXTRA_INDEX_URL", settings.indexes);
  add_index_variable("UV_DEFAULT_INDEX", defaults);
  add_index_variable("UV_INDEX_URL", defaults);
  if (!project.empty()) {
    const DocumentNode tool = optional_toml(project / "pyproject.toml")["tool"];
    add_uv_table(optional_toml(project / "uv.toml"), settings, defaults);
    add_uv_table(tool["uv"], settings, defaults);
    for (const DocumentNode& source : tool["poetry"]["source"].items) {
      if (!source["url"].present()) continue;
      settings.indexes.push_back({source["url"].text, login_from("POETRY_HTTP_BASIC_", source["name"].text),
                                  source["priority"].text == "explicit"});
    }
  }
  add_uv_table(optional_toml(configuration / "uv/uv.toml"), settings, defaults);
  std::ranges::move(defaults, std::back_inserter(settings.indexes));
  return settings;
}

}  // namespace pkgward
