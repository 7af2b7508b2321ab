// Turning text into bytes and back. Decoding what the package itself holds labels the result as concealed.

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"
#include "analyzer/world/builtins/builtins.h"

namespace pkgward {
namespace {

constexpr std::string_view kWebAssemblyMagic("\0asm", 4);

// The encoding is the role of that name, or else the model's `with`.
std::string_view encoding_of(World& world, const Call& call) {
  const Value named = role_of(world, call, "encoding");
  return named.is_undefined() || named.is_number() ? std::string_view(call.model->with)
         : named.is_known_string()                 ? named.text()
                                                   : "?";
}

Value data_of(World& world, const Call& call) {
  const Value data = role_of(world, call, "data");
  return data.is_undefined() ? call.self : data;
}

bool is_compression(std::string_view encoding) {
  return std::ranges::any_of(std::array{"bz2", "lzma", "brotli", "zlib", "zip"},
                             [&](const char* name) { return contains(lowercase(encoding.substr(0, 32)), name); });
}

Value decoded_value(World& world, const Call& call, const Value& data, std::string_view encoding) {
  Heap& heap = world.heap;
  Taint taint = heap.deep_taint(data);
  auto bytes = to_bytes(data);
  // Generated code may have an unknown piece in place of a literal's bytes.
  if (!bytes || *bytes == hole::kUnknown) {
    world.control.note_unknown();
    const bool is_plain = encoding.empty() || encoding.starts_with("utf");
    return data.is_text() && is_plain ? data : Value::unknown(taint);
  }
  heap.step(bytes->size() / 4);
  // Node stops at a blank, where Python goes on.
  if (encoding == "hex" && world.control.family() == Family::kJavaScript)
    bytes->resize(std::min(bytes->find_first_of("= \t\r\n\v\f"), bytes->size()));
  const auto decoded = decode_as(encoding, *bytes, kMostDecodedBytes);
  // What decodes to itself was not hidden, and WebAssembly has no other way into a script.
  const bool hides = !decoded || !decoded->starts_with(kWebAssemblyMagic);
  if (hides && decoded != bytes) taint = heap.taints.merge(taint, concealment_of(world, taint, encoding, call.site));
  const auto is_printable = [](char c) { return (c >= ' ' && c <= '~') || c == '\n' || c == '\r' || c == '\t'; };
  // Numbers are the natural way to write binary data, but not text or a program.
  if (data.is_list() && bytes->size() > 3 && hides &&
      (std::ranges::all_of(*bytes, is_printable) || bytes->starts_with("\177ELF") || bytes->starts_with("MZ")))
    taint = heap.taints.merge(taint, world.control.mark(label::kCharacterCodes, call.site));
  // A decompression that fails may have done as much work as any.
  heap.step((decoded ? decoded->size() : is_compression(encoding) ? kMostDecodedBytes : 0) / 16);
  return decoded ? heap.bytes(*decoded, taint) : Value::unknown(taint);
}

Outcome decode_to_bytes(World& world, const Call& call) {
  const Value data = data_of(world, call);
  Value result;
  if (const auto size = to_index(data)) {
    if (*size < 0 || static_cast<uint64_t>(*size) > world.heap.precision.built_items)
      return Value::unknown(world.heap.approximated());
    if (!call[1].is_undefined() && !call[1].is_number()) return Value::unknown(world.calls.argument_taint(call));
    result = world.heap.bytes(std::string(*size, static_cast<char>(to_index(call[1]).value_or(0))));
  } else if (data.is_api() && data.object == nullptr && call.args.empty()) {
    result = Heap::literal_bytes("");
  } else {
    for (const Value& choice : data.alternatives()) {
      const Value one = decoded_value(world, call, world.heap.tainted(choice, data.taint), encoding_of(world, call));
      world.heap.gather(result, one);
    }
  }
  for (const Value& argument : call.args) {
    if (argument.is_callable())
      world.calls.call_back(argument, {.site = call.site, .args = {Value::null(), result}}, 0);
  }
  return result;
}

// With "out", the receiver is copied into the first argument.
Outcome fill_buffer(World& world, const Call& call) {
  const bool is_out = call.model->with == "out";
  const Value buffer = is_out ? call[0] : call.self;
  if (!buffer.is_bytes()) return std::nullopt;
  const Taint content = is_out ? world.heap.deep_taint(call.self) : world.calls.argument_taint(call);
  world.control.fill(buffer, content);
  return Value::unknown(world.heap.taints.merge(buffer.taint, content));
}

Outcome decode_to_text(World& world, const Call& call) {
  const Value bytes = decoded_value(world, call, data_of(world, call), encoding_of(world, call));
  if (!bytes.is_bytes()) return bytes;
  // `atob` gives a character for each byte.
  return call.model->with == "base64" ? world.heap.text(*encode_as("latin1", bytes.text()), bytes.taint)
                                      : Heap::literal(bytes.text(), bytes.taint);
}

// A buffer that the code may change.
Outcome make_buffer(World& world, const Call& call) {
  Value bytes = call.args.empty() ? Heap::literal_bytes("") : *decode_to_bytes(world, call);
  if (call[1].is_callable()) {
    const Value items = world.members.items_of(call[0]);
    bytes = world.calls.invoke(items, "map", {.site = call.site, .args = {call[1]}});
    if (bytes.is_list()) bytes.object->holds_bytes = true;
    return bytes;
  }
  if (!bytes.is_bytes()) return bytes;
  const Value buffer = world.members.items_of(bytes);
  buffer.object->holds_bytes = true;
  return buffer;
}

Outcome encode_to_text(World& world, const Call& call) {
  const Value data = data_of(world, call);
  if (data.is_list() && !data.object->holds_bytes && world.control.family() == Family::kJavaScript && call.args.empty())
    return world.machine.text_of(data);
  if (data.is_api() && call.args.empty() && call.model->with.empty()) return world.machine.text_of(data);
  const std::string_view encoding = encoding_of(world, call);
  const auto bytes = to_bytes(data);
  if (!bytes && data.is_text() && encode_as(encoding, "a") == "a") return data;
  world.heap.step(bytes ? bytes->size() / 8 : 0);
  const auto text = bytes ? encode_as(encoding, *bytes) : std::nullopt;
  Taint taint = world.heap.deep_taint(data);
  if (text && (encoding.starts_with("rot") || encoding.starts_with("unicode"))) {
    taint = world.heap.taints.merge(taint, world.name_labels(Channel::kEncoding, encoding, call.site));
  }
  if (text && encoding.starts_with("base64"))
    taint = world.heap.taints.merge(taint, world.control.mark(label::kEncoded, {}));
  return text ? world.heap.text(*text, taint) : Value::unknown(taint);
}

// Python's `str` decodes when it is given an encoding.
Outcome python_text(World& world, const Call& call) {
  if (!role_of(world, call, "encoding").is_undefined()) return encode_to_text(world, call);
  return call.args.empty() && call.rest.is_undefined() ? Heap::literal("") : world.machine.text_of(call[0]);
}

Outcome join_buffers(World& world, const Call& call) {
  Value sum = Heap::literal_bytes("");
  if (!is_closed_list(call[0])) return std::nullopt;
  for (const Value& part : call[0].object->items) {
    const auto bytes = to_bytes(part);
    if (!bytes) return std::nullopt;
    sum = world.heap.concat(sum, world.heap.bytes(*bytes, world.heap.deep_taint(part)));
  }
  return sum;
}

}  // namespace

Taint concealment_of(World& world, Taint data, std::string_view encoding, Site site) {
  return world.heap.taints.has(data, label::kEncoded) && encoding.starts_with("base64")
             ? 0
             : world.name_labels(Channel::kEncoding, encoding, site);
}

std::span<const NamedBuiltin> codec_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {
      {"decode", decode_to_bytes}, {"buffer.fill", fill_buffer}, {"decode-text", decode_to_text},
      {"buffer", make_buffer},     {"encode", encode_to_text},   {"buffer.concat", join_buffers},
      {"str", python_text},
  };
  return kBuiltins;
}

}  // namespace pkgward
