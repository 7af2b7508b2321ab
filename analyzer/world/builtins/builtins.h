#pragma once

// The operations that a model may name as its `op`. Each gives nothing when it cannot say more than that the result is
// derived from the arguments. One whose name starts with "effect." reaches a sink, and "property." runs on a read.

#include <span>

#include "analyzer/model/labels.h"
#include "analyzer/world/model_call.h"

namespace pkgward {

using Outcome = std::optional<Value>;

struct NamedBuiltin {
  std::string_view name;
  Outcome (*run)(World&, const Call&);
  bool keeps_functions = false;  // it stores, returns or schedules the functions that it is given, and hides none
};

// Null if there is none.
const NamedBuiltin* find_builtin(std::string_view name);

std::span<const NamedBuiltin> text_builtins();
std::span<const NamedBuiltin> regex_builtins();
std::span<const NamedBuiltin> number_builtins();
std::span<const NamedBuiltin> list_builtins();
std::span<const NamedBuiltin> object_builtins();
std::span<const NamedBuiltin> reflection_builtins();
std::span<const NamedBuiltin> codec_builtins();
std::span<const NamedBuiltin> crypto_builtins();
std::span<const NamedBuiltin> async_builtins();
std::span<const NamedBuiltin> file_builtins();
std::span<const NamedBuiltin> network_builtins();
std::span<const NamedBuiltin> runtime_builtins();
std::span<const NamedBuiltin> command_builtins();
std::span<const NamedBuiltin> transfer_builtins();
std::span<const NamedBuiltin> shell_state_builtins();
std::span<const NamedBuiltin> command_line_builtins();
std::span<const NamedBuiltin> windows_builtins();
std::span<const NamedBuiltin> date_builtins();
std::span<const NamedBuiltin> helper_builtins();
std::span<const NamedBuiltin> pickle_builtins();
std::span<const NamedBuiltin> deserialising_builtins();

// Text or bytes, as `like` is.
inline Value string_like(Heap& heap, const Value& like, std::string_view content) {
  return like.is_bytes() ? heap.bytes(content, like.taint) : heap.text(content, like.taint);
}

inline std::string_view known_text(const Value& value) {
  return value.is_known_string() ? value.text() : std::string_view();
}
inline bool is_url(const Value& value) {
  return value.is_text() && (value.text().starts_with("http://") || value.text().starts_with("https://") ||
                             value.text().starts_with("ws://") || value.text().starts_with("wss://"));
}
inline bool is_closed_list(const Value& value) { return value.is_list() && !value.object->open; }

// As `Object.defineProperty` does.
void define_property(World& world, const Value& target, const Value& key, const Value& descriptor, Site site);

// The text of a match or a split; shared by text and regular expression methods.
Outcome regex_replace(World& world, const Value& regex, const Value& subject, const Value& replacement, Site site);
// A JavaScript replacement with `$&`, `$1` and `$$` filled in. The first group is the whole match.
Value with_references(World& world, const Value& replacement, std::span<const Value> groups);
// Records that a long constant is put into text that is not known.
void note_replacement(World& world, const Value& pattern, const Value& replacement, Site site);
Outcome regex_split(World& world, const Value& regex, const Value& subject);
inline bool is_regex(const Value& value) { return value.as<Regex>() != nullptr; }

// A desktop opens an address in a browser, so what an answer calls an address only may be a command.
inline Value as_opened(World& world, Value word) {
  if (world.heap.taints.has(word.taint, label::kAddressField)) word.taint = world.heap.taints.possible(word.taint);
  return word;
}

// The labels that decoding gives. What the package has just encoded itself was in plain sight.
Taint concealment_of(World& world, Taint data, std::string_view encoding, Site site);

constexpr size_t kMostDecodedBytes = 32 * kMiB;

// Bytes from text in a named encoding, and back. Nothing for an unknown name or faulty data.
std::optional<std::string> decode_as(std::string_view encoding, std::string_view text, size_t most_bytes);
std::optional<std::string> encode_as(std::string_view encoding, std::string_view bytes);

}  // namespace pkgward
