#include "tools/gate/base.h"

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/base/tool_output.h"

namespace pkgward {
namespace {

std::string commit_named(const std::string& ref, const std::filesystem::path& folder) {
  try {
    return std::string(
        trim(tool_output({"git", "rev-parse", "--verify", "--end-of-options", ref + "^{commit}"}, folder)));
  } catch (const Error&) {
    throw Error("--base: '{}' is neither a file nor a commit that git knows here (a shallow clone must fetch it first)",
                ref);
  }
}

}  // namespace

Lockfile read_base(const std::string& base, const Lockfile& lock) {
  const std::filesystem::path own(lock.path);
  if (std::filesystem::exists(base) && !std::filesystem::is_directory(base)) {
    // An old copy may have any name. If its format cannot be detected, it is read in the format of the new one.
    Lockfile old = is_lockfile(base) ? read_lockfile(base) : read_lockfile(own, [&](const std::filesystem::path& file) {
      return read_text_file(file == own ? std::filesystem::path(base) : file);
    });
    old.folder = lock.folder;
    return old;
  }
  const std::string commit = commit_named(base, lock.folder);
  if (tool_output({"git", "ls-tree", commit, "--", own.filename()}, lock.folder).empty())
    return {.folder = lock.folder};
  return read_lockfile(own, [&](const std::filesystem::path& file) {
    const std::string inside = file.lexically_normal().lexically_proximate(lock.folder.lexically_normal());
    return tool_output({"git", "cat-file", "blob", commit + ":./" + inside}, lock.folder);
  });
}

}  // namespace pkgward
