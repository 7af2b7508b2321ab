#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "tools/mirror/upstreams.h"

namespace pkgward {

struct MirrorOptions {
  std::string store;
  std::filesystem::path cache;
  UpstreamOptions upstreams;

  // A preview uses none of these.
  std::string listen = "127.0.0.1:8470";
  std::string public_url;
  std::string token_file;
  std::string reader_token_file;
  std::string audit_log;
  std::string webhook;
  std::vector<std::string> trusted_proxies;
  bool no_judging_ahead = false;
  bool audit_only = false;
  bool private_front = false;
  uint64_t cache_bytes = 0;
  uint64_t most_queued = 256;
  uint64_t connections = 256;
  // Below pip's timeout of 15 seconds.
  uint64_t wait_seconds = 12;
};

}  // namespace pkgward
