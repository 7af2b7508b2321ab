#include "tools/detonate/prediction.h"

#include <re2/re2.h>

#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr std::string_view kAnyText = "{?}";

bool fits_pattern(std::string_view pattern, std::string_view text) {
  size_t gap = pattern.find(kAnyText);
  if (gap == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, gap))) return false;
  for (size_t found = 0; gap != std::string_view::npos;) {
    text.remove_prefix(found + gap);
    pattern.remove_prefix(gap + kAnyText.size());
    gap = pattern.find(kAnyText);
    if (gap != std::string_view::npos) found = text.find(pattern.substr(0, gap));
    if (found == std::string_view::npos) return false;
  }
  return text.ends_with(pattern);
}

// Drops quotes, `sh -c`, the program's folder and Python's version, in which a predicted and a traced command differ.
std::string plain_command(std::string command) {
  static const RE2 quotes(R"(["'\\])");
  static const RE2 blanks(R"(\s+)");
  static const RE2 folder(R"(^[^ ]*/)");
  static const RE2 python(R"(^python[\d.]*)");
  static const RE2 shell(R"(^(ba|da)?sh -c )");
  RE2::GlobalReplace(&command, quotes, "");
  RE2::GlobalReplace(&command, blanks, " ");
  command = trim(command);
  RE2::Replace(&command, folder, "");
  RE2::Replace(&command, shell, "");
  RE2::Replace(&command, folder, "");
  RE2::Replace(&command, python, "python");
  return command;
}

struct Destination {
  explicit Destination(const std::string& text) {
    static const RE2 parts(R"(^(?:[^/]*://)?(?:[^/@]*@)?((?:\{\?\}|[^/:?#])*)(?::[^/]*)?((?:\{\?\}|[^?#])*))");
    RE2::PartialMatch(text, parts, &host, &path);
    host = lowercase(host);
  }
  std::string host;
  std::string path;
};

bool foretells_contact(const std::string& pattern, const std::string& subject) {
  if (fits_pattern(pattern, subject)) return true;
  const Destination foretold(pattern);
  const Destination seen(subject);
  if (foretold.host.empty() || !fits_pattern(foretold.host, seen.host)) return false;
  return seen.path.empty() || foretold.host.ends_with(kAnyText) || fits_pattern(foretold.path + "{?}", seen.path);
}

}  // namespace

bool is_observable(std::string_view kind) {
  return kind.starts_with("network.") || kind.starts_with("file.") || kind == "process.run";
}

bool foretells(std::string_view kind, std::string_view subject, const Effect& effect) {
  // A predicted send also covers the DNS look-up of its host.
  if (kind != effect.kind && (kind != "network.send" || effect.kind != "network.lookup")) return false;
  std::string pattern = replace_all(replace_all(subject, "{platform}", kAnyText), "\u2026", kAnyText);
  if (kind == "process.run") return fits_pattern(plain_command(pattern), plain_command(effect.subject));
  if (kind.starts_with("network.")) return foretells_contact(pattern, effect.subject);
  if (pattern.starts_with("/tmp/")) pattern.replace(0, 4, "{tmp}");
  // A prediction about a folder covers every path below it.
  return fits_pattern(pattern, effect.subject) || fits_pattern(pattern + "/{?}", effect.subject);
}

bool is_vague(std::string_view subject) {
  static const RE2 nothing(R"((\w+://)?(\{\?\}|\{platform\}|[ /:.])*)");
  return RE2::FullMatch(std::string(subject), nothing);
}

}  // namespace pkgward
