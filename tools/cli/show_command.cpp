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
#include "tools/scan/read.h"

namespace pkgward {
namespace {

struct ShowFlags {
  InspectorFlags inspector;
  std::string target;
  std::string file;
  bool decoded = false;
};

std::string file_list(const Package& package) {
  std::string text;
  for (const File& file : package.files) text += fmt::format("{:>10}  {}\n", file.size, for_terminal(file.path));
  return text;
}

// Takes a path as it is, or as reports spell it.
const File& file_called(const Package& package, const ShowFlags& flags) {
  const std::string_view path = std::string_view(flags.file).substr(flags.file.starts_with("./") ? 2 : 0);
  if (const File* file = package.find(path)) return *file;
  const std::string name = lowercase(path.substr(path.rfind('/') + 1));
  std::vector<std::string> similar;
  for (const File& file : package.files) {
    if (for_terminal(file.path) == path) return file;
    if (lowercase("/" + file.path).ends_with("/" + name)) similar.push_back(for_terminal(file.path));
  }
  throw Error("the package has no file {}; {}", flags.file,
              similar.empty() ? "leave the file out to list them" : "did you mean " + listed(similar, 3) + "?");
}

std::string file_text(const File& file) {
  std::string text = lines_for_terminal(file.content);
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  if (!file.held()) text += fmt::format("… only the first {} of {} bytes were kept\n", file.content.size(), file.size);
  return text;
}

// An empty path stands for all files.
std::string decoded_text(const PackageReport& report, std::string_view path) {
  const Palette paint(wants_colour(STDOUT_FILENO));
  std::string text;
  for (size_t number = 1; number <= report.layers.size(); ++number) {
    const Layer& layer = report.layers[number - 1];
    if (!path.empty() && layer.file != path && layer.file != valid_utf8(path)) continue;
    text += fmt::format("{}{}\n{}\n", text.empty() ? "" : "\n", layer_title(layer, number, paint),
                        lines_for_terminal(trim(layer.text)));
  }
  return text.empty() ? "No text in it was seen to become code.\n" : text;
}

int run_show(const ShowFlags& flags) {
  Inspector inspector(flags.inspector, {flags.target}, true);
  // The contained scan comes first: an archive that it cannot read is never opened in this process.
  const GatedArtifact inspected = inspector.gravest_file_of(flags.target);
  if (inspected.path.empty()) throw Error("{} is no archive or folder", inspected.report.input);
  const Package package =
      read_job({.path = inspected.path, .ecosystem = inspected.report.ecosystem}, inspector.limits());
  if (flags.file.empty()) {
    write_output(flags.decoded ? decoded_text(tidied(inspected.report), "") : file_list(package));
  } else {
    const File& file = file_called(package, flags);
    write_output(flags.decoded ? decoded_text(tidied(inspected.report), file.path) : file_text(file));
  }
  return kExitPassed;
}

}  // namespace

void add_show_command(Command& root) {
  const auto flags = std::make_shared<ShowFlags>();
  Command command = root.subcommand("show", "Print a package's file safely, without unpacking it");
  command.option("target", "TARGET", flags->target, "One package, named as for scan")
      .required()
      .option("file", "FILE", flags->file, "A path from the package's root; without it, the files are listed")
      .flag("--decoded", flags->decoded, "Print the code that was hidden in the file instead");
  flags->inspector.add_to(command);
  command.run([flags] { return run_show(*flags); });
}

}  // namespace pkgward
