#include "analyzer/ecosystem/draft.h"

#include "analyzer/support/text.h"

namespace pkgward {

void Draft::enter(EntryPoint entry) {
  if (entered_.emplace(entry.kind, entry.phase, entry.target, entry.folder, entry.calls).second) {
    manifest.entry_points.push_back(std::move(entry));
  }
}

void Draft::observe(std::string kind, Location where, std::string subject, std::string detail, Phase phase) {
  if (observed_.emplace(kind, where.file, subject, detail).second) {
    manifest.observations.push_back({std::move(kind), std::move(where), std::move(subject), std::move(detail), phase});
  }
}

bool Draft::readable(const Document& document, Phase phase) {
  if (!document.fault.empty()) observe("manifest.unreadable", {document.path}, document.path, document.fault, phase);
  return document.fault.empty();
}

void Draft::observe_command(std::string_view name, Location where) {
  const std::string_view unversioned = name.substr(0, name.find_last_not_of("0123456789.") + 1);
  if (lowercase(unversioned) == lowercase(manifest.name)) return;
  observe("manifest.command", std::move(where), std::string(name), manifest.name);
}

}  // namespace pkgward
