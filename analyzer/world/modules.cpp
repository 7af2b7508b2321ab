// Loading the package's files, and what JavaScript's `require` and `import` give.

#include <algorithm>

#include "analyzer/ecosystem/component.h"
#include "analyzer/frontend/frontend.h"
#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/digest.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"
#include "analyzer/world/builtins/builtins.h"

namespace pkgward {
namespace {

bool is_path_specifier(std::string_view specifier) {
  return specifier.starts_with('.') || specifier.starts_with('/') || specifier.starts_with("file:") ||
         hole::find(specifier) == 0;
}

bool is_machine_code(const File& file) {
  const std::string_view extension = extension_of(file.path);
  return extension == ".node" || extension == ".so" || extension == ".pyd" || extension == ".wasm" ||
         file.content.starts_with("\177ELF");
}

// No JavaScript starts with these bytes, so loading it only throws.
bool is_other_format(const File& file) {
  const std::string start = lowercase(std::string_view(file.content).substr(0, 9));
  return start.starts_with("\x1F\x8B") || start.starts_with("\x89png") || start == "<!doctype";
}

bool is_downloaded_addon(Heap& heap, const Value& content) {
  const std::vector<Mark> downloads = heap.taints.marks(heap.taints.only(content.taint, label::kResponse));
  return std::ranges::any_of(downloads, [](const Mark& download) { return download.detail.ends_with(".node"); });
}

}  // namespace

Modules::Modules(World& world) : world_(world), heap_(world.heap) {}

uint32_t Modules::source_of(const std::string& path) {
  std::vector<Source>& sources = world_.recorder.facts.sources;
  const auto [entry, is_new] = sources_.try_emplace(path, sources.size());
  if (is_new) {
    const File* file = world_.package.find(path);
    sources.push_back({path, file != nullptr ? std::string_view(file->content) : ""});
  }
  return entry->second;
}

const Module* Modules::loaded(const File& file) const {
  const auto found = by_file_.find(&file);
  return found == by_file_.end() ? nullptr : found->second;
}

// The interpreter decides the language, whatever the file is called.
// What runs at install or start-up is parsed whole, so that a fault anywhere in it is seen.
bool Modules::is_lazy() const { return world_.is_lazy && world_.control.phase() > Phase::kStartup; }

Module& Modules::module_of(const File& file, Language fallback) {
  const Family family = family_of(fallback);
  Module*& known = by_file_[&file];
  if (known != nullptr && known->family == family) return *known;
  // A file of declarations is no code by its name, but a module may still import it.
  const Language named = language_of(file).value_or(file.path.ends_with(".d.ts") ? Language::kTypeScript : fallback);
  const auto scripts = family == Family::kJavaScript ? scripts_of_component(file) : std::nullopt;
  const Language language = scripts ? Language::kTypeScript : family_of(named) == family ? named : fallback;
  const bool has_code = file.held() && (family != Family::kJavaScript || !is_other_format(file));
  const std::string_view text = scripts    ? std::string_view(component_scripts_.emplace_back(*scripts))
                                : has_code ? std::string_view(file.content)
                                           : "";
  Module& module = modules_.emplace_back(Module{.file = &file, .source = source_of(file.path), .family = family});
  module.unit = lower(language, text, heap_.symbols,
                      {.lazy = is_lazy(), .jsx = file.path.ends_with(".tsx"), .max_depth = world_.limits.syntax_depth});
  known = &module;
  const Site start{module.source, 0};
  if (!file.held()) world_.emit("code.unread", start, {{"reason", Heap::literal("too-large")}});
  if (scripts)
    world_.emit("code.unread", start, {{"reason", Heap::literal("markup")}, {"detail", Heap::literal("inert")}});
  Source& source = world_.recorder.facts.sources[module.source];
  source.language = language;
  if (const std::string_view encoding = module.unit->transcoded_from(); !encoding.empty()) {
    source.text = module.unit->text();
    module.concealment = world_.name_labels(Channel::kEncoding, encoding, start);
  }
  return module;
}

Module& Modules::add_layer(Module module, Language language, std::string_view text) {
  module.unit = lower(language, text, heap_.symbols,
                      {.lazy = is_lazy() && module.partial, .max_depth = world_.limits.syntax_depth});
  return modules_.emplace_back(std::move(module));
}

Scope* Modules::open_scope(Module& module, bool is_main) {
  Scope* scope = heap_.scope(module.family == Family::kShell ? world_.process.variables : nullptr);
  scope->captured = true;
  scope->module = &module;
  const auto define = [&](Object* object, std::string_view name, const Value& value) {
    heap_.store(object, world_.machine.symbol(name), value);
  };
  const Value path = module.file != nullptr ? world_.files.path_of(*module.file) : Heap::literal(hole::kUnknown);
  if (module.family == Family::kShell) {
    for (const std::string_view name : {"0", "BASH_SOURCE"}) define(scope, name, path);
    return scope;
  }
  if (module.family == Family::kPython) {
    std::string name = module.file != nullptr ? module.file->path.substr(0, module.file->path.rfind('.')) : "";
    if (name.ends_with("/__init__")) name.resize(name.rfind('/'));
    if (name.starts_with("src/")) name.erase(0, 4);
    define(scope, "__name__", is_main ? Heap::literal("__main__") : heap_.text(replace_all(name, "/", ".")));
    define(scope, "__file__", path);
    if (!is_main && module.file != nullptr) {
      const std::string_view package =
          module.file->path.ends_with("/__init__.py") ? std::string_view(name) : folder_of(name);
      define(scope, "__package__", heap_.text(replace_all(package, "/", ".")));
    }
    return scope;
  }
  const Value folder = heap_.text(folder_of(path.text()));
  const Value exports = Value::of(heap_.record());
  module.holder = heap_.record();
  module.holder->outside_base = Value::api(world_.apis.at(module.family, "module()"));
  define(module.holder, "exports", exports);
  Object* meta = heap_.record();
  meta->open = true;
  define(meta, "url", path);
  define(meta, "filename", path);
  define(meta, "dirname", folder);
  define(scope, "module", Value::of(module.holder));
  define(scope, "exports", exports);
  define(scope, ir::kExportsName, exports);
  define(scope, ir::kImportMetaName, Value::of(meta));
  define(scope, "__filename", path);
  define(scope, "__dirname", folder);
  return scope;
}

Value Modules::import_file(const File& file, Language fallback, Site site) {
  if (is_machine_code(file)) {
    world_.emit("module.load", site, {{"path", world_.files.path_of(file)}, {"binary", Heap::literal("machine-code")}});
    return Value::unknown();
  }
  if (family_of(fallback) == Family::kJavaScript && (is_style_sheet(file) || is_other_format(file)))
    return Value::unknown();
  if (file.path.ends_with(".pyc")) {
    world_.emit("code.unread", site, {{"reason", Heap::literal("bytecode")}, {"detail", Heap::literal(file.path)}});
    return Value::unknown();
  }
  if (file.path.ends_with(".json") && family_of(fallback) == Family::kJavaScript) {
    const auto [entry, is_new] = data_files_.try_emplace(&file);
    if (is_new) {
      world_.emit("file.read", site, {{"path", world_.files.path_of(file)}, {"content", Value::unknown()}});
      entry->second =
          world_.json_value(without_bom(file.content), Family::kJavaScript, site).value_or(Value::unknown());
    }
    return entry->second;
  }

  Module& module = module_of(file, fallback);
  if (module.scope == nullptr) {
    module.scope = open_scope(module, false);
    // A module loads only once, and other code may import it too, so its top level belongs to no subcommand.
    const auto by_anyone = world_.control.with_trigger({world_.control.phase(), world_.control.trigger().certainty});
    world_.machine.walker.run_top_level(module, module.scope, {site, "loads " + file.path});
  }
  if (module.holder != nullptr) return world_.members.peek(Value::of(module.holder), "exports");
  const Value scope = Value::of(module.scope);
  const Value name = registered_.empty() ? Value() : world_.members.peek(scope, "__name__");
  const auto replaced = name.is_text() ? registered_.find(name.text()) : registered_.end();
  return replaced != registered_.end() ? heap_.join(scope, replaced->second) : scope;
}

std::vector<const File*> Modules::resolve_files(std::string_view specifier) {
  if (specifier.starts_with("file://")) specifier.remove_prefix(7);
  if (specifier.starts_with(hole::kPackage))
    return world_.resolver.node_module("", "." + std::string(specifier.substr(hole::kSize)));
  const File* importer = world_.control.module() != nullptr ? world_.control.module()->file : nullptr;
  if (importer != nullptr && world_.control.module()->layer_depth == 0)
    return world_.resolver.node_module(folder_of(importer->path), specifier);
  std::vector<const File*> files =
      world_.resolver.node_module(importer != nullptr ? folder_of(importer->path) : "", specifier);
  if (files.empty() && specifier.starts_with('.') && world_.process.folder.is_text() &&
      world_.process.folder.text().starts_with(hole::kPackage)) {
    return resolve_files(std::string(world_.process.folder.text()) + "/" + std::string(specifier));
  }
  return files;
}

Value Modules::resolve_module(const Value& specifier) {
  world_.control.note_unknown();
  if (!specifier.is_text()) return Value::unknown(specifier.taint);
  const std::vector<const File*> files = resolve_files(specifier.text());
  if (!files.empty()) return world_.files.path_of(*files[0]);
  if (is_path_specifier(specifier.text())) return Value::unknown(specifier.taint);
  return heap_.concat(heap_.text(std::string(hole::kProject) + "/node_modules/"), specifier);
}

Value Modules::load_path(const Value& path, Site site) {
  const Language language = world_.control.family() == Family::kPython ? Language::kPython : Language::kJavaScript;
  const Value paths = world_.files.absolute(path);
  world_.mentions.note_handed(paths, site);
  Value result = Value::unknown();
  for (const Value& choice : paths.alternatives()) {
    std::string found(choice.text());
    // One of the package's own modules is replaced only by a file that is written in its very place.
    const bool is_own =
        language == Language::kJavaScript && found.starts_with(hole::kPackage) && !resolve_files(found).empty();
    const auto written = [&] {
      return is_own && !world_.files.has_written(found) ? nullptr : world_.files.written(found);
    };
    if (written() == nullptr) found += language == Language::kPython ? ".py" : ".js";
    const Value* content = written();
    const bool is_data = extension_of(found) == ".json";
    const bool is_source =
        extension_of(found) != ".node" && !is_data &&
        !(content != nullptr && hole::is_in(basename_of(found)) && is_downloaded_addon(heap_, *content));
    if (content != nullptr && is_source)
      result = world_.layers.evaluate(Value(*content), language, {.site = site, .path = choice});
    if (content != nullptr && is_data) result = Value::unknown(world_.unquote(content->taint));
    if (content != nullptr && !is_source && !is_data)
      world_.emit("module.load", site, {{"path", choice}, {"content", *content}});
    if (const File* file = world_.files.own_file(choice.text())) result = import_file(*file, language, site);
  }
  return result;
}

// A name with a known folder and an unknown end may be any module there.
Value Modules::load_matching(std::string_view pattern, Site site) {
  const bool is_below_package = pattern.starts_with(hole::kPackage);
  if (!is_below_package && !pattern.starts_with('.')) {
    loads_unknown_files_ =
        loads_unknown_files_ || (pattern == hole::kUnknown && runs_by_itself(world_.control.phase()));
    return Value::unknown();
  }
  const File* importer = world_.control.module()->file;
  if (is_below_package) pattern.remove_prefix(hole::kSize);
  const std::string whole =
      join_path(is_below_package || importer == nullptr ? "" : folder_of(importer->path), "./" + std::string(pattern));
  Value any = Value::unknown();
  const std::string_view start = hole::known_start(whole);
  for (auto file = std::ranges::lower_bound(world_.package.files, start, {}, &File::path);
       file != world_.package.files.end() && file->path.starts_with(start); ++file) {
    heap_.step();
    const bool is_direct = !contains(std::string_view(file->path).substr(start.size()), "/") ||
                           basename_of(file->path).starts_with("index.");
    if (is_direct && language_of(*file) == Language::kJavaScript) {
      any = heap_.join(any, world_.control.fork(0, [&] { return import_file(*file, Language::kJavaScript, site); }));
    }
  }
  return any;
}

// A package can change where its modules are looked for, and with which endings, in more ways than can be followed. So
// one of its own that is not where it should be is possibly any file of that name which parses.
Value Modules::load_misplaced(std::string_view path, Language language, Site site) {
  Value any = Value::unknown();
  const std::string name(path.substr(std::min(path.find_first_not_of("./"), path.size())));
  if (name.empty() || !runs_by_itself(world_.control.phase()) || !misplaced_.insert(name).second) return any;
  const auto has_name = [&](std::string_view own) {
    return own.ends_with(name) && (own.size() == name.size() || own[own.size() - name.size() - 1] == '/');
  };
  heap_.step(world_.package.files.size() / 8);
  const auto guess = world_.control.guessing();
  for (const File& file : world_.package.files) {
    const std::string_view stem =
        std::string_view(file.path).substr(0, file.path.size() - extension_of(file.path).size());
    if (!(has_name(file.path) || has_name(stem)) || !file.held() || language_of(file).value_or(language) != language ||
        loaded(file) != nullptr || is_machine_code(file) || file.path.ends_with(".d.ts"))
      continue;
    heap_.step(file.content.size() / 4);
    world_.mentions.note_text(file.path, site);
    if (is_faultless(language, file.content))
      any = heap_.join(any, world_.control.fork(0, [&] { return import_file(file, language, site); }));
  }
  return any;
}

Value Modules::require(const Value& specifier, Site site) {
  std::string_view name = specifier.text();
  if (name.starts_with("data:")) {
    const Value body = heap_.tainted(Heap::literal(name.substr(name.find(',') + 1)), specifier.taint);
    const bool is_encoded = contains(name.substr(0, name.find(',')), "base64") && !body.has(Value::kPartial);
    const auto unescaped = decode_as("percent", body.text(), kMostDecodedBytes);
    const Value code = is_encoded  ? heap_.text(from_base64(body.text()), world_.control.mark(label::kBase64, site))
                       : unescaped ? heap_.text(*unescaped, body.taint)
                                   : body;
    // The media type picks the loader, and a style sheet is no code.
    if (name.substr(0, name.find_first_of(";,")) == "data:text/css") return heap_.join(code, Value::unknown());
    return world_.layers.evaluate(code, Language::kJavaScript, {.site = site});
  }
  if (name.starts_with("http:") || name.starts_with("https:")) {
    world_.emit("network.send", site, {{"destination", specifier}, {"payload", Value::unknown(specifier.taint)}});
    const Value content = Value::unknown(world_.control.mark(label::kResponse, site, name));
    world_.emit("module.load", site, {{"path", specifier}, {"content", content}});
    return Value::unknown();
  }
  const bool is_path = is_path_specifier(name);
  // A host's JSON file is data, and its extension may be left out.
  const bool is_bare = name.starts_with(hole::kHome) && extension_of(name).empty() && !world_.files.has_written();
  if (is_bare || (is_path && name.ends_with(".json") && !name.starts_with('.') && !name.starts_with(hole::kPackage))) {
    const Value path = is_bare ? heap_.concat(specifier, Heap::literal(".json")) : specifier;
    return Value::unknown(world_.unquote(world_.files.read(path, site).taint));
  }
  if (is_path && world_.files.has_written()) {
    const File* importer = world_.control.module()->file;
    const Value folder =
        heap_.text(importer != nullptr ? std::string(folder_of(world_.files.path_of(*importer).text())) + "/" : "");
    const Value loaded = load_path(name.starts_with('.') ? heap_.concat(folder, specifier) : specifier, site);
    if (!loaded.is_unknown() || heap_.taints.data(loaded.taint) != 0) return loaded;
  }
  if (hole::is_in(name.substr(name.starts_with(hole::kPackage) ? hole::kSize : 0))) {
    world_.emit("module.load", site, {{"path", specifier}});
    if (is_path) world_.mentions.note_handed(specifier, site);
    return heap_.tainted(load_matching(name, site), heap_.taints.only(specifier.taint, label::kConcealed));
  }
  Value exports;
  for (const File* file : resolve_files(name)) {
    const Value one = import_file(*file, Language::kJavaScript, site);
    heap_.gather(exports, one);
  }
  if (is_path && !exports.is_undefined()) return exports;
  if (is_path) return name.starts_with('.') ? load_misplaced(name, Language::kJavaScript, site) : Value::unknown();
  if (name.starts_with("node:")) name.remove_prefix(5);
  const uint32_t id = world_.apis.at(Family::kJavaScript, name);
  if (!exports.is_undefined() && !world_.apis[id].leads_to_effect) return exports;
  world_.apis[id].imported = true;
  const ApiModel* model = world_.apis[id].model;
  const Taint labels = model != nullptr && !model->read.empty() ? world_.control.mark(model->read, site) : 0;
  return Value::api(id, nullptr, heap_.taints.merge(labels, heap_.taints.only(specifier.taint, label::kConcealed)));
}

Value Modules::import_module(const Value& specifier, Site site, bool top_level) {
  constexpr uint64_t kStepsToResolve = 100;
  const Value names = world_.machine.text_of(specifier);
  Value module;
  for (const Value& choice : names.alternatives()) {
    const Value name = heap_.tainted(choice, names.taint);
    heap_.step(kStepsToResolve + name.size);
    if (name.has(Value::kPartial)) world_.recorder.demand(name.taint);
    Value one =
        world_.control.family() == Family::kPython ? import_python(name.text(), site, top_level) : require(name, site);
    if (one.is_api()) one = heap_.tainted(one, heap_.taints.only(name.taint, label::kConcealed));
    heap_.gather(module, one);
  }
  // A module from outside may be missing.
  if (!module.is_object()) world_.control.note_unknown();
  return module;
}

Value Modules::import_name(const Value& module, Symbol name, Site site) {
  const Value found = world_.members.member(module, name, site);
  if (*name == "default" && world_.control.family() == Family::kJavaScript && !module.is_api()) {
    const Value own = world_.members.peek(module, "default");
    if (own.is_unknown() && heap_.taints.data(own.taint) != 0) return found;
    return own.is_undefined() || found.is_undefined() || found.is_unknown() ? module : found;
  }
  // In a cycle of imports the name is not there yet.
  return found.is_undefined() ? Value::unknown() : found;
}

// A file's own exports win.
void Modules::export_all(const Value& module, Scope* scope, Site site) {
  const Value exports = world_.members.peek(Value::of(scope), ir::kExportsName);
  if (!exports.is_object()) return;
  const std::vector<Property> own = exports.object->properties;
  heap_.step(own.size() / 8);
  world_.members.copy_properties(module, exports.object, site);
  for (const Property& property : own) {
    if (!property.value.is_undefined() && !world_.members.peek(module, *property.key).is_undefined())
      heap_.store(exports.object, property.key, property.value);
  }
}

void Modules::import_all(const Value& module, Site site) {
  Scope* scope = world_.control.scope()->outermost();
  if (world_.control.family() == Family::kJavaScript) return export_all(module, scope, site);
  const auto add_outside = [&](const Value& api) {
    if (api.is_api() &&
        std::ranges::none_of(scope->star_imports, [&](const Value& known) { return known.size == api.size; }))
      scope->star_imports.push_back(api);
  };
  for (const Value& choice : module.alternatives()) {
    add_outside(choice);
    if (!choice.is_object() || choice.object == scope) continue;
    if (const Scope* other = choice.as<Scope>()) std::ranges::for_each(other->star_imports, add_outside);
    import_variables(choice, scope, site);
  }
}

}  // namespace pkgward
