#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "tools/install/installation.h"
#include "tools/sandbox/interceptor.h"

namespace pkgward {

// An archive with its verdict.
struct JudgedArchive {
  LockedPackage locked;
  GatedArtifact artifact;
  bool served = false;

  GatedPackage package() const { return {locked, artifact}; }
};

// The only network that a sandboxed client has: a proxy that passes registry metadata through, and serves an archive
// only once the gate has admitted those exact bytes.
class Front {
 public:
  // Upstreams are asked with the settings that the client of this Lockfile::format has in `project`.
  Front(Installation& installation, const std::filesystem::path& project, Ecosystem ecosystem, std::string format);

  // Registers the gate's results. An archive that failed is refused when the client requests it.
  void offer(const Lockfile& lock, const std::vector<GatedArtifact>& artifacts);
  // Gates the entries of `lock` that `earlier` lacks or that were served, offers them, and throws if one fails.
  void admit_changes(const Lockfile& lock, const Lockfile& earlier);
  // Gates a file or folder on this machine. Throws if it fails.
  const JudgedArchive& admit_local(const std::filesystem::path& path);
  // Remembers the login in a URL for upstream requests, since the client gets the URL without it.
  void learn_login(const std::string& url);

  // The npm registry that the project's settings name for packages without a scope. May be empty.
  std::string configured_registry() const { return config_.configured_npm_registry(""); }

  // Runs a client with this as its network. Throws, after saying why, if it asked for something that fails the gate.
  Outcome run(Profile profile, const std::vector<std::string>& command, bool shown);

  // These take no lock, so call them only while no client runs.
  const std::deque<JudgedArchive>& archives() const { return archives_; }
  std::vector<const JudgedArchive*> take_withheld_sdists() { return std::exchange(withheld_, {}); }
  bool served_sdist() const { return served_sdist_; }

  // Off by default, since a client runs an sdist's build code as soon as it has the archive.
  bool serves_sdists = false;
  // Answer npm's abbreviated packument requests from the lock file, without asking the registry.
  bool packuments_from_lock = false;

 private:
  WebAnswer answer(const WebRequest& request);
  WebAnswer serve(JudgedArchive& archive);
  WebAnswer pass_page(const std::string& url, const std::string& accept);
  std::optional<WebAnswer> locked_packument(const WebRequest& request);
  void list_releases(const HttpResponse& page, const std::string& url);
  std::optional<LockedPackage> package_at(const std::string& url);
  JudgedArchive& judge(LockedPackage package, const std::string& url);
  JudgedArchive& keep(const LockedPackage& package, const GatedArtifact& artifact);
  WebAnswer decline(int status, const std::string& reason);

  Installation& installation_;
  const std::filesystem::path project_;
  const Ecosystem ecosystem_;
  const std::string format_;
  RegistryConfig config_;
  HttpClient http_;
  Interceptor interceptor_;

  std::mutex mutex_;
  std::deque<JudgedArchive> archives_;
  std::map<std::string, JudgedArchive*> by_place_;  // by URL, and by "name@version" or a Python file's name
  std::map<std::string, LockedPackage> listed_;     // what pages and lock files say is at a URL
  std::map<std::string, std::string> logins_;       // by origin
  std::set<std::string> origins_;                   // those requested before any sdist was served
  std::vector<const JudgedArchive*> refused_;
  std::vector<const JudgedArchive*> withheld_;
  std::set<std::string> declined_;
  bool served_sdist_ = false;
};

}  // namespace pkgward
