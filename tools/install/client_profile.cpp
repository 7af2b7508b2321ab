#include "tools/install/client_profile.h"

namespace pkgward {

namespace fs = std::filesystem;

namespace {

// Node loads this into the client.
constexpr std::string_view kClientPreload = R"(
// Yarn 1 and older releases of npm run a git checkout's scripts whatever they are told. Every client tells a script
// its event, so that variable marks the process.
const { prototype } = require('child_process').ChildProcess;
const { spawn } = prototype;
prototype.spawn = function (options) {
  const isScript = options.envPairs?.some((pair) => pair.startsWith('npm_lifecycle_event='));
  return spawn.call(this, isScript ? { ...options, file: '/bin/true', args: ['true'] } : options);
};

// Newer releases of Node fail a request with "socket hang up" if its socket has unread bytes, to guard a reused one.
// Yarn hands a tunnel over while TLS is starting, and on loopback the server's greeting can be there by then.
try {
  const agents = require('_http_agent');
  const { hasPendingRead } = agents;
  if (hasPendingRead) agents.hasPendingRead = (socket) => !socket.secureConnecting && hasPendingRead(socket);
} catch {}

// In a tunnel Yarn 1 gives a registry's address as its server name, which newer releases of Node refuse.
const tls = require('tls');
const { connect } = tls;
const byAddress = (given) =>
  require('net').isIP(given?.servername ?? '') ? { ...given, host: given.servername, servername: undefined } : given;
tls.connect = (...given) => connect(...given.map(byAddress));
)";

}  // namespace

void restrain_client(Profile& profile, const Staging& staging) {
  auto& variables = profile.environment;
  // script_shell is a second safeguard: npm runs a linked folder's prepare script even with --ignore-scripts.
  for (const std::string prefix : {"npm_config_", "pnpm_config_"}) {
    variables[prefix + "ignore_scripts"] = "true";
    variables[prefix + "script_shell"] = "/bin/true";
    variables[prefix + "update_notifier"] = "false";
  }
  const fs::path preload = staging.work("preload") / "client.cjs";
  write_whole_file(preload, kClientPreload);
  profile.mounts.push_back(readable(preload, "/sandbox/client.cjs"));
  variables["NODE_OPTIONS"] = "--require /sandbox/client.cjs";
}

Words leave_sources_to_gate(Profile& profile, const Front& front) {
  auto& variables = profile.environment;
  variables["npm_config_allow_remote"] = "all";
  variables["npm_config_allow_git"] = "all";
  // A checkout's own .npmrc could name another program.
  variables["npm_config_git"] = "git";
  // An older npm would run a whole install in each checkout that is not listed here.
  for (const JudgedArchive& archive : front.archives()) {
    if (archive.locked.source == SourceKind::kGit) variables["_PACOTE_NO_PREPARE_"] += archive.locked.location + "\n";
  }
  return {"--ignore-scripts", "--script-shell=/bin/true", "--no-audit", "--no-fund"};
}

}  // namespace pkgward
