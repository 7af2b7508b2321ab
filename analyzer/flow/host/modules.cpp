// Loading the package's files, and what JavaScript's `require` and `import` give.

#include <algorithm>

#include "analyzer/flow/evaluator.h"
#include "analyzer/flow/labels.h"
#include "analyzer/frontend/frontend.h"
#include "analyzer/model/hole.h"
#include "analyzer/support/digest.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"
#include "analyzer/value/json.h"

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

bool is_downloaded_addon(Heap& heap, const Value& content) {
  const std::vector<Mark> downloads = heap.taints.marks(heap.taints.only(content.taint, label::kResponse));
  return std::ranges::any_of(downloads, [](const Mark& download) { return download.detail.ends_with(".node"); });
}

}  // namespace

uint32_t Host::source_of(const std::string& path) {
  std::vector<Source>& sources = evaluator_.recorder.facts.sources;
  const auto [entry, is_new] = sources_.try_emplace(path, sources.size());
  if (is_new) {
    const File* file = package.find(path);
    sources.push_back({path, file != nullptr ? std::string_view(file->content) : ""});
  }
  return entry->second;
}

const Module* Host::loaded(const File& file) const {
  const auto found = by_file_.find(&file);
  return found == by_file_.end() ? nullptr : found->second;
}

// The interpreter decides the language, whatever the file is called.
Module& Host::module_of(const File& file, Language fallback) {
  const Family family = family_of(fallback);
  Module*& known = by_file_[&file];
  if (known != nullptr && known->family == family) return *known;
  const Language named = language_of(file).value_or(fallback);
  const Language language = family_of(named) == family ? named : fallback;
  Module& module = modules_.emplace_back(Module{.file = &file, .source = source_of(file.path), .family = family});
  const bool lazy = lazy_ && evaluator_.phase() > Phase::kStartup;
  module.unit =
      frontend_unit(language, file.held() ? std::string_view(file.content) : "", lazy, file.path.ends_with(".tsx"));
  known = &module;
  const Site start{module.source, 0};
  if (!file.held()) evaluator_.emit("code.unread", start, {{"reason", Heap::literal("too-large")}});
  Source& source = evaluator_.recorder.facts.sources[module.source];
  source.language = language;
  if (const std::string_view encoding = module.unit->transcoded_from(); !encoding.empty()) {
    source.text = module.unit->text();
    module.concealment = name_labels(Channel::kEncoding, encoding, start);
  }
  return module;
}

std::unique_ptr<ir::Unit> Host::frontend_unit(Language language, std::string_view text, bool lazy, bool jsx) {
  return lower(language, text, heap_.symbols, {.lazy = lazy, .jsx = jsx, .max_depth = limits_.syntax_depth});
}

Object* Host::open_scope(Module& module, bool is_main) {
  Object* scope = heap_.make(Object::Type::kScope, module.family == Family::kShell ? process.variables : nullptr);
  scope->captured = true;
  scope->module = &module;
  const auto define = [&](Object* object, std::string_view name, const Value& value) {
    heap_.store(object, evaluator_.symbol(name), value);
  };
  const Value path = module.file != nullptr ? path_of(*module.file) : Heap::literal(hole::kUnknown);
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
    return scope;
  }
  const Value folder = heap_.text(folder_of(path.text()));
  const Value exports = Value::of(heap_.make(Object::Type::kRecord));
  module.holder = heap_.make(Object::Type::kRecord);
  module.holder->self = Value::api(evaluator_.apis.at(module.family, "module()"));
  define(module.holder, "exports", exports);
  Object* meta = heap_.make(Object::Type::kRecord);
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

Value Host::import_file(const File& file, Language fallback, Site site) {
  if (is_machine_code(file)) {
    evaluator_.emit("module.load", site, {{"path", path_of(file)}, {"binary", Heap::literal("machine-code")}});
    return Value::unknown();
  }
  if (family_of(fallback) == Family::kJavaScript && is_style_sheet(file)) return Value::unknown();
  if (file.path.ends_with(".pyc")) {
    evaluator_.emit("code.unread", site, {{"reason", Heap::literal("bytecode")}, {"detail", Heap::literal(file.path)}});
    return Value::unknown();
  }
  if (file.path.ends_with(".json") && family_of(fallback) == Family::kJavaScript) {
    const auto [entry, is_new] = data_files_.try_emplace(&file);
    if (is_new)
      entry->second = parse_json(heap_, without_bom(file.content), Family::kJavaScript).value_or(Value::unknown());
    return entry->second;
  }

  Module& module = module_of(file, fallback);
  if (module.scope == nullptr) {
    module.scope = open_scope(module, false);
    evaluator_.run_top_level(module, module.scope, {site, "loads " + file.path});
  }
  return module.holder != nullptr ? evaluator_.peek(Value::of(module.holder), "exports") : Value::of(module.scope);
}

std::vector<const File*> Host::resolve_files(std::string_view specifier) {
  if (specifier.starts_with("file://")) specifier.remove_prefix(7);
  if (specifier.starts_with(hole::kPackage))
    return resolver.node_module("", "." + std::string(specifier.substr(hole::kSize)));
  const File* importer = evaluator_.module() != nullptr ? evaluator_.module()->file : nullptr;
  if (importer != nullptr && evaluator_.module()->layer_depth == 0)
    return resolver.node_module(folder_of(importer->path), specifier);
  std::vector<const File*> files =
      resolver.node_module(importer != nullptr ? folder_of(importer->path) : "", specifier);
  if (files.empty() && specifier.starts_with('.') && process.folder.is_text() &&
      process.folder.text().starts_with(hole::kPackage)) {
    return resolve_files(std::string(process.folder.text()) + "/" + std::string(specifier));
  }
  return files;
}

std::vector<const File*> Host::files_behind(std::string_view specifier, Symbol name) {
  if (evaluator_.family() == Family::kJavaScript)
    return specifier.starts_with('.') ? resolve_files(specifier) : std::vector<const File*>();
  const std::vector<Resolver::PythonModule> chain = python_chain(specifier);
  if (chain.empty()) return {};
  const auto submodule = name != nullptr ? resolver.python_module(chain.back().stem, *name) : std::nullopt;
  const File* file = submodule ? submodule->file : chain.back().file;
  return file != nullptr ? std::vector{file} : std::vector<const File*>();
}

Value Host::resolve_module(const Value& specifier) {
  evaluator_.note_uncertainty();
  if (!specifier.is_text()) return Value::unknown(specifier.taint);
  const std::vector<const File*> files = resolve_files(specifier.text());
  if (!files.empty()) return path_of(*files[0]);
  if (is_path_specifier(specifier.text())) return Value::unknown(specifier.taint);
  return heap_.concat(heap_.text(std::string(hole::kProject) + "/node_modules/"), specifier);
}

Value Host::load_path(const Value& path, Site site) {
  const Language language = evaluator_.family() == Family::kPython ? Language::kPython : Language::kJavaScript;
  const Value paths = absolute(path);
  Value result = Value::unknown();
  for (const Value& choice : paths.alternatives()) {
    std::string found(choice.text());
    if (written(found) == nullptr) found += language == Language::kPython ? ".py" : ".js";
    const Value* content = written(found);
    const bool is_data = extension_of(found) == ".json";
    const bool is_source =
        extension_of(found) != ".node" && !is_data &&
        !(content != nullptr && hole::is_in(basename_of(found)) && is_downloaded_addon(heap_, *content));
    if (content != nullptr && is_source) result = evaluate(Value(*content), language, {.site = site, .path = choice});
    if (content != nullptr && !is_source && !is_data)
      evaluator_.emit("module.load", site, {{"path", choice}, {"content", *content}});
    if (const File* file = own_file(choice.text())) result = import_file(*file, language, site);
  }
  return result;
}

// A name with a known folder and an unknown end may be any module there.
Value Host::load_matching(std::string_view pattern, Site site) {
  const bool is_below_package = pattern.starts_with(hole::kPackage);
  if (!is_below_package && !pattern.starts_with('.')) {
    loads_unknown_files = loads_unknown_files || (pattern == hole::kUnknown && runs_by_itself(evaluator_.phase()));
    return Value::unknown();
  }
  const File* importer = evaluator_.module()->file;
  if (is_below_package) pattern.remove_prefix(hole::kSize);
  const std::string whole =
      join_path(is_below_package || importer == nullptr ? "" : folder_of(importer->path), "./" + std::string(pattern));
  const std::string_view start = std::string_view(whole).substr(0, hole::find(whole));
  for (auto file = std::ranges::lower_bound(package.files, start, {}, &File::path);
       file != package.files.end() && file->path.starts_with(start); ++file) {
    heap_.step();
    const bool is_direct = !contains(std::string_view(file->path).substr(start.size()), "/") ||
                           basename_of(file->path).starts_with("index.");
    if (is_direct && language_of(*file) == Language::kJavaScript) {
      evaluator_.fork(0, [&] { return import_file(*file, Language::kJavaScript, site); });
    }
  }
  return Value::unknown();
}

Value Host::require(const Value& specifier, Site site) {
  std::string_view name = specifier.text();
  if (name.starts_with("data:")) {
    const Value body = heap_.tainted(Heap::literal(name.substr(name.find(',') + 1)), specifier.taint);
    const bool is_encoded = contains(name.substr(0, name.find(',')), "base64") && !body.has(Value::kPartial);
    const Value code = is_encoded ? heap_.text(from_base64(body.text()), evaluator_.mark(label::kBase64, site)) : body;
    return evaluate(code, Language::kJavaScript, {.site = site});
  }
  if (name.starts_with("http:") || name.starts_with("https:")) {
    evaluator_.emit("network.send", site, {{"destination", specifier}, {"payload", Value::unknown(specifier.taint)}});
    const Value content = Value::unknown(evaluator_.mark(label::kResponse, site, name));
    evaluator_.emit("module.load", site, {{"path", specifier}, {"content", content}});
    return Value::unknown();
  }
  const bool is_path = is_path_specifier(name);
  if (is_path && !written_.empty()) {
    const File* importer = evaluator_.module()->file;
    const Value folder = heap_.text(importer != nullptr ? std::string(folder_of(path_of(*importer).text())) + "/" : "");
    const Value loaded = load_path(name.starts_with('.') ? heap_.concat(folder, specifier) : specifier, site);
    if (!loaded.is_unknown()) return loaded;
  }
  if (hole::is_in(name.substr(name.starts_with(hole::kPackage) ? hole::kSize : 0))) {
    evaluator_.emit("module.load", site, {{"path", specifier}});
    return heap_.tainted(load_matching(name, site), heap_.taints.only(specifier.taint, label::kConcealed));
  }
  Value exports;
  for (const File* file : resolve_files(name)) {
    const Value one = import_file(*file, Language::kJavaScript, site);
    exports = exports.is_undefined() ? one : heap_.join(exports, one);
  }
  if (is_path) return exports.is_undefined() ? Value::unknown() : exports;
  if (name.starts_with("node:")) name.remove_prefix(5);
  const uint32_t id = evaluator_.apis.at(Family::kJavaScript, name);
  if (!exports.is_undefined() && !evaluator_.apis[id].leads_to_effect) return exports;
  evaluator_.apis[id].imported = true;
  const ApiModel* model = evaluator_.apis[id].model;
  const Taint labels = model != nullptr && !model->read.empty() ? evaluator_.mark(model->read, site) : 0;
  return Value::api(id, nullptr, heap_.taints.merge(labels, heap_.taints.only(specifier.taint, label::kConcealed)));
}

Value Host::import_module(const Value& specifier, Site site, bool top_level) {
  constexpr uint64_t kStepsToResolve = 100;
  const Value names = evaluator_.text_of(specifier);
  Value module;
  for (const Value& choice : names.alternatives()) {
    const Value name = heap_.tainted(choice, names.taint);
    heap_.step(kStepsToResolve + name.size);
    Value one =
        evaluator_.family() == Family::kPython ? import_python(name.text(), site, top_level) : require(name, site);
    if (one.is_api()) one = heap_.tainted(one, heap_.taints.only(name.taint, label::kConcealed));
    module = module.is_undefined() ? one : heap_.join(module, one);
  }
  // A module from outside may be missing.
  if (!module.is_object()) evaluator_.note_uncertainty();
  return module;
}

Value Host::import_name(const Value& module, Symbol name, Site site) {
  const Value found = evaluator_.member(module, name, site);
  if (*name == "default" && evaluator_.family() == Family::kJavaScript && !module.is_api()) {
    return found.is_undefined() || found.is_unknown() ? module : found;
  }
  // In a cycle of imports the name is not there yet.
  return found.is_undefined() ? Value::unknown() : found;
}

void Host::import_all(const Value& module, Site site) {
  Object* scope = evaluator_.scope();
  while (scope->parent != nullptr) scope = scope->parent;
  if (evaluator_.family() == Family::kJavaScript) {
    const Value exports = evaluator_.peek(Value::of(scope), ir::kExportsName);
    if (exports.is_object()) evaluator_.copy_properties(module, exports.object, site);
    return;
  }
  const auto add_outside = [&](const Value& api) {
    if (api.is_api() && std::ranges::count(scope->items, api.size, &Value::size) == 0) scope->items.push_back(api);
  };
  for (const Value& choice : module.alternatives()) {
    add_outside(choice);
    if (!choice.is_object() || choice.object == scope) continue;
    std::ranges::for_each(choice.object->items, add_outside);
    heap_.step(choice.object->properties.size());
    for (const Property& property : choice.object->properties) {
      if (!property.key->starts_with("__")) heap_.store(scope, property.key, property.value);
    }
  }
}

void Host::report_gaps() {
  constexpr auto kReasons = std::to_array<std::string_view>({"syntax", "syntax-depth", "encoding"});
  for (Module& module : modules_) {
    const std::vector<ir::Gap>& gaps = module.unit->gaps();
    if (module.reported_gaps == gaps.size() || module.partial) continue;
    const auto fresh = std::span(gaps).subspan(std::exchange(module.reported_gaps, gaps.size()));
    // A token that the grammar does not know, with no way to a sink named around it, hides nothing.
    const auto may_hide = [&](const ir::Gap& gap) {
      constexpr uint32_t kAround = 64;
      return module.layer_depth != 0 || gap.kind != ir::Gap::Kind::kSyntaxError || gap.end - gap.begin > kAround ||
             any_in(evaluator_.relevance.survey_of(*module.file, module.family).sinks,
                    gap.begin - std::min(gap.begin, kAround), gap.end + kAround);
    };
    const auto hiding = std::ranges::find_if(fresh, may_hide);
    const bool is_inert = hiding == fresh.end();
    const ir::Gap gap = is_inert ? fresh[0] : *hiding;
    const Value reason = Heap::literal(kReasons[static_cast<size_t>(gap.kind)], module.concealment);
    const Value place = Heap::literal(module.layer_depth != 0 ? "text" : is_inert ? "inert" : "file");
    evaluator_.emit("code.unread", {module.source, gap.begin}, {{"reason", reason}, {"detail", place}});
  }
}

}  // namespace pkgward
