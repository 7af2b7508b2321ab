// Commands that move files over the network, or into and out of an archive.

#include <re2/re2.h>

#include <algorithm>

#include "analyzer/model/labels.h"
#include "analyzer/support/path.h"
#include "analyzer/world/builtins/command_words.h"

namespace pkgward {
namespace {

// tar takes its letters with or without a dash.
Outcome pack_or_unpack(World& world, const Call& call) {
  std::span<const Value> names = call.args;
  const std::string_view letters =
      names.empty() || word_text(words_of(call)[0]).starts_with('-') ? "" : word_text(names[0]);
  if (!letters.empty()) names = names.subspan(1);
  Value archive = role_of(world, call, "path");
  if (contains(letters, "f") && !names.empty()) {
    archive = names[0];
    names = names.subspan(1);
  }
  const bool is_stream = archive.is_undefined() || word_text(archive) == "-";
  const bool unpacks = contains(letters, "x") || !role_of(world, call, "decode").is_undefined();
  const Value named_folder = role_of(world, call, "folder");
  const Value folder = named_folder.is_undefined() ? Heap::literal(".") : named_folder;
  std::vector<Value> sources;
  if (unpacks && !is_stream) sources.push_back(archive);
  for (const Value& name : unpacks ? std::span<const Value>() : names) {
    sources.push_back(named_folder.is_undefined()
                          ? name
                          : append_text(world.heap, append_text(world.heap, folder, Heap::literal("/")), name));
  }
  const Value content = Value::unknown(files_or_input(world, call, sources).taint);
  if (unpacks || !is_stream) world.files.write(unpacks ? folder : archive, content, call.site);
  return content;
}

Taint read_upload(World& world, const Call& call, const Value& path) {
  return files_or_input(world, call, std::span(&path, 1)).taint;
}

// A value of the role "payload" may name a file after an @; one of "upload" always does.
Taint sent_by(World& world, const Call& call) {
  Taints& taints = world.heap.taints;
  const bool sends_input = call.model->with == "socket" || call.model->with == "input";
  Taint sent = sends_input ? world.heap.deep_taint(call.launch->input) : 0;
  for (const Value& value : role_values(world, call, "payload")) {
    sent = taints.merge(sent, value.taint);
    for (const Value& choice : value.alternatives()) {
      const std::string_view text = word_text(choice);
      static const RE2 names_file(R"(^@|^[\w-]+@[^:@ ]*/)", RE2::Latin1);
      const size_t at = RE2::PartialMatch({text.data(), text.size()}, names_file) ? 0 : text.find("=@");
      if (at == std::string_view::npos) continue;
      const Value path = Heap::literal(split(text.substr(text.find('@', at) + 1), ';')[0]);
      sent = taints.merge(sent, read_upload(world, call, path));
    }
  }
  for (const Value& path : role_values(world, call, "upload"))
    sent = taints.merge(sent, read_upload(world, call, path));
  return sent;
}

// No model lists every option, so the value of another may stand among the addresses.
std::vector<Value> addresses_of(World& world, const Call& call) {
  std::vector<Value> words = role_values(world, call, "destination");
  const auto is_address = [](const Value& word) { return std::ranges::any_of(word.alternatives(), holds_address); };
  static const RE2 option_value(R"([^./0-9][^./]*|[0-9]{1,7}(\.[0-9]+)?[a-zA-Z]?)", RE2::Latin1);
  const auto is_plain_word = [](const Value& word) {
    return word.is_known_string() && RE2::FullMatch(word.text(), option_value);
  };
  if (std::ranges::any_of(words, is_address)) std::erase_if(words, is_plain_word);
  return words;
}

// As scp, rsync and the clouds' tools spell a file of another host.
bool is_remote(const Value& word) {
  static const RE2 remote(R"(^([\w.-]+@)?[\w-]+(\.[\w-]+)+:|^[a-z0-9]+://)", RE2::Latin1);
  return word.is_text() && RE2::PartialMatch(word.text(), remote);
}

// The name under which a tool saves what lies at an address.
Value file_name_of(Heap& heap, const Call& call, const Value& address) {
  std::string_view path = word_text(address);
  if (call.model->with == "clone" && path.ends_with(".git")) path.remove_suffix(4);
  // Whether the query is a part of it depends on the tool and its version.
  return heap.join(Heap::literal(basename_of(path)), Heap::literal(basename_of(path.substr(0, path.find('?')))));
}

Value save_answer(World& world, const Call& call, const Value& name, const Value& content) {
  Heap& heap = world.heap;
  Value path = role_of(world, call, "path");
  // The tools differ in whether their folder holds for a file that is named.
  const bool is_named = path.is_text();
  const bool saves = call.model->with == "save" || call.model->with == "clone";
  if (path.kind == Value::Kind::kBool || (path.is_undefined() && saves)) path = name;
  if (path.is_undefined() || word_text(path) == "-") return content;
  if (const Value folder = role_of(world, call, "folder"); folder.is_text() && !word_text(path).starts_with('/'))
    path = heap.join(append_text(heap, append_text(heap, folder, Heap::literal("/")), path), is_named ? path : Value());
  world.files.write(path, content, call.site);
  return {};
}

// curl also takes its options from a file, one on each line.
Call with_configured_options(World& world, Call call) {
  const Value path = role_of(world, call, "config");
  const Value content = path.is_undefined() ? Value() : files_or_input(world, call, std::span(&path, 1));
  if (!content.is_string()) return call;
  static const RE2 option(R"re(\s*-{0,2}([\w-]+)\s*[=:\s]\s*"?(.*?)"?\s*)re", RE2::Latin1);
  world.heap.step(content.size / 4);
  for (const std::string_view line : split(content.text(), '\n')) {
    std::string name;
    std::string value;
    if (RE2::FullMatch({line.data(), line.size()}, option, &name, &value))
      call.keywords.emplace_back(world.machine.symbol(name), world.heap.text(value));
  }
  return call;
}

// curl, wget and the like. With "copy", either end may be the other host.
Outcome transfer(World& world, const Call& given) {
  Heap& heap = world.heap;
  const Call call = with_configured_options(world, given);
  const bool is_socket = call.model->with == "socket";
  std::vector<Value> destinations = addresses_of(world, call);
  if (const Value source = role_of(world, call, "upload");
      call.model->with == "copy" && is_remote(source) && !destinations.empty()) {
    world.files.write(destinations[0], Value::unknown(send_request(world, source, {}, call.site, label::kResponse)),
                      call.site);
    return Value();
  }
  const auto is_folder = [](const Value& word) {
    return word.is_known_string() && word.text().find_first_of("./") == 0;
  };
  if (call.model->with == "clone" && !destinations.empty() && std::ranges::all_of(destinations, is_folder))
    return Value();
  Taint sent = sent_by(world, call);
  // socat names the kind of each of its two ends.
  static const RE2 end(R"((?i)(?:(file|g?open)|tcp[46]?|udp[46]?|openssl|ssl):([^,]+).*)", RE2::Latin1);
  for (const Value& word : is_socket ? call.args : std::span<const Value>()) {
    std::string file;
    std::string place;
    if (!RE2::FullMatch(std::string(word_text(word)), end, &file, &place)) continue;
    if (file.empty()) destinations = {heap.text(place, word.taint)};
    if (!file.empty()) sent = heap.taints.merge(sent, read_upload(world, call, heap.text(place, word.taint)));
  }
  // Without an address it listens.
  Taint response = is_socket && destinations.empty() ? world.control.mark(label::kSocket, call.site) : 0;
  for (const Value& destination : destinations) {
    response = heap.taints.merge(response, send_request(world, destination, Value::unknown(sent), call.site,
                                                        is_socket ? label::kSocket : label::kResponse));
  }
  // Builds from source clone what they compile, so what runs out of a clone is never proven hostile.
  const Value content = Value::unknown(call.model->with == "clone" ? heap.taints.possible(response) : response);
  if (const Value program = role_of(world, call, "program"); !program.is_undefined())
    world.processes.run_line(program, {.site = call.site, .input = content});
  return save_answer(world, call, destinations.empty() ? Value() : file_name_of(heap, call, destinations.back()),
                     content);
}

}  // namespace

std::span<const NamedBuiltin> transfer_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {{"command.transfer", transfer}, {"command.archive", pack_or_unpack}};
  return kBuiltins;
}

}  // namespace pkgward
