#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/model/pattern.h"
#include "analyzer/support/embedded_file.h"
#include "analyzer/support/symbol.h"
#include "analyzer/support/terms.h"

namespace pkgward {

// What a value was derived from.
struct Label {
  std::string name;
  std::string what;                    // a noun phrase: "the host name"
  std::string note;                    // a trace step, in which {detail} stands for the path, name or URL
  bool controls = false;               // a condition that carries it guards what it decides
  bool bookkeeping = false;            // it says how a value was come by, not what it holds
  bool needs_constant = false;         // a test of it is a guard only if it is compared with a constant
  bool everyday = false;               // of a probe: honest code tests it all the time
  const Pattern* constants = nullptr;  // those that it can be compared with; others belong to another value
  const Pattern* issuer = nullptr;     // of a credential: the hosts that it is meant for

  // Whether it is `prefix` or lies below it, as "probe.host" does below "probe".
  bool is(std::string_view prefix) const {
    const bool ends_there = name.size() == prefix.size() || (name.size() > prefix.size() && name[prefix.size()] == '.');
    return ends_there && name.starts_with(prefix);
  }
};

struct FactKind {
  std::vector<std::string> roles;  // the first is the subject
  std::string note;                // the last step of a trace; empty for what is noticed in archives and manifests
  bool behaviour = false;          // listed in reports even if no rule minds it
};

// The kinds of name that are given labels by pattern.
enum class Channel : uint8_t {
  kPath,
  kExists,
  kEnv,
  kCommand,
  kUrl,
  kParameter,
  kModule,
  kEncoding,
  kField,
  kClient,
  kLine
};
template <>
inline constexpr auto kTermNames<Channel> = std::to_array<std::string_view>(
    {"path", "exists", "env", "command", "url", "parameter", "module", "encoding", "field", "client", "line"});

struct NameSource {
  std::vector<const Label*> labels;
  std::string text;   // what the value is, such as {home} for HOME; empty if unknown
  bool last = false;  // no later source is tried
};

// The language-neutral models, from the files directly in models/.
class Vocabulary {
 public:
  // With `check`, every pattern is compiled now, so that a faulty one is refused.
  Vocabulary(std::span<const EmbeddedFile> files, bool check);
  ~Vocabulary();

  // Null when not declared.
  const Label* label(std::string_view name) const;
  const FactKind* fact(std::string_view kind) const;
  const Pattern* pattern(std::string_view name) const;
  bool has_label_below(std::string_view prefix) const;

  // All the sources whose patterns match, merged.
  NameSource source(Channel channel, std::string_view name) const;

 private:
  struct Sources;

  TextMap<Label> labels_;
  TextMap<FactKind> facts_;
  TextMap<Pattern> patterns_;
  std::array<std::unique_ptr<Sources>, kTermNames<Channel>.size()> sources_;
};

}  // namespace pkgward
