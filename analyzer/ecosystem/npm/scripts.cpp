#include "analyzer/ecosystem/npm/scripts.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr auto kCheckoutHooks =
    std::to_array<std::string_view>({"prepublish", "preprepare", "prepare", "postprepare", "prepack"});

// Covers a hook that opens by running a file. Past that point the hook may have moved or made files, which only
// evaluation can follow.
void observe_missing_target(Draft& draft, const NodeModules& modules, const EntryPoint& hook) {
  static const RE2 runs_file(R"(^\s*(?:(?:node|sh|bash|python3?)\s+["']?|["']?\./)([\w.][\w./@-]*)["']?(?:$|[\s;&|]))");
  std::string target;
  if (!RE2::PartialMatch(hook.target, runs_file, &target)) return;
  const std::string path = join_path(hook.folder, target);
  const bool in_dependency = path.starts_with("../") || contains(target, "node_modules/");
  if (!in_dependency && modules.load(path) == nullptr) {
    draft.observe("manifest.missing-target", hook.declared, hook.name, path);
  }
}

}  // namespace

EntryPoint script_entry(const Document& manifest, const Setting& script) {
  const std::string folder(folder_of(manifest.path));
  const std::string name = folder.empty() ? script.key : fmt::format("{} of {}", script.key, folder);
  return {.kind = EntryPoint::Kind::kCode,
          .phase = Phase::kInstall,
          .language = Language::kShell,
          .target = script.text,
          .folder = folder,
          .declared = manifest.at(script),
          .name = name,
          .note = fmt::format("{} runs {}", name, shortened(script.text, 200))};
}

void read_hooks(Draft& draft, const NodeModules& modules, const Document& manifest, bool from_checkout) {
  std::vector<std::string_view> names(kInstallHooks.begin(), kInstallHooks.end());
  if (from_checkout) names.insert(names.end(), kCheckoutHooks.begin(), kCheckoutHooks.end());
  bool is_first = true;
  for (const std::string_view name : names) {
    const Setting& script = manifest.root["scripts"][name];
    if (!script.items.empty()) {
      draft.observe("manifest.unreadable", manifest.at(script), manifest.path, script.key + " is not text");
    }
    if (!script.is_text() || trim(script.text).empty()) continue;
    EntryPoint hook = script_entry(manifest, script);
    draft.observe("manifest.hook", hook.declared, hook.name, hook.target);
    // An earlier hook, or the implicit build, may be what makes the file.
    const bool may_be_built =
        !is_first || (name == "postinstall" && draft.package.find(join_path(hook.folder, "binding.gyp")) != nullptr);
    if (!may_be_built) observe_missing_target(draft, modules, hook);
    is_first = false;
    draft.enter(std::move(hook));
  }
}

}  // namespace pkgward
