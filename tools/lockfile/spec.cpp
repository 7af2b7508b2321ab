// The ways in which one package is named: on the command line, in npm's references and in PEP 508.

#include <re2/re2.h>

#include <algorithm>

#include "analyzer/ecosystem/names.h"
#include "analyzer/support/text.h"
#include "tools/base/archive_name.h"
#include "tools/base/npm_range.h"
#include "tools/base/url.h"
#include "tools/lockfile/builder.h"

namespace pkgward {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

LockedPackage npm_package_named(std::string_view spec) {
  static const RE2 valid(R"((@[\w.~-]+/)?[\w~-][\w.~!*'()-]*)");
  auto [name, version] = split_npm_spec(spec);
  if (!RE2::FullMatch(name, valid)) throw Error("'{}' is not an npm package name", name);
  return {.name = name, .version = version.empty() ? "latest" : version};
}

LockedPackage package_of_purl(std::string_view purl) {
  const Url parts(purl.substr(std::string_view("pkg:").size()));
  const std::string path =
      percent_decoded(parts.path.substr(std::min(parts.path.find_first_not_of('/'), parts.path.size())));
  const std::string type = lowercase(path.substr(0, path.find('/')));
  const std::string rest = path.substr(std::min(type.size() + 1, path.size()));
  if (type != "npm" && type != "pypi") throw Error("a purl must be of type npm or pypi, not '{}'", type);
  LockedPackage package = type == "npm" ? npm_package_named(rest) : parse_requirement(replace_all(rest, "@", "=="));
  for (const std::string_view qualifier :
       split(std::string_view(parts.query).substr(parts.query.empty() ? 0 : 1), '&')) {
    const std::string_view key = qualifier.substr(0, qualifier.find('='));
    const std::string value = percent_decoded(qualifier.substr(std::min(key.size() + 1, qualifier.size())));
    if (key == "file_name" && type == "pypi") package.files.push_back({.name = value});
    if (key == "repository_url") package.registry = contains(value, "://") ? value : "https://" + value;
    if (key != "checksum") continue;
    for (const std::string_view hash : split(value, ',')) package.hashes.push_back(parse_hash(hash));
  }
  return package;
}

// From the first square brackets of the text.
void add_extras(LockedPackage& package, std::string_view text) {
  const size_t open = text.find('[');
  if (open == std::string_view::npos) return;
  for (const std::string_view extra : split(text.substr(open + 1, text.find(']', open) - open - 1), ',')) {
    if (!trim(extra).empty()) package.extras.push_back(canonical_name(trim(extra)));
  }
}

}  // namespace

std::string LockedPackage::label() const {
  if (name.empty()) return redacted(location);
  if (version.empty()) return name + (ecosystem == Ecosystem::kNpm && !specifier.empty() ? "@" : "") + specifier;
  return name + (ecosystem == Ecosystem::kNpm ? "@" : "==") + version;
}

std::pair<std::string, std::string> split_npm_spec(std::string_view spec) {
  const size_t at = spec.find('@', 1);
  if (at == std::string_view::npos) return {std::string(spec), ""};
  return {std::string(spec.substr(0, at)), std::string(spec.substr(at + 1))};
}

std::pair<std::string, std::string> registry_request(const std::string& name, const std::string& range) {
  if (!range.starts_with("npm:")) return {name, range};
  // Berry writes "npm:^1" for a range that is no alias.
  const std::string rest = range.substr(4);
  return NpmRange(rest).is_valid() ? std::pair(name, rest) : split_npm_spec(rest);
}

LockedPackage parse_npm_dependency(const std::string& name, const std::string& range) {
  static const RE2 shorthand(R"([\w-][\w.-]*/[\w.-]+(#.*)?)");
  LockedPackage package;
  std::tie(package.name, package.specifier) = registry_request(name, range);
  const bool is_shorthand = RE2::FullMatch(range, shorthand) && !is_archive_name(range);
  if (set_npm_source(package, is_shorthand ? "github:" + range : package.specifier)) package.specifier.clear();
  return package;
}

bool set_npm_source(LockedPackage& package, std::string_view reference) {
  const Url url(reference);
  if (starts_with_any(reference, {"git+", "git:", "git@", "ssh:", "github:", "gitlab:", "bitbucket:", "gist:"}) ||
      (!url.scheme.empty() && (url.path.ends_with(".git") || contains(url.fragment, "commit=")))) {
    package.source = SourceKind::kGit;
    package.location = reference;
    static const RE2 path(R"((?:^|::|&)path:/?([^:&]*))");
    RE2::PartialMatch(url.fragment, path, &package.subfolder);
  } else if (url.is_http()) {
    static const RE2 of_repository(
        R"(^codeload\.github\.com/|/-/archive/|/repository/archive|^bitbucket\.org/.*/get/)");
    package.from_checkout = RE2::PartialMatch(url.host + url.path, of_repository);
    package.source = contains(url.path, "/-/") && !package.from_checkout ? SourceKind::kRegistry : SourceKind::kUrl;
    package.location = reference.substr(0, reference.find('#'));
  } else if (starts_with_any(reference, {"file:", "link:", "portal:", "./", "../", "/"})) {
    package.location = url.scheme == "file"                     ? percent_decoded(url.path)
                       : starts_with_any(reference, {".", "/"}) ? url.path
                                                                : url.path.substr(url.path.find(':') + 1);
    package.source = is_archive_name(package.location) ? SourceKind::kFile : SourceKind::kFolder;
  } else if (contains(reference, ":") || contains(reference, "/")) {
    if (!is_archive_name(reference) || contains(reference, ":")) {
      throw Error("{} comes from '{}', a kind of source that is not known", package.name, redacted(reference));
    }
    package.source = SourceKind::kFile;
    package.location = reference;
  } else {
    return false;
  }
  return true;
}

void set_python_source(LockedPackage& package, std::string_view reference) {
  const Url url(reference);
  for (const std::string_view part : split(url.fragment, '&')) {
    const std::string_view key = part.substr(0, part.find('='));
    if (is_known_algorithm(key)) package.hashes.push_back(parse_hash(part));
    if (key == "subdirectory" && package.subfolder.empty() && part.size() > key.size())
      package.subfolder = part.substr(key.size() + 1);
    if (part.starts_with("egg=")) add_extras(package, part);
    if (part.starts_with("egg=") && package.name.empty()) {
      package.name = canonical_name(part.substr(4, part.find_first_of("[=", 4) - 4));
    }
  }
  package.location = reference.substr(0, reference.find('#'));
  if (starts_with_any(lowercase(reference), {"git+", "git:", "hg+", "svn+", "bzr+"})) {
    package.source = SourceKind::kGit;
  } else if (url.is_http() || reference.starts_with("${")) {
    package.source = SourceKind::kUrl;
  } else if (url.scheme.empty() || url.scheme == "file") {
    if (url.scheme == "file") package.location = percent_decoded(url.path);
    if (package.location.starts_with("file:")) package.location.erase(0, 5);
    package.source = is_archive_name(package.location) ? SourceKind::kFile : SourceKind::kFolder;
    if (package.location == "." || package.location == "./") package.source = SourceKind::kWorkspace;
  } else {
    throw Error("'{}' is a kind of source that is not known", redacted(reference));
  }
}

LockedPackage parse_requirement(std::string_view text) {
  static const RE2 named(R"(([A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)\s*(?:\[[\w\s,.-]*\])?\s*(.*))");
  static const RE2 clauses(R"((?:(?:===?|[<>!~]=|[<>])[\w.*+!-]+,?)*)");
  static const RE2 marker_start(R"((.*?)(?:\s;|;\s)(.*))");
  LockedPackage package{.ecosystem = Ecosystem::kPypi};
  std::string body(trim(text));
  // In a URL a semicolon is ordinary, so the one that starts a marker needs a space beside it.
  if (std::string head; contains(body, "://") && RE2::FullMatch(body, marker_start, &head, &package.marker)) {
    body = trim(head);
  } else if (const size_t mark = body.find(';'); mark != std::string::npos && !contains(body, "://")) {
    package.marker = body.substr(mark + 1);
    body = std::string(trim(body.substr(0, mark)));
  }
  package.marker = std::string(trim(package.marker));

  std::string name;
  std::string rest;
  const bool has_name = RE2::FullMatch(body, named, &name, &rest);
  add_extras(package,
             has_name && rest.starts_with('@') ? body.substr(0, body.find('@')) : body.substr(0, body.find('#')));
  if (has_name && rest.starts_with('@')) {
    package.name = canonical_name(name);
    set_python_source(package, trim(std::string_view(rest).substr(1)));
    return package;
  }
  if (body.starts_with('.') || body.starts_with("${") || contains(body, "/") || is_archive_name(body)) {
    set_python_source(package, body.ends_with(']') && !contains(body, "#") ? body.substr(0, body.rfind('[')) : body);
    return package;
  }
  std::erase_if(rest, [](char c) { return c == ' ' || c == '\t' || c == '(' || c == ')'; });
  if (!has_name || !RE2::FullMatch(rest, clauses)) throw Error("'{}' is not a requirement", shortened(body, 100));
  package.name = canonical_name(name);
  if (rest.starts_with("==") && rest.find_first_of(",*") == std::string::npos) {
    package.version = rest.substr(rest.find_first_not_of('='));
  } else {
    package.specifier = rest;
  }
  return package;
}

std::optional<LockedPackage> parse_package_spec(std::string_view text) {
  if (text.starts_with("npm:")) return npm_package_named(text.substr(4));
  if (text.starts_with("pkg:")) return package_of_purl(text);
  if (text.starts_with("pypi:")) return parse_requirement(replace_all(text.substr(5), "@", "=="));
  const Url url(text);
  if (!url.is_http()) return std::nullopt;
  LockedPackage package;
  set_python_source(package, text);
  return package;
}

}  // namespace pkgward
