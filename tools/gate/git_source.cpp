#include "tools/gate/git_source.h"

#include <re2/re2.h>

#include <algorithm>

#include "analyzer/support/text.h"
#include "tools/base/tool_output.h"
#include "tools/base/url.h"
#include "tools/base/work_folder.h"

namespace pkgward {
namespace {

constexpr uint64_t kLargestCheckout = 4096 * kMiB;

// npm writes "COMMIT::path:FOLDER", pnpm "COMMIT&path:FOLDER" and Yarn "commit=COMMIT".
std::string revision_in_fragment(const std::string& fragment) {
  std::string revision;
  const std::string parts = replace_all(fragment, "::", "&");
  for (const std::string_view part : split(parts, '&')) {
    if (part.starts_with("semver") || part.starts_with("workspace="))
      throw Error("only the client can resolve '{}'", part);
    if (part.starts_with("commit=")) return std::string(part.substr(part.find('=') + 1));
    if (!part.starts_with("path:") && !part.empty()) revision = percent_decoded(part.substr(part.find('=') + 1));
  }
  return revision;
}

class BareRepository {
 public:
  BareRepository(const std::filesystem::path& folder, const GateOptions& options, bool may_be_local) {
    setting_.environment = {"GIT_DIR=" + folder.string(), "GIT_TERMINAL_PROMPT=0",
                            std::string("GIT_ALLOW_PROTOCOL=https:http:ssh:git") + (may_be_local ? ":file" : ""),
                            "GIT_NO_REPLACE_OBJECTS=1", "GIT_HTTP_LOW_SPEED_LIMIT=1024",
                            fmt::format("GIT_HTTP_LOW_SPEED_TIME={}", options.timeout_seconds),
                            // Unset these: inside a git hook they point at the user's own repository.
                            "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"};
    if (!options.registries.ca_file.empty()) {
      setting_.environment.push_back("GIT_SSL_CAINFO=" +
                                     std::filesystem::absolute(options.registries.ca_file).string());
    }
    run({"init", "--bare", "--template="});
  }

  // Returns the commit's hash, or empty text if the revision cannot be fetched.
  std::string fetch_commit(const std::string& url, const std::string& revision) const {
    const auto attempt = [&](std::initializer_list<std::string> what, const std::string& name) -> std::string {
      try {
        std::vector<std::string> fetch = {"fetch", "--quiet", "--no-tags", "--no-recurse-submodules"};
        fetch.insert(fetch.end(), what);
        run(fetch);
        return std::string(trim(run({"rev-parse", "--verify", "--end-of-options", name + "^{commit}"})));
      } catch (const Error&) {
        return "";
      }
    };
    std::string commit = attempt({"--depth=1", "--", url, revision}, "FETCH_HEAD");
    // Not every server lets a commit be fetched by its hash, and none by an abbreviated one.
    return commit.empty() ? attempt({"--", url, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"}, revision)
                          : commit;
  }

  void run(std::vector<std::string> arguments, const std::function<void(std::string_view)>& take) const {
    arguments.insert(arguments.begin(), {"git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c",
                                         "core.autocrlf=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c",
                                         "tar.umask=0022"});
    uint64_t size = 0;
    run_tool(arguments, setting_, [&](std::string_view bytes) {
      size += bytes.size();
      if (size > kLargestCheckout) throw Error("it is larger than {} MiB", kLargestCheckout / kMiB);
      take(bytes);
    });
  }

  std::string run(std::vector<std::string> arguments) const {
    std::string output;
    run(std::move(arguments), [&](std::string_view bytes) { output += bytes; });
    return output;
  }

 private:
  ToolSetting setting_;
};

}  // namespace

GitSource::GitSource(std::string location, Ecosystem ecosystem) {
  static const RE2 other_system(R"((?i)^(hg|svn|bzr)\+)");
  static const RE2 colon_path(R"(^ssh://([^/:]+:[^/\d]))");
  static const RE2 over_ssh(R"(^(?:ssh://)?git@([\w.-]+)[:/](\D.*))");
  static const RE2 pips_revision(R"(^(\w+://[^/]*/.*)@([^@]+)$)");
  static const RE2 plain_name(R"(\w[\w./+-]*)");
  if (RE2::PartialMatch(location, other_system)) throw Error("only git repositories are fetched");
  revision = revision_in_fragment(Url(location).fragment);
  location.resize(std::min(location.find_first_of("?#"), location.size()));
  if (location.starts_with("git+")) location.erase(0, 4);
  if (std::string url;
      ecosystem == Ecosystem::kPypi && revision.empty() && RE2::FullMatch(location, pips_revision, &url, &revision)) {
    location = url;
  }
  for (const auto& [shorthand, host] : std::initializer_list<std::pair<std::string_view, const char*>>{
           {"github:", "github.com"}, {"gitlab:", "gitlab.com"}, {"bitbucket:", "bitbucket.org"}}) {
    if (location.starts_with(shorthand)) location = fmt::format("git@{}:{}", host, location.substr(shorthand.size()));
  }
  if (revision.empty()) revision = "HEAD";
  if (!RE2::FullMatch(revision, plain_name)) throw Error("'{}' is not a commit, branch or tag", revision);
  // npm locks a public repository by its SSH address, but fetches it over HTTPS. Both give the same commit.
  if (std::string host, path; ecosystem == Ecosystem::kNpm && RE2::FullMatch(location, over_ssh, &host, &path)) {
    urls.push_back(fmt::format("https://{}/{}", host, path));
  }
  RE2::Replace(&location, colon_path, R"(\1)");
  urls.push_back(std::move(location));
}

bool GitSource::is_pinned() const {
  return revision.size() == 40 && revision.find_first_not_of("0123456789abcdef") == std::string::npos;
}

bool GitSource::archive(const GateOptions& options, bool may_be_local,
                        const std::function<void(std::string_view)>& write) const {
  if (options.offline) throw Error("it is not cached, and --offline forbids fetching");
  const WorkFolder work;
  const BareRepository repository(work.path() / "repository", options, may_be_local);
  // These win over the repository's own attributes, which could hide a file from the archive or name a filter.
  work.write("repository/info/attributes", "* -export-ignore -export-subst -filter\n");
  for (const std::string& url : urls) {
    const std::string commit = repository.fetch_commit(url, revision);
    if (commit.empty()) continue;
    repository.run({"archive", "--format=tar", "--prefix=package/", commit}, write);
    return contains(repository.run({"ls-tree", "-r", commit}).insert(0, "\n"), "\n160000 ");
  }
  throw Error("git cannot fetch {}", revision);
}

void GitSource::fetch_into(const std::filesystem::path& folder, const GateOptions& options) const {
  const std::string branch = "refs/heads/locked-" + revision;
  if (std::filesystem::exists(folder / branch)) return;
  if (options.offline) throw Error("--offline forbids fetching {} from {}", revision, redacted(urls.back()));
  const BareRepository repository(folder, options, true);
  const auto git = [&](std::vector<std::string> arguments) {
    try {
      repository.run(std::move(arguments));
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  // Not every server lets a commit be fetched by its hash.
  const bool fetched = std::ranges::any_of(urls, [&](const std::string& url) {
    return (git({"fetch", "--no-tags", "--no-recurse-submodules", "--", url, revision}) ||
            git({"fetch", "--no-tags", "--no-recurse-submodules", "--", url, "+refs/heads/*:refs/elsewhere/*"})) &&
           git({"update-ref", branch, revision}) && git({"symbolic-ref", "HEAD", branch});
  });
  if (!fetched) throw Error("git cannot fetch {} from {}", revision, redacted(urls.back()));
  // FETCH_HEAD holds the URL, which may have a password.
  std::filesystem::remove(folder / "FETCH_HEAD");
}

}  // namespace pkgward
