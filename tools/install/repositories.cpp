#include "tools/install/repositories.h"

#include "analyzer/support/text.h"
#include "tools/base/url.h"
#include "tools/gate/git_source.h"

namespace pkgward {

void add_repositories(Profile& profile, Installation& installation, const Front& front, const Staging& staging) {
  std::map<std::string, std::string> places;  // by URL
  for (const JudgedArchive& archive : front.archives()) {
    if (archive.locked.source != SourceKind::kGit || installation.fails(archive.artifact.report)) continue;
    const GitSource source(archive.locked.location, archive.locked.ecosystem);
    if (!source.is_pinned()) installation.refuse(archive.package(), "it is not locked to a commit");
    const std::string name =
        places.contains(source.urls.back()) ? places[source.urls.back()] : std::to_string(places.size());
    source.fetch_into(staging.work("repositories/" + name), installation.options().gate);
    for (const std::string& url : source.urls) {
      places[url] = name;
      // npm tries the short form of an SSH address too.
      const Url parts(url);
      if (parts.scheme == "ssh")
        places[fmt::format("{}@{}:{}", parts.userinfo, parts.host, parts.path.substr(1))] = name;
    }
  }
  if (places.empty()) return;
  profile.mounts.push_back(readable(staging.work("repositories"), "/sandbox/repositories"));
  size_t count = 0;
  for (const auto& [url, name] : places) {
    profile.environment[fmt::format("GIT_CONFIG_KEY_{}", count)] =
        fmt::format("url.file:///sandbox/repositories/{}.insteadOf", name);
    profile.environment[fmt::format("GIT_CONFIG_VALUE_{}", count++)] = url;
  }
  profile.environment["GIT_CONFIG_COUNT"] = std::to_string(count);
}

}  // namespace pkgward
