#include "tools/install/repositories.h"

#include <algorithm>

#include "analyzer/support/text.h"
#include "tools/base/tool_output.h"
#include "tools/base/url.h"
#include "tools/gate/git_source.h"

namespace pkgward {
namespace {

// Into a bare repository, so that no hook or filter can run.
void fetch_locked_commit(const std::filesystem::path& repository, const GitSource& source) {
  const ToolSetting setting{.environment = {"GIT_DIR=" + repository.string(), "GIT_TERMINAL_PROMPT=0",
                                            "GIT_ALLOW_PROTOCOL=https:http:ssh:git:file", "GIT_WORK_TREE",
                                            "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}};
  const auto git = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"git", "-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0"});
    try {
      tool_output(arguments, setting);
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  const std::string branch = "refs/heads/locked-" + source.revision;
  if (std::filesystem::exists(repository / branch)) return;
  git({"init", "--bare", "--template="});
  // Not every server lets a commit be fetched by its hash.
  const bool fetched = std::ranges::any_of(source.urls, [&](const std::string& url) {
    return (git({"fetch", "--no-tags", "--no-recurse-submodules", "--", url, source.revision}) ||
            git({"fetch", "--no-tags", "--no-recurse-submodules", "--", url, "+refs/heads/*:refs/elsewhere/*"})) &&
           git({"update-ref", branch, source.revision}) && git({"symbolic-ref", "HEAD", branch});
  });
  if (!fetched) throw Error("git cannot fetch {} from {}", source.revision, redacted(source.urls.back()));
  // FETCH_HEAD holds the URL, which may have a password.
  std::filesystem::remove(repository / "FETCH_HEAD");
}

}  // namespace

void add_repositories(Profile& profile, Installation& installation, const Front& front, const Staging& staging) {
  std::map<std::string, std::string> places;  // by URL
  for (const JudgedArchive& archive : front.archives()) {
    if (archive.locked.source != SourceKind::kGit || installation.fails(archive.artifact.report)) continue;
    const GitSource source(archive.locked.location, archive.locked.ecosystem);
    if (!source.is_pinned()) installation.refuse(archive.package(), "it is not locked to a commit");
    const std::string name =
        places.contains(source.urls.back()) ? places[source.urls.back()] : std::to_string(places.size());
    fetch_locked_commit(staging.work("repositories/" + name), source);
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
