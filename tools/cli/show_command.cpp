#include <re2/re2.h>
#include <unistd.h>

#include "analyzer/report/escape.h"
#include "analyzer/report/explain.h"
#include "analyzer/report/tidy.h"
#include "analyzer/report/wording.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/inspector.h"
#include "tools/cli/output.h"
#include "tools/cli/source_lines.h"
#include "tools/cli/stored_package.h"
#include "tools/scan/read.h"

namespace pkgward {
namespace {

struct ShowFlags {
  InspectorFlags inspector;
  std::string target;
  std::string file;
  std::string search;
  std::string cache;
  bool decoded = false;
};

std::string file_list(const Package& package) {
  std::string text;
  for (const File& file : package.files) text += fmt::format("{:>10}  {}\n", file.size, for_terminal(file.path));
  return text;
}

// Takes a path as it is, or as reports spell it.
const File& file_called(const Package& package, std::string_view given) {
  const std::string_view path = given.substr(given.starts_with("./") ? 2 : 0);
  if (const File* file = package.find(path)) return *file;
  const std::string name = lowercase(path.substr(path.rfind('/') + 1));
  std::vector<std::string> similar;
  for (const File& file : package.files) {
    if (for_terminal(file.path) == path) return file;
    if (lowercase("/" + file.path).ends_with("/" + name)) similar.push_back(for_terminal(file.path));
  }
  throw Error("the package has no file {}; {}", given,
              similar.empty() ? "leave the file out to list them" : "did you mean " + listed(similar, 3) + "?");
}

std::string file_text(const File& file) {
  std::string text = lines_for_terminal(file.content);
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  if (!file.held()) text += fmt::format("… only the first {} of {} bytes were kept\n", file.content.size(), file.size);
  return text;
}

// An empty path stands for all files.
bool is_hidden_in(const Layer& layer, std::string_view path) {
  return path.empty() || layer.file == path || layer.file == valid_utf8(path);
}

std::string decoded_text(const PackageReport& report, std::string_view path, const LineRange& range = {}) {
  const Palette paint(wants_colour(STDOUT_FILENO));
  std::string text;
  for (size_t number = 1; number <= report.layers.size(); ++number) {
    const Layer& layer = report.layers[number - 1];
    const bool is_in_range =
        range.first == 0 || (layer.line >= range.first && layer.line <= std::max(range.first, range.last));
    if (!is_hidden_in(layer, path) || !is_in_range) continue;
    text += fmt::format("{}{}\n{}\n", text.empty() ? "" : "\n", layer_title(layer, number, paint),
                        lines_for_terminal(trim(layer.text)));
  }
  return text.empty() ? "No text in it was seen to become code.\n" : text;
}

// Searches the files and the code that was decoded from them.
int search_package(const ShowFlags& flags, const Package& package, const PackageReport& report,
                   const std::string& path) {
  // Byte by byte, since a file need not be UTF-8.
  RE2::Options options(RE2::Quiet);
  options.set_encoding(RE2::Options::EncodingLatin1);
  const RE2 pattern(flags.search, options);
  if (!pattern.ok()) throw Error("--search: {}", pattern.error());
  std::string text;
  for (const File& file : package.files) {
    if (flags.decoded || (!path.empty() && file.path != path)) continue;
    text += matching_lines(file.path, file.content, pattern);
    if (!file.held())
      print_warning(fmt::format("of {}, only the first {} bytes were searched", file.path, file.content.size()));
  }
  for (size_t number = 1; number <= report.layers.size(); ++number) {
    const Layer& layer = report.layers[number - 1];
    if (!is_hidden_in(layer, path) || (layer.encodings.empty() && !flags.decoded)) continue;
    text += matching_lines(fmt::format("layer {} of {}", number, layer.file), layer.text, pattern);
  }
  write_output(text);
  return text.empty() ? kExitRefused : kExitPassed;
}

// The target itself, or the cached archive of the digest that it names.
std::string target_of(const ShowFlags& flags) {
  const std::optional<std::string> digest = digest_named_by(flags.target);
  return digest ? cached_archive(flags.cache, *digest).string() : flags.target;
}

// The store keeps the decoded code, but no file.
int show_without_archive(const ShowFlags& flags) {
  const PackageReport report =
      tidied(stored_report(flags.inspector.gate.store(), digest_named_by(flags.target).value()));
  if (!flags.decoded) {
    throw Error("the archive of {} is not in the cache; name the package, or a mirror's cache with --cache",
                title_of(report));
  }
  if (!flags.search.empty()) return search_package(flags, Package(), report, flags.file);
  write_output(decoded_text(report, flags.file));
  return kExitPassed;
}

int run_show(const ShowFlags& flags) {
  const std::string target = target_of(flags);
  if (target != flags.target && target.empty()) return show_without_archive(flags);
  Inspector inspector(flags.inspector, {target}, true);
  // The confined worker scans first, so that an archive that it cannot read is never opened in this process.
  const GatedArtifact inspected = inspector.gravest_file_of(target);
  if (inspected.path.empty()) throw Error("{} is no archive or folder", inspected.report.input);
  const Package package =
      read_job({.path = inspected.path, .ecosystem = inspected.report.ecosystem}, inspector.limits());
  std::string name = flags.file;
  const LineRange range = package.find(name) != nullptr ? LineRange() : take_line_range(name);
  const File* file = name.empty() ? nullptr : &file_called(package, name);
  const std::string path = file != nullptr ? file->path : "";
  const PackageReport report = tidied(inspected.report);
  if (!flags.search.empty()) {
    if (range.first != 0) throw Error("--search takes a whole file, and no lines");
    return search_package(flags, package, report, path);
  }
  if (flags.decoded) {
    write_output(decoded_text(report, path, range));
  } else if (file == nullptr) {
    write_output(file_list(package));
  } else {
    write_output(range.first == 0 ? file_text(*file) : numbered_lines(path, file->content, range));
  }
  return kExitPassed;
}

}  // namespace

void add_show_command(Command& root) {
  const auto flags = std::make_shared<ShowFlags>();
  Command command = root.subcommand("show", "Print a package's file safely, without unpacking it");
  command.option("target", "TARGET", flags->target, "One package, named as for scan, or a SHA-256 from the store")
      .required()
      .option("file", "FILE", flags->file,
              "A path from the package's root, which :LINE, :LINE:COLUMN or :FIRST-LAST may follow; without it, the "
              "files are listed")
      .option("--search", "PATTERN", flags->search, "Print where this RE2 pattern matches; exit with 1 if nowhere")
      .option("--cache", "DIR", flags->cache, "A mirror's cache, in which to look for a SHA-256's archive")
      .flag("--decoded", flags->decoded, "Print the code that was hidden in the file instead");
  flags->inspector.add_to(command);
  command.run([flags] { return run_show(*flags); });
}

}  // namespace pkgward
