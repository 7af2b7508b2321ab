#include <fmt/core.h>

#include "analyzer/ecosystem/formats/parsers.h"
#include "analyzer/ecosystem/pypi/layout.h"
#include "analyzer/ecosystem/pypi/read.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// From Python 3.13 on, these end a line of a .pth file too.
constexpr auto kOtherLineEnds =
    std::to_array<std::string_view>({"\v", "\f", "\x1c", "\x1d", "\x1e", "\xc2\x85", "\u2028", "\u2029"});

bool whole_file_is_held(Draft& draft, const File& file) {
  if (!file.held()) {
    draft.observe("manifest.unreadable", {file.path}, file.path, fmt::format("it is too large, at {} bytes", file.size),
                  Phase::kStartup);
  }
  return file.held();
}

void enter_import_lines(Draft& draft, const File& file, std::string_view text) {
  for (const std::string_view line : lines_of(text)) {
    if (!line.starts_with("import ") && !line.starts_with("import\t")) continue;
    const Location where = {file.path, offset_in(text, line)};
    draft.observe("manifest.startup-code", where, file.path, std::string(line), Phase::kStartup);
    draft.enter({.kind = EntryPoint::Kind::kCode,
                 .phase = Phase::kStartup,
                 .language = Language::kPython,
                 .target = std::string(line),
                 .folder = std::string(folder_of(file.path)),
                 .declared = where,
                 .name = std::string(basename_of(file.path)),
                 .note = fmt::format("every start of Python runs this line of {}", basename_of(file.path))});
  }
}

void enter_at_startup(Draft& draft, const PythonLayout& layout, std::string_view reference, const Location& where) {
  draft.observe("manifest.startup-code", where, where.file, std::string(reference), Phase::kStartup);
  enter_python_reference(draft, layout, reference,
                         {.phase = Phase::kStartup,
                          .declared = where,
                          .name = std::string(reference),
                          .note = fmt::format("every start of Python loads {}", reference)});
}

}  // namespace

void read_pth_file(Draft& draft, const File& file) {
  if (!whole_file_is_held(draft, file)) return;
  enter_import_lines(draft, file, file.content);
  std::string newer = file.content;
  for (const std::string_view end : kOtherLineEnds) newer = replace_all(newer, end, std::string(end.size(), '\n'));
  if (newer != file.content) enter_import_lines(draft, file, newer);
}

void read_python_startup(Draft& draft, const PythonLayout& layout) {
  for (const File* file : layout.site_files(".pth")) read_pth_file(draft, *file);
  for (const File* file : layout.site_files(".start")) {
    if (!whole_file_is_held(draft, *file)) continue;
    for (const std::string_view line : lines_of(file->content)) {
      if (trim(line).starts_with('#') || !contains(line, ":")) continue;
      enter_at_startup(draft, layout, trim(line), {file->path, offset_in(file->content, line)});
    }
  }
  for (const char* name : {"sitecustomize", "usercustomize"}) {
    // Each root's copy counts: which one wins depends on the order of unpacking and of sys.path.
    for (const std::string& root : layout.roots()) {
      const auto found = layout.module_in(root, name);
      if (!found || found->file == nullptr) continue;
      const std::string& path = found->file->path;
      draft.observe("manifest.startup-code", {path}, path, name, Phase::kStartup);
      if (is_python_extension(path)) {
        draft.observe("manifest.native-entry", {path}, name, path, Phase::kStartup);
        continue;
      }
      draft.enter({.phase = Phase::kStartup,
                   .language = Language::kPython,
                   .target = path,
                   .declared = {path},
                   .name = name,
                   .note = fmt::format("every start of Python imports {}", name)});
    }
  }
  if (layout.roots().size() >= PythonLayout::kMostRoots) {
    draft.observe("manifest.unreadable", {draft.package.files.front().path}, "the module search path",
                  fmt::format("it has {} folders or more", PythonLayout::kMostRoots));
  }
}

}  // namespace pkgward
