// yarn.lock: version 1, which has a syntax of its own, and the YAML of later versions ("berry").

#include <algorithm>

#include "analyzer/support/text.h"
#include "tools/base/npm_range.h"
#include "tools/base/url.h"
#include "tools/lockfile/builder.h"

namespace pkgward {
namespace {

// Takes a bare or quoted word from the front of a line.
std::string take_yarn_word(std::string_view& rest, uint32_t line) {
  size_t end = std::min(rest.find_first_of(" ,"), rest.size());
  std::string word(rest.substr(0, end));
  if (rest.starts_with('"')) {
    for (end = 1; end < rest.size() && rest[end] != '"'; ++end) end += rest[end] == '\\' ? 1 : 0;
    if (end++ >= rest.size()) throw LineFault{line, "a quote is not closed"};
    try {
      word =
          contains(rest.substr(0, end), "\\") ? parse_json_document(rest.substr(0, end)).text : rest.substr(1, end - 2);
    } catch (const LineFault& fault) {
      throw LineFault{line, fault.cause};
    }
  } else if (word.ends_with(':')) {
    word.pop_back();
  }
  rest.remove_prefix(std::min(rest.find_first_not_of(" ,:", end), rest.size()));
  return word;
}

// The entries. Beside its fields, each has an item with an empty key for each of its descriptors.
DocumentNode parse_classic_yarn(std::string_view text) {
  DocumentNode root;
  uint32_t line = 0;
  for (const std::string_view raw : split(text, '\n')) {
    ++line;
    std::string_view rest = trim(raw);
    if (rest.empty() || rest.starts_with('#')) continue;
    const size_t depth = raw.find_first_not_of(' ') / 2;
    if (depth > 2 || (depth == 0 && !rest.ends_with(':'))) throw LineFault{line, "not a line of a yarn lock file"};
    DocumentNode* parent = &root;
    for (size_t i = 0; i < depth; ++i) {
      if (parent->items.empty()) throw LineFault{line, "an indented line belongs to no entry"};
      parent = &parent->items.back();
    }
    DocumentNode node{.kind = DocumentNode::Kind::kMap, .line = line};
    while (depth == 0 && !rest.empty()) node.items.push_back({.text = take_yarn_word(rest, line)});
    node.key = take_yarn_word(rest, line);
    node.text = take_yarn_word(rest, line);
    if (!rest.empty() && !rest.starts_with('#')) {
      if (node.key != "integrity") throw LineFault{line, "text follows the value of " + node.key};
      node.text += " " + std::string(rest);
    }
    parent->items.push_back(std::move(node));
  }
  return root;
}

LockedPackage classic_yarn_entry(const DocumentNode& entry) {
  auto [name, range] = split_npm_spec(entry.at(0).text);
  if (range.starts_with("npm:")) name = split_npm_spec(range.substr(4)).first;
  LockedPackage package{
      .name = name, .version = entry["version"].text, .hashes = parse_integrity(entry["integrity"].text)};
  const std::string& resolved = entry["resolved"].text;
  if (!resolved.empty()) {
    if (!set_npm_source(package, resolved)) throw Error("{} resolves to neither a URL nor a path", name);
    const std::string sha1 = Url(resolved).fragment;
    if (package.source != SourceKind::kGit && sha1.size() == 40) package.hashes.push_back(make_hash("sha1", sha1));
  } else if (!range.starts_with("npm:")) {
    set_npm_source(package, range);
    if (range.starts_with("link:")) package.source = SourceKind::kWorkspace;
  }
  package.hashes = strongest(package.hashes);
  return package;
}

// The value of one of the parameters that follow "::".
std::string berry_parameter(std::string_view reference, std::string_view name) {
  const size_t start = reference.find("::");
  if (start == std::string_view::npos) return "";
  for (const std::string_view pair : split(reference.substr(start + 2), '&')) {
    if (pair.starts_with(std::string(name) + "=")) return percent_decoded(pair.substr(name.size() + 1));
  }
  return "";
}

LockedPackage berry_entry(const DocumentNode& entry) {
  if (entry["resolution"].text.empty()) throw Error("{} has no resolution", entry.key);
  auto [name, reference] = split_npm_spec(entry["resolution"].text);
  // Unwrap patches: they belong to the project or to Yarn, so the package that they apply to is scanned.
  for (int layers = 0; reference.starts_with("patch:") && layers < 8; ++layers) {
    std::tie(name, reference) = split_npm_spec(percent_decoded(reference.substr(6, reference.find('#') - 6)));
  }
  LockedPackage package{.name = name, .version = entry["version"].text};
  const std::string source = reference.substr(0, reference.find("::"));
  if (source.starts_with("npm:")) {
    package.version = source.substr(4);
    package.location = berry_parameter(reference, "__archiveUrl");
  } else if (source.starts_with("workspace:")) {
    package.source = SourceKind::kWorkspace;
    package.location = source.substr(10);
  } else if (source.starts_with("link:")) {
    // Yarn only gives the folder a name: it reads no manifest there, and runs nothing.
    package.source = SourceKind::kWorkspace;
    package.location = source.substr(5);
  } else if (!set_npm_source(package, source)) {
    package.version = source;
  } else if (package.source == SourceKind::kFile || package.source == SourceKind::kFolder) {
    const std::string owner = split_npm_spec(berry_parameter(reference, "locator")).second;
    if (owner.starts_with("workspace:")) {
      package.location = (std::filesystem::path(owner.substr(10)) / package.location).lexically_normal();
    }
  }
  package.unchecked_hash = package.source == SourceKind::kRegistry || package.source == SourceKind::kUrl;
  return package;
}

}  // namespace

void read_yarn_lock(std::string_view text, LockBuilder& builder) {
  const DocumentNode root = parse_classic_yarn(text);
  if (root.items.empty() && !contains(text, "yarn lockfile v1")) throw LineFault{1, "it is not a yarn lock file"};
  for (const DocumentNode& entry : root.items) {
    const std::string& key = entry.at(0).text;
    builder.add(key, entry.line, [&] { return classic_yarn_entry(entry); });
    for (const DocumentNode& item : entry.items) {
      if (!item.key.empty()) continue;
      builder.alias(item.text, key);
      builder.lock().descriptors.insert(item.text);
      // Yarn resolves a descriptor anew if its entry has no URL, or a version outside the range.
      const auto [name, range] = split_npm_spec(item.text);
      const NpmRange admitted(registry_request(name, range).second);
      if (admitted.is_valid() && (entry["resolved"].text.empty() || !admitted.holds(entry["version"].text, true))) {
        builder.lock().wants.push_back(
            {.name = name, .range = range, .file = builder.lock().path, .line = entry.line, .optional = true});
      }
    }
    for (const std::string_view field : {"dependencies", "optionalDependencies"}) {
      for (const DocumentNode& wanted : entry[field].items) {
        builder.require(key, wanted.key + "@" + wanted.text,
                        {.name = wanted.key, .range = wanted.text, .optional = field != "dependencies"});
      }
    }
  }
}

void read_berry_lock(const DocumentNode& root, LockBuilder& builder) {
  for (const DocumentNode& entry : root.items) {
    if (entry.key == "__metadata") continue;
    builder.add(entry.key, entry.line, [&] { return berry_entry(entry); });
    for (const std::string_view descriptor : split(entry.key, ',')) {
      builder.alias(std::string(trim(descriptor.substr(0, descriptor.find("::")))), entry.key);
    }
  }
  for (const DocumentNode& entry : root.items) {
    for (const DocumentNode& wanted : entry["dependencies"].items) {
      const std::string descriptor = wanted.key + "@" + wanted.text;
      const std::string to = builder.has(descriptor) ? descriptor : wanted.key + "@npm:" + wanted.text;
      if (NpmRange(registry_request(wanted.key, wanted.text).second).is_valid()) {
        builder.require(entry.key, to, {.name = wanted.key, .range = wanted.text});
      } else {
        builder.depend(entry.key, to);
      }
    }
  }
}

}  // namespace pkgward
