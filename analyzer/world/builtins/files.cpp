// Paths, files and streams.

#include <re2/re2.h>

#include <algorithm>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"
#include "analyzer/world/builtins/builtins.h"

namespace pkgward {
namespace {

template <typename Change>
Value each_text(World& world, const Value& value, Change change) {
  const Value texts = world.machine.text_of(value);
  Value result;
  for (const Value& text : texts.alternatives()) {
    const Value one = world.heap.text(change(text.text()));
    world.heap.gather(result, one);
  }
  return world.heap.tainted(result, texts.taint);
}

bool is_rooted(const Value& text) {
  return text.is_text() && (text.text().starts_with('/') ||
                            (hole::is_in(text.text().substr(0, hole::kSize)) &&
                             !text.text().starts_with(hole::kUnknown) && !text.text().starts_with(hole::kPlatform)));
}

// With "restart", an absolute part drops those before it; with "resolve", the result is absolute too. With "url", a
// whole address does so.
Outcome join_parts(World& world, const Call& call) {
  const std::string& mode = call.model->with;
  std::vector<Value> parts = call.args;
  if (call.self.is_text() || call.self.is_unknown()) parts.insert(parts.begin(), call.self);
  if (!call.rest.is_undefined()) parts.push_back(call.rest);
  Value path;
  for (const Value& part : parts) {
    // No runtime joins an absent part, so it stands for one that was lost.
    const Value text =
        world.machine.text_of(part.is_nullish() && call.launch == nullptr ? Value::unknown(part.taint) : part);
    const bool restarts = path.is_undefined() || (mode == "url" ? is_url(text) : !mode.empty() && is_rooted(text)) ||
                          (path.is_text() && path.size == 0);
    const bool has_slash = std::ranges::all_of(
        path.alternatives(), [](const Value& start) { return start.is_text() && start.text().ends_with('/'); });
    path = restarts ? text
                    : append_text(world.heap, append_text(world.heap, path, Heap::literal(has_slash ? "" : "/")), text);
  }
  if (path.is_undefined() || (path.is_text() && path.size == 0)) path = Heap::literal(".", path.taint);
  if (parts.size() > 1) path.taint = world.heap.taints.without(path.taint, label::kProbe);
  return mode == "resolve" ? world.files.absolute(path) : path;
}

std::string folder_text(std::string_view path) {
  const bool is_bare = !contains(path, "/");
  if (basename_of(path) == ".." || (is_bare && hole::find(path) == 0 && path != hole::kUnknown))
    return std::string(path) + "/..";
  return std::string(!is_bare ? folder_of(path) : path == hole::kUnknown ? path : ".");
}

Outcome path_part(World& world, const Call& call) {
  const std::string& part = call.model->with;
  const Value subject = call.launch != nullptr ? call[0] : call.self;
  // A bare name leads to no other folder.
  if (part == "name" && !subject.is_choice() && world.heap.taints.has(subject.taint, label::kPathField) &&
      (!subject.is_text() || subject.text() == hole::kUnknown))
    return Heap::literal(hole::kUnknown, world.heap.taints.without(subject.taint, label::kPathField));
  if (subject.is_api() && (subject.object == nullptr || !subject.instance()->text.is_text())) return std::nullopt;
  if (part == "both") {
    return world.heap.list({each_text(world, subject, folder_text), each_text(world, subject, basename_of)});
  }
  if (part == "home" && known_text(subject) == "~")
    return Heap::literal(hole::kHome, world.heap.taints.merge(world.control.mark("identity.home", call.site),
                                                              world.control.mark("probe.path", call.site)));
  if (part == "ancestors") {
    constexpr size_t kLevels = 6;
    std::vector<Value> folders = {each_text(world, subject, folder_text)};
    while (folders.size() < kLevels) folders.push_back(each_text(world, folders.back(), folder_text));
    return world.heap.list(std::move(folders));
  }
  return each_text(world, subject, [&](std::string_view path) {
    if (part == "folder") return folder_text(path);
    if (part == "sibling")
      return folder_text(path) + "/" + std::string(call[0].is_text() ? call[0].text() : hole::kUnknown);
    if (part == "suffix")
      return fmt::format("{}{}", path.substr(0, path.size() - extension_of(path).size()),
                         call[0].is_text() ? call[0].text() : hole::kUnknown);
    if (part == "home")
      return path.starts_with('~') ? std::string(hole::kHome).append(path.substr(1)) : std::string(path);
    if (part == "pattern") return replace_all(path, "*", hole::kUnknown);
    std::string_view name = part == "name" ? basename_of(path) : extension_of(path);
    if (const std::string_view ending = known_text(call[call.launch != nullptr ? 1 : 0]); name.ends_with(ending))
      name.remove_suffix(ending.size());
    return std::string(hole::is_in(basename_of(path)) && !contains(name, ".") ? hole::kUnknown : name);
  });
}

// Replaces $NAME, ${NAME} and %NAME%. With "template" the receiver is the text, and the arguments have the names.
Outcome expand_variables(World& world, const Call& call) {
  static const RE2 variable(R"((?s)(.*?)(?:\$(\w+)|\$\{(\w+)\}|%(\w+)%))", RE2::Latin1);
  const bool is_template = call.model->with == "template";
  const Value given = world.machine.text_of(is_template ? call.self : call[0]);
  const auto value_of = [&](const Value& name) {
    if (!is_template) return world.environment.read(name, call.site);
    const Value named = call.keyword(name.text());
    return named.is_undefined() ? world.members.index(call[0], name, call.site) : named;
  };
  Value any;
  for (const Value& choice : given.alternatives()) {
    re2::StringPiece rest(choice.text().data(), choice.text().size());
    Value expanded = Heap::literal("");
    for (std::string before, bare, braced, windows; RE2::Consume(&rest, variable, &before, &bare, &braced, &windows);) {
      const Value value = value_of(world.heap.text(bare.append(braced).append(windows)));
      expanded = append_text(world.heap, append_text(world.heap, expanded, world.heap.text(before)),
                             world.machine.text_of(value));
    }
    expanded = append_text(world.heap, expanded, Heap::literal({rest.data(), rest.size()}));
    world.heap.gather(any, expanded);
  }
  return world.heap.tainted(any, given.taint);
}

Value path_role(World& world, const Call& call, std::string_view name = "path") {
  const std::vector<Value> paths = role_values(world, call, name);
  // Descriptors that the code opened are handles here, so a number above the standard three was inherited.
  if (!paths.empty() && paths[0].is_number() && paths[0].number > 2)
    return world.heap.text(fmt::format("/proc/self/fd/{}", paths[0].number));
  return paths.empty() ? Value::unknown() : paths[0];
}

Outcome read_whole(World& world, const Call& call) {
  Value content = world.files.read(path_role(world, call), call.site);
  const bool is_text = call.model->with == "text" || !role_of(world, call, "encoding").is_undefined();
  if (is_text && content.is_bytes()) content = Heap::literal(content.text(), content.taint);
  if (call.model->with == "into" && call.self.is_api()) {
    Object* reader = world.members.state_of(call.self);
    world.heap.absorb(reader, content.taint);
  }
  for (const Value& argument : call.args) {
    if (argument.is_callable())
      world.calls.call_back(argument, {.site = call.site, .args = {Value::unknown(), content}}, 0);
  }
  return content;
}

// A handle carries the file's labels, so that whatever is given it gets them, and reads as the file's path.
Outcome open_handle(World& world, const Call& call) {
  const Value given = path_role(world, call);
  // A stream in place of a name is wrapped, not opened.
  if (given.is_api() && (given.object == nullptr || !given.instance()->text.is_text())) {
    Value wrapper = result_of(world, call, world.heap.deep_taint(given));
    if (given.object != nullptr) wrapper.object = given.object;
    return wrapper;
  }
  const Value path = world.files.absolute(given);
  const Value given_mode = role_of(world, call, "mode");
  const std::string_view mode = given_mode.is_text() ? given_mode.text() : std::string_view(call.model->with);
  const bool writes = contains_any(mode, "wax") && !mode.starts_with("r:");
  const Value content = writes ? Value() : world.files.read(path, call.site);
  const Value handle = result_of(world, call, content.taint);
  handle.instance()->text = path;
  handle.instance()->text.taint = 0;
  remember_role(world, handle, "path", path);
  const bool is_text = world.control.family() == Family::kPython && !contains(mode, "b") && content.is_bytes();
  remember_role(world, handle, "data", is_text ? Heap::literal(content.text(), content.taint) : content);
  if (writes || contains(mode, "+")) world.files.write(path, {}, call.site);
  world.calls.run_callbacks(call, handle);
  return handle;
}

Outcome open_temporary(World& world, const Call& call) {
  const Value suffix = call.keyword("suffix");
  const Value path = world.heap.text(
      fmt::format("{}/tmp{}{}{}", hole::kTemporary, call.site.offset, hole::kUnknown, known_text(suffix)));
  if (call.model->with == "path") return path;
  const Value handle = result_of(world, call, 0);
  handle.instance()->text = path;
  world.heap.store(handle.object, world.machine.symbol("name"), path);
  remember_role(world, handle, "path", path);
  return call.model->with == "pair" ? world.heap.list({handle, path}) : handle;
}

Outcome read_handle(World& world, const Call& call) {
  const Value data = role_of(world, call, "data");
  if (data.is_undefined() || !call.args.empty()) return Value::unknown(world.heap.deep_taint(call.self));
  return data;
}

Outcome write_content(World& world, const Call& call) {
  Value content = role_of(world, call, "content");
  if (call.model->with == "lines" && content.is_list())
    content =
        world.calls.invoke(Heap::literal(""), world.machine.symbol("join"), {.site = call.site, .args = {content}});
  if (content.is_api()) content = Value::unknown(world.heap.deep_taint(content));
  // What the API itself captures, as a screenshot.
  if (!call.model->labels.empty()) content = Value::unknown(world.control.mark(call.model->labels, call.site));
  const Value path = path_role(world, call);
  // A socket takes the place of a file.
  const bool is_socket = path.instance() != nullptr && world.apis[path.size].path == "socket()";
  if (const Value address = is_socket ? remembered_role(world, path, "destination") : Value(); !address.is_undefined())
    return Value::unknown(send_request(world, address, content, call.site, label::kSocket));
  world.files.write(path, content, call.site);
  // An archive or an open file holds what was added to it.
  for (const Value& holder : {call.self, role_of(world, call, "path")}) {
    if (holder.instance() != nullptr) world.heap.absorb(holder.object, world.heap.deep_taint(content));
  }
  world.calls.run_callbacks(call, Value::unknown());
  return result_of(world, call, 0);
}

// Also packing and unpacking: the target holds what the sources did.
Outcome copy_files(World& world, const Call& call) {
  Heap& heap = world.heap;
  std::vector<Value> sources = role_values(world, call, "source");
  const std::vector<Value> targets = role_values(world, call, "target");
  Value target = targets.empty() ? Value() : targets[0];
  if (call.model->with == "last" && target.is_undefined() && sources.size() > 1) {
    target = sources.back();
    sources.pop_back();
  }
  // A file keeps its name in the folder that it is copied to. A folder of downloads may be renamed instead.
  if (target.is_text() && target.text().ends_with('/') && call.model->with == "last" && sources.size() == 1 &&
      sources[0].is_text() &&
      world.files.saved_downloads(fmt::format("{}/*", world.files.absolute(sources[0]).text())).is_undefined())
    target = heap.concat(target, Heap::literal(basename_of(sources[0].text())));
  if (const Value format = role_of(world, call, "format"); format.is_known_string() && !target.is_undefined()) {
    const std::string_view name = format.text();
    const std::string ending = name.size() > 3 ? fmt::format(".tar.{}", replace_all(name.substr(0, 2), "bz", "bz2"))
                                               : fmt::format(".{}", name);
    target = append_text(heap, world.machine.text_of(target), heap.text(ending));
  }
  Value content;
  for (const Value& source : sources) {
    const Value one = world.files.read(source.is_list() ? heap.any_item(*source.object) : source, call.site);
    heap.gather(content, one);
  }
  if (sources.empty())
    content = Value::unknown(heap.deep_taint(call.launch != nullptr ? call.launch->input : call.self));
  if (call.model->with == "unpack" || call.model->with == "pack") content = Value::unknown(content.taint);
  if (call.model->with == "unpack" && (target.is_undefined() || (target.is_text() && target.size == 0)))
    target = Heap::literal(".");
  if (!target.is_undefined() && known_text(target) != "-") world.files.write(target, content, call.site);
  if (call.self.is_api() && call.self.object != nullptr) heap.absorb(call.self.object, content.taint);
  if (target.is_api() && target.object != nullptr) heap.absorb(target.object, content.taint);
  world.calls.run_callbacks(call, Value::unknown());
  if (call.launch != nullptr) return Value::unknown(content.taint);
  const Value result = result_of(world, call, content.taint);
  remember_role(world, result, "path", target);
  if (target.is_text()) result.instance()->text = target;
  return result;
}

// A link is read as a copy, and what is written to it reaches its source too.
Outcome link_file(World& world, const Call& call) {
  const std::vector<Value> paths = role_values(world, call, "source");
  const Value name = paths.size() == 2 ? paths[1] : role_of(world, call, "target");
  const Outcome result = copy_files(world, call);
  if (!paths.empty() && name.is_text()) world.files.link(name, paths[0]);
  return result;
}

Outcome delete_files(World& world, const Call& call) {
  const bool whole = call.model->with == "tree" || !role_of(world, call, "recursive").is_undefined();
  for (const Value& given : role_values(world, call, "path")) {
    Value path = world.files.without_empty(given);
    if (path.is_undefined()) continue;
    if (const Value folder = role_of(world, call, "folder"); !folder.is_undefined()) {
      const Value start = folder.is_text() && folder.size > 0 ? folder : Value::unknown(folder.taint);
      path = *join_parts(world, {.site = call.site, .args = {start, path}, .model = call.model});
    }
    world.emit("file.delete", call.site,
               {{"path", world.files.changed_place(path)}, {"mode", Heap::literal(whole ? "tree" : "file")}});
  }
  world.calls.run_callbacks(call, Value::unknown());
  return Value::unknown();
}

Outcome test_path(World& world, const Call& call) {
  const Value result = world.files.test(path_role(world, call), call.site);
  world.calls.run_callbacks(call, result);
  return result;
}

// The path of a program, in a folder that is not known.
Outcome find_program(World& world, const Call& call) {
  const Value found = world.files.test(path_role(world, call), call.site);
  Value path = each_text(world, path_role(world, call), [](std::string_view name) {
    return contains(name, "/") || name == hole::kUnknown ? std::string(name)
                                                         : fmt::format("{}/{}", hole::kUnknown, name);
  });
  path.flags |= Value::kMaybeAbsent;
  return world.heap.tainted(path, found.taint);
}

Outcome list_names(World& world, const Call& call) {
  Heap& heap = world.heap;
  const std::string& form = call.model->with;
  Value path = path_role(world, call);
  if (form == "pattern") {
    if (const Value patterns = role_of(world, call, "path"); patterns.is_list()) path = heap.any_item(*patterns.object);
    if (const Value folder = call.self.is_text() ? call.self : role_of(world, call, "folder"); folder.is_text())
      path = append_text(heap, append_text(heap, folder, Heap::literal("/")), world.machine.text_of(path));
    const Value found = heap.list({});
    const Value matches = each_text(world, path, [](std::string_view pattern) {
      // Such a pattern names what is left out.
      return replace_all(pattern.starts_with('!') ? "*" : pattern, "*", hole::kUnknown);
    });
    heap.store_unknown(found.object,
                       heap.tainted(matches, world.files.listing_of(world.files.absolute(matches), true)));
    world.calls.run_callbacks(call, found);
    return found;
  }
  const Value names = world.files.list(path, call.site, form == "paths");
  world.calls.run_callbacks(call, names);
  if (form != "walk") return names;
  const Value rounds = heap.list({});
  heap.store_unknown(rounds.object, heap.list({world.machine.text_of(path), heap.list({}, true), names}));
  return rounds;
}

Outcome read_into_buffer(World& world, const Call& call) {
  const Value buffer = role_of(world, call, "buffer");
  const Taint content = world.heap.deep_taint(role_of(world, call, "source"));
  world.control.note_unknown();
  if (buffer.is_list()) world.heap.store_unknown(buffer.object, Value::unknown(content));
  world.calls.run_callbacks(call, Value::unknown(content));
  if (buffer.is_bytes() || buffer.is_unknown()) world.control.fill(buffer, content);
  return Value::unknown(content);
}

// Each stream is written what the one before it holds.
Outcome pipe_streams(World& world, const Call& call) {
  Value passed = call.self;
  for (const Value& next : call.args) {
    const Taint taint = world.heap.deep_taint(passed);
    if (next.is_callable()) {
      world.calls.call_back(next, {.site = call.site, .rest = Value::unknown()}, 0, true);
    } else if (!next.is_object() || (next.as<Record>() != nullptr && next.as<Record>()->prototype != nullptr)) {
      const Value data = call.model->with == "value" && passed.is_string() ? passed : Value::unknown(taint);
      world.calls.invoke(next, "write", {.site = call.site, .args = {data}});
      // A stream that the package made from functions of its own.
      const Value made = next.is_api() ? remembered_role(world, next, "methods") : Value();
      for (const std::string_view name : {"write", "transform", "final", "flush"}) {
        if (const Value method = world.members.peek(made, name); method.is_callable())
          world.calls.call_back(method, {.site = call.site, .args = {data}, .self = next, .rest = Value::unknown()}, 0);
      }
      // An archive is usually piped first and filled afterwards.
      if (taint == 0 && passed.is_api() && passed.object != nullptr && next.is_api())
        world.calls.call_back(world.members.member(next, world.machine.symbol("write"), call.site),
                              {.site = call.site, .args = {passed}, .self = next}, 0, true);
      passed = world.heap.tainted(next, taint);
    }
  }
  return passed;
}

// A file beside a Python package's modules. With "read" the result is its content, and otherwise its path.
Outcome find_resource(World& world, const Call& call) {
  const Module* module = world.control.module();
  if (module == nullptr || module->file == nullptr) return std::nullopt;
  const std::string named = replace_all(known_text(call[0]), ".", "/");
  std::string folder(folder_of(module->file->path));
  for (const std::string& candidate : {named, "src/" + named}) {
    if (world.package.find(candidate + "/__init__.py") != nullptr) folder = candidate;
  }
  Value path = world.heap.text(fmt::format("{}/{}", hole::kPackage, folder));
  // A layout that the resolver does not know may still hold the package that is named.
  if (!named.empty() && !contains("/" + folder + "/", "/" + named.substr(0, named.find('/')) + "/")) {
    const Value located = world.modules.locate_python(call[0]);
    if (located.text().starts_with(hole::kProject)) path = world.heap.text(folder_of(located.text()));
  }
  if (call.args.size() > 1)
    path = append_text(world.heap, append_text(world.heap, path, Heap::literal("/")), world.machine.text_of(call[1]));
  return call.model->with == "read" ? world.files.read(path, call.site) : path;
}

// What Python's finders tell of a module that they do not load.
Outcome describe_module(World& world, const Call& call) {
  world.control.note_unknown();
  const Value file = world.modules.locate_python(call[0]);
  if (!file.is_text()) return std::nullopt;
  const Value spec = result_of(world, call, file.taint);
  world.heap.store(spec.object, world.machine.symbol("origin"), file);
  world.heap.store(spec.object, world.machine.symbol("submodule_search_locations"),
                   world.heap.list({world.heap.text(folder_of(file.text()), file.taint)}));
  return world.heap.join(spec, Value::null());
}

// The file of a module that is loaded.
Outcome file_of_module(World& world, const Call& call) {
  const Value file = world.members.member(call[0], world.machine.symbol("__file__"), call.site);
  return file.is_text() ? file : Value::unknown(call[0].taint);
}

// The receiver holds the part itself, and so whatever is put into it later.
Outcome keep_part(World& world, const Call& call) {
  if (!call.self.is_api() || call.self.object == nullptr) return std::nullopt;
  world.heap.store(call.self.object, world.machine.symbol(fmt::format("part {}", call.site.offset)), call[0]);
  return Value();
}

Outcome change_folder(World& world, const Call& call) {
  world.process.folder = world.files.absolute(call[0].is_undefined() ? Heap::literal("~") : call[0]).alternatives()[0];
  // Scripts list other folders to fall back on, but this one is always there.
  return call.launch != nullptr && known_text(call[0]) == "/tmp" ? Value::boolean(true) : Value();
}

Outcome working_folder(World& world, const Call&) {
  return world.process.folder.is_text() ? world.process.folder : Heap::literal(hole::kProject);
}

}  // namespace

std::span<const NamedBuiltin> file_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {
      {"read-into", read_into_buffer},
      {"path.join", join_parts},
      {"path.part", path_part},
      {"property.path-part", path_part},
      {"path.cwd", working_folder},
      {"path.chdir", change_folder},
      {"read", read_whole},
      {"open", open_handle},
      {"temporary", open_temporary},
      {"read-handle", read_handle},
      {"write", write_content},
      {"copy", copy_files},
      {"link", link_file},
      {"which", find_program},
      {"delete", delete_files},
      {"exists", test_path},
      {"list", list_names},
      {"pipe", pipe_streams, true},
      {"resource", find_resource},
      {"module.spec", describe_module},
      {"module.file", file_of_module, true},
      {"path.expand", expand_variables},
      {"keep", keep_part},
  };
  return kBuiltins;
}

}  // namespace pkgward
