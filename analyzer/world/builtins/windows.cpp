// Cmdlets and .NET methods that have no likeness among the POSIX commands.

#include <array>

#include "analyzer/model/labels.h"
#include "analyzer/support/path.h"
#include "analyzer/world/builtins/command_words.h"

namespace pkgward {
namespace {

// Below the home folder.
constexpr auto kSpecialFolders = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"userprofile", ""},
    {"desktop", "/Desktop"},
    {"mydocuments", "/Documents"},
    {"personal", "/Documents"},
    {"mypictures", "/Pictures"},
    {"applicationdata", "/AppData/Roaming"},
    {"localapplicationdata", "/AppData/Local"},
    {"startup", "/AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup"},
    {"commonstartup", "/AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup"},
});

// A cmdlet that reshapes its input, or a method that has no model.
Outcome pass_along(World& world, const Call& call) {
  const Value input = call.launch->input;
  return Value::unknown(world.heap.taints.merge(world.heap.deep_taint(input), world.calls.argument_taint(call)));
}

Outcome special_folder(World& world, const Call& call) {
  const auto* found =
      std::ranges::find(kSpecialFolders, lowercase(known_text(call[0])), [](const auto& row) { return row.first; });
  if (found == kSpecialFolders.end()) return pass_along(world, call);
  return world.heap.text(std::string(hole::kHome).append(found->second));
}

// Prints a path for whatever is found. With "itself", the folder's own.
Outcome list_items(World& world, const Call& call) {
  std::vector<Value> paths = role_values(world, call, "path");
  if (paths.empty()) paths = {Heap::literal(".")};
  if (const std::string drive = lowercase(word_text(paths[0])); drive.starts_with("env:")) {
    const std::string_view name = word_text(paths[0]).substr(4);
    return name.size() > 1 && !contains(name, "*") ? world.environment.read(Heap::literal(name), call.site)
                                                   : Value::unknown(world.control.mark(label::kEnvironment, call.site));
  }
  if (call.model->with == "itself") return paths[0];
  const Value folders = world.files.absolute(paths[0]);
  Value found;
  for (const Value& folder : folders.alternatives()) {
    const Value plain = contains(basename_of(folder.text()), "*") ? Heap::literal(folder_of(folder.text())) : folder;
    const Value any = world.heap.any_item(*world.files.list(plain, call.site, true).object);
    found = world.heap.join(found, any);
    // The names that it searches for say what is read.
    for (const Value& name : role_values(world, call, "name")) {
      if (name.is_known_string() && !contains(name.text(), "*"))
        found =
            world.heap.join(found, world.heap.text(fmt::format("{}/{}/{}", plain.text(), hole::kUnknown, name.text())));
    }
  }
  return world.heap.tainted(found, folders.taint);
}

// A stream's `Write`, which sends if the stream is a socket's.
Outcome write_stream(World& world, const Call& call) {
  Taints& taints = world.heap.taints;
  for (const Mark& socket : taints.marks(taints.only(call.launch->input.taint, label::kSocket)))
    send_request(world, world.heap.text(socket.detail), Value::unknown(world.calls.argument_taint(call)), call.site,
                 label::kSocket);
  return pass_along(world, call);
}

// The first address among the words is saved to the path that follows it.
Outcome fetch_named(World& world, const Call& call) {
  const auto address = std::ranges::find_if(call.args, is_url);
  if (address == call.args.end()) return pass_along(world, call);
  const Value content = Value::unknown(send_request(world, *address, {}, call.site, label::kResponse));
  if (call.model->with == "save" && address + 1 != call.args.end()) world.files.write(address[1], content, call.site);
  return content;
}

// Either the open key or the subkey may say where it is.
Outcome set_default_value(World& world, const Call& call) {
  const Value key = append_text(world.heap, world.machine.text_of(role_of(world, call, "key")),
                                world.machine.text_of(role_of(world, call, "subkey")));
  world.emit("registry.write", call.site, {{"key", key}, {"content", role_of(world, call, "content")}});
  return Value();
}

}  // namespace

std::span<const NamedBuiltin> windows_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {{"effect.registry", set_default_value}, {"command.pass", pass_along},
                                               {"command.folder", special_folder},     {"command.items", list_items},
                                               {"command.stream", write_stream},       {"command.fetch", fetch_named}};
  return kBuiltins;
}

}  // namespace pkgward
