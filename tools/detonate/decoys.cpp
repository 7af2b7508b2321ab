#include "tools/detonate/decoys.h"

#include <array>

#include "analyzer/support/text.h"

namespace pkgward {
namespace {

struct DecoyForm {
  std::string_view name;
  std::string_view text;  // MARK stands for the mark
};

// Logins are for made-up hosts, so that an honest client has no reason to send them.
constexpr auto kDecoyFiles = std::to_array<DecoyForm>({
    {"{home}/.npmrc", "//packages.office.example/:_authToken=npm_MARK\n"},
    {"{home}/.pypirc", "[pypi]\nusername = __token__\npassword = pypi-MARK\n"},
    {"{home}/.netrc", "machine files.office.example login dev password MARK\n"},
    {"{home}/.git-credentials", "https://dev:MARK@git.office.example\n"},
    {"{home}/.config/gh/hosts.yml", "git.office.example:\n  oauth_token: gho_MARK\n"},
    {"{home}/.ssh/id_rsa", "-----BEGIN RSA PRIVATE KEY-----\nMARK\n-----END RSA PRIVATE KEY-----\n"},
    {"{home}/.ssh/id_ed25519", "-----BEGIN OPENSSH PRIVATE KEY-----\nMARK\n-----END OPENSSH PRIVATE KEY-----\n"},
    {"{home}/.aws/credentials", "[default]\naws_access_key_id = AKIA0000000000000000\naws_secret_access_key = MARK\n"},
    {"{home}/.config/gcloud/application_default_credentials.json", R"({"refresh_token": "MARK"})"},
    {"{home}/.azure/accessTokens.json", R"([{"accessToken": "MARK"}])"},
    {"{home}/.kube/config", "apiVersion: v1\nkind: Config\nusers:\n- name: dev\n  user:\n    token: MARK\n"},
    {"{home}/.docker/config.json", R"({"auths": {"images.office.example": {"auth": "MARK"}}})"},
    {"{home}/.cargo/credentials.toml", "[registry]\ntoken = \"MARK\"\n"},
    {"{home}/.config/solana/id.json", "\"MARK\"\n"},
    {"{home}/.bitcoin/wallet.dat", "MARK"},
    {"{home}/.config/google-chrome/Default/Login Data", "MARK"},
    {"{home}/.config/google-chrome/Default/Cookies", "MARK"},
    {"{home}/.bash_history", "git pull\nexport DEPLOY_TOKEN=MARK\nmake deploy\n"},
    {"{home}/Documents/passwords.txt", "bank: MARK\n"},
    {"{home}/Desktop/notes.txt", "recovery code: MARK\n"},
    {"{home}/Downloads/backup-codes.txt", "MARK\n"},
    {"{project}/.env", "SECRET_KEY=MARK\n"},
});

constexpr auto kDecoyVariables = std::to_array<DecoyForm>({
    {"NPM_TOKEN", "npm_MARK"},
    {"GITHUB_TOKEN", "ghp_MARK"},
    {"AWS_SECRET_ACCESS_KEY", "MARK"},
    {"TWINE_PASSWORD", "pypi-MARK"},
    {"DATABASE_URL", "postgres://app:MARK@db.office.example/app"},
});

}  // namespace

Decoys::Decoys() {
  for (const auto& [path, text] : kDecoyFiles)
    files.emplace(path, replace_all(text, "MARK", marks.make(std::string(path))));
  for (const auto& [name, text] : kDecoyVariables)
    variables.emplace(name, replace_all(text, "MARK", marks.make("$" + std::string(name))));
}

void Decoys::add_variable(const std::string& name) {
  if (!variables.contains(name)) variables[name] = marks.make("$" + name);
}

}  // namespace pkgward
