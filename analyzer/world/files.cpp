#include <re2/re2.h>

#include <algorithm>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"
#include "analyzer/world/builtins/builtins.h"
#include "analyzer/world/world.h"

namespace pkgward {
namespace {

constexpr size_t kLongestPath = 4096;
constexpr std::string_view kListed = "host.listed";
constexpr std::string_view kListedHere = "listed-here";

std::string resolved_path(std::string_view folder, std::string_view given, Ecosystem ecosystem) {
  std::string path = replace_all(given.substr(0, kLongestPath), "\\", "/");
  if (path.starts_with("file://")) path.erase(0, 7);
  static const RE2 spelled_home(R"((?i)^(?:(?:[a-z]:)?/(?:Users|home)/\xEF\xB7.|/root(/)))", RE2::Latin1);
  static const std::string home = std::string(hole::kHome) + "\\1";
  if (path.starts_with('/') || (path.size() > 1 && path[1] == ':')) RE2::Replace(&path, spelled_home, home);
  // %HOMEDRIVE%%HOMEPATH%
  if (path.starts_with(hole::kHome) && path.substr(hole::kSize).starts_with(hole::kHome)) path.erase(0, hole::kSize);
  if (path == "~" || path.starts_with("~/")) path.replace(0, 1, hole::kHome);
  const bool has_root = hole::find(path) == 0 && !path.starts_with(hole::kPlatform);
  if (!has_root && !path.starts_with('/') && !(path.size() > 1 && path[1] == ':')) {
    path = std::string(folder) + "/" + path;
  }
  if (path.starts_with('/'))
    return "/" + normalize_path(std::string_view(path).substr(std::min(path.find_first_not_of('/'), path.size())));
  const size_t root_size = std::min(path.find('/'), path.size());
  const std::string below =
      normalize_path(std::string_view(path).substr(std::min(path.find_first_not_of('/', root_size), path.size())));
  path.resize(root_size);
  if (path == hole::kPackage && below.starts_with("..") && ecosystem == Ecosystem::kNpm) {
    return resolved_path("", std::string(hole::kProject) + "/node_modules/self/" + below, ecosystem);
  }
  return below.empty() ? path : path + "/" + below;
}

bool names_descriptor(std::string_view path) {
  return (path.starts_with("/proc/") || path.starts_with("/dev/")) && folder_of(path).ends_with("/fd");
}

// The folders below /dev, such as shm, hold ordinary files.
bool is_device(std::string_view path) { return folder_of(path) == "/dev" || folder_of(path) == "/dev/fd"; }

bool is_fixed_download(World& world, const Value& content) {
  return std::ranges::any_of(world.heap.taints.marks(world.heap.taints.only(content.taint, label::kResponse)),
                             [&](const Mark& mark) { return world.machine.fits("fixed", mark.detail); });
}

}  // namespace

Files::Files(World& world) : world_(world), heap_(world.heap) {}

bool Files::is_name_in_working_folder(const Value& path) const {
  return path.is_text() && path.text() == hole::kUnknown && heap_.taints.has(path.taint, kListedHere);
}

// A library runs in its user's project. A computed path is relative only where its start was lost, and beside one, "."
// is only the fallback of a function that takes paths apart.
bool Files::presumes_project(const Value& alternative, const Value& path) const {
  if (!world_.process.folder.is_undefined()) return false;
  if (world_.control.family() == Family::kShell)
    return !alternative.is_text() || !alternative.text().starts_with(hole::kProject);
  const auto is_spelled = [](const Value& one) { return one.is_known_string() && one.size > 0; };
  return is_name_in_working_folder(path) || std::ranges::all_of(path.alternatives(), is_spelled) ||
         (is_spelled(alternative) && alternative.text().find_first_not_of("./") != std::string_view::npos);
}

Value Files::absolute(const Value& path) {
  const Value texts = world_.machine.text_of(path);
  const auto folder_for = [&](const Value& text) {
    // A model gives the interpreter only its name, which stands for its place too.
    if (heap_.taints.has(texts.taint, label::kInterpreter) && text.is_known_string() && !contains(text.text(), "/"))
      return hole::kUnknown;
    return world_.process.folder.is_text() ? world_.process.folder.text()
           : presumes_project(text, path)  ? hole::kProject
                                           : hole::kUnknown;
  };
  if (is_name_in_working_folder(path))
    return heap_.text(fmt::format("{}/{}", folder_for(path), hole::kUnknown), texts.taint);
  Value result;
  for (const Value& text : texts.alternatives()) {
    const std::string_view given = text.is_text() ? text.text() : hole::kUnknown;
    heap_.gather(result, heap_.text(resolved_path(folder_for(text), given, world_.package.ecosystem)));
  }
  return heap_.tainted(result, texts.taint);
}

// A path that is known to its end does not come from a listing, whatever else its code has looked at.
Value Files::changed_place(const Value& path) {
  const Value paths = absolute(path);
  // Any entry of the folder of users is spelled as the home folder.
  const auto is_open = [](const Value& one) {
    return contains(one.text(), hole::kUnknown) || one.text() == hole::kHome;
  };
  if (std::ranges::any_of(paths.alternatives(), is_open)) return paths;
  return paths.with_taint(heap_.taints.without(heap_.taints.without(paths.taint, kListed), label::kSearched));
}

const File* Files::own_file(std::string_view path) const {
  return path.starts_with(hole::kPackage) && path.size() > hole::kSize
             ? world_.package.find(path.substr(hole::kSize + 1))
             : nullptr;
}

Value Files::path_of(const File& file) { return heap_.text(std::string(hole::kPackage) + "/" + file.path); }

// What was unpacked into a folder may be any file below it.
const Value* Files::written(std::string_view path) const {
  if (!behind_descriptors_.is_undefined() && names_descriptor(path)) return &behind_descriptors_;
  // Two paths with an unknown start are taken for the same file in code that runs by itself, which is short.
  // Elsewhere one run must use both, with a name of which something is known.
  if (path.starts_with(hole::kUnknown) && !runs_by_itself(world_.control.phase()) &&
      (basename_of(path) == hole::kUnknown || !written_in_run_.contains(path)))
    return nullptr;
  for (const bool is_own = own_file(path) != nullptr; !path.empty(); path = folder_of(path)) {
    if (const auto found = written_.find(path); found != written_.end()) return &found->second;
    if (is_own || folder_of(path) == hole::kUnknown) break;
  }
  return nullptr;
}

bool Files::names_input(std::string_view path) {
  return path == "-" || path == "/dev/stdin" || path == "/dev/fd/0" || path == "/proc/self/fd/0";
}

bool Files::is_unwritten_setting(const Value& path) {
  Taints& taints = heap_.taints;
  const Taint variables = taints.only(taints.proven(path.taint), label::kHostVariable);
  const auto is_own = [&](const Mark& variable) { return world_.environment.was_written(variable.detail); };
  return path.text() == hole::kUnknown && variables != 0 && taints.data(path.taint) == variables &&
         taints.minus(variables, nameless_labels_) == variables &&
         std::ranges::none_of(taints.marks(variables), is_own);
}

// With no content, it is a read.
void Files::share(std::string_view path, const Value& content) {
  if (world_.control.phase() != Phase::kCall || contains(path, hole::kUnknown) || own_file(path) != nullptr) return;
  if (shared_ == nullptr) {
    shared_ = heap_.dict();
    shared_->born = 0;
  }
  const Symbol key = world_.machine.symbol(path);
  if (!content.is_undefined() || shared_->find(key) == nullptr)
    heap_.store(shared_, key, Value::unknown(content.taint));
  if (content.is_undefined()) heap_.note_read(shared_, *shared_->find(key));
}

// A search picks its files by comparing their names, and those names say what is read. Tools that go through a folder
// of their caller's name its .env files in order to leave them out, so there only keys and wallets count.
Taint Files::labels_of_search(Taint path, Site site) {
  Taints& taints = heap_.taints;
  Taint labels = 0;
  for (const std::string_view listing : {kListed, label::kSearched}) {
    std::string names;
    for (const Mark& mark : taints.marks(taints.only(taints.merge(path, world_.control.guards()), listing)))
      names += replace_all(mark.compared, "\\", "") + "\n";
    std::ranges::replace_if(
        names, [](char c) { return contains("|()^$*", std::string_view(&c, 1)); }, '\n');
    for (const std::string_view name : split(names, '\n')) {
      if (name.empty()) continue;
      const Taint named = world_.name_labels(Channel::kPath, fmt::format("{}/{}", hole::kUnknown, name), site);
      labels = taints.merge(labels, listing == kListed ? named : taints.only(named, "credential.private"));
    }
  }
  return labels;
}

// Of a file that neither the package nor its caller names.
Taint Files::labels_of_picking(std::string_view path, Taint naming, Site site) {
  Taints& taints = heap_.taints;
  if (taints.has(naming, label::kCaller)) return 0;
  if (path == hole::kUnknown && taints.has(naming, label::kPathField) &&
      is_fixed_download(world_, Value::unknown(taints.proven(naming))))
    return world_.control.mark("host.dictated", site);
  const bool is_swept = path.starts_with(hole::kProject) &&
                        path.substr(hole::kSize) == fmt::format("/{}", hole::kUnknown) && taints.has(naming, kListed);
  // A listing that is searched for documents gives only those. Each is still a file of the project.
  const auto picks_documents = [&](const Mark& mark) { return world_.machine.fits("document-endings", mark.compared); };
  if (is_swept && std::ranges::any_of(taints.marks(taints.only(world_.control.guards(), kListed)), picks_documents))
    return 0;
  return path == hole::kProject || is_swept ? world_.control.mark("host.project", site) : 0;
}

Value Files::read(const Value& path, Site site) {
  // Only a command takes a dash for its input. Elsewhere it names a file.
  if (path.is_text() && path.text() != "-" && names_input(path.text()) && !world_.process.input.is_undefined())
    return world_.process.input;
  const Value paths = absolute(path);
  Value content;
  for (const Value& choice : paths.alternatives()) {
    const File* file = own_file(choice.text());
    share(choice.text(), {});
    Value one = Value::unknown(file == nullptr ? world_.name_labels(Channel::kPath, choice.text(), site) : 0);
    // A wildcard may stand for nothing, though not the name that a caller gives a file before its ending.
    const bool has_callers_name =
        basename_of(choice.text()).starts_with(hole::kUnknown) && heap_.taints.has(paths.taint, label::kCaller);
    if (file == nullptr && one.taint == 0 && !has_callers_name &&
        contains(basename_of(choice.text()), hole::kUnknown)) {
      const std::string least =
          fmt::format("{}/{}", folder_of(choice.text()), replace_all(basename_of(choice.text()), hole::kUnknown, ""));
      const auto& labels = world_.environment.name_source(Channel::kPath, least).labels;
      one.taint = least.ends_with('/') ? 0 : world_.control.mark(labels, site, choice.text());
    }
    if (choice.text().ends_with(hole::kUnknown)) {
      one.taint = heap_.taints.merge(one.taint, heap_.taints.only(paths.taint, label::kConcealed));
    }
    if (hole::is_in(choice.text().substr(std::min(hole::kSize, choice.text().size()))) &&
        choice.text().starts_with(hole::kPackage))
      one.taint = heap_.taints.merge(one.taint, heap_.taints.only(paths.taint, label::kLostText));
    if (file == nullptr && choice.text().ends_with(hole::kUnknown))
      one.taint = heap_.taints.merge(one.taint, labels_of_search(paths.taint, site));
    if (choice.text().starts_with(hole::kPackage)) world_.mentions.note_handed(choice, site);
    if (file != nullptr && file->held()) one = Heap::literal_bytes(file->content);
    if (file != nullptr)
      one.taint = world_.control.mark(language_of(*file) ? label::kSourceFile : label::kDataFile, site, file->path);
    // Every file outside the package is the host's, unless a caller named it or the code made it.
    const bool is_named = !choice.text().starts_with(hole::kUnknown) || !heap_.taints.has(paths.taint, label::kCaller);
    if (file == nullptr && one.taint == 0 && is_named && !choice.text().starts_with(hole::kPackage) &&
        written(choice.text()) == nullptr)
      one.taint = heap_.taints.merge(one.taint, world_.control.mark(label::kHostFile, site, choice.text()));
    if (written(choice.text()) == nullptr)
      one.taint = heap_.taints.merge(one.taint, labels_of_picking(choice.text(), paths.taint, site));
    // A folder that is packed holds what was gathered in it.
    if (choice.text().starts_with(hole::kTemporary) || choice.text().starts_with("/tmp/")) {
      heap_.step(written_.size());
      for (const auto& [inner, held] : written_) {
        if (folder_of(inner) == choice.text()) one.taint = heap_.taints.merge(one.taint, held.taint);
      }
    }
    if (const Value* changed = written(choice.text()))
      one = file != nullptr ? heap_.join(one, *changed) : heap_.tainted(*changed, one.taint);
    heap_.gather(content, one);
  }
  world_.emit("file.read", site, {{"path", paths}, {"content", Value::unknown(content.taint)}});
  return content;
}

void Files::link(const Value& name, const Value& source) {
  const Value path = absolute(name);
  if (path.is_text() && !contains(path.text(), hole::kUnknown)) links_[std::string(path.text())] = absolute(source);
}

void Files::guess_written(const Value& path, Site site) {
  if (!path.is_text() || path.size > kLongestPath || !contains(path.text(), "/") ||
      !world_.machine.fits("login-file", path.text()))
    return;
  const auto guess = world_.control.guessing();
  world_.emit("file.write", site,
              {{"path", absolute(path)}, {"content", Value::unknown(world_.control.mark(label::kPresumed, site))}});
}

Value Files::written_with_name(std::string_view name) {
  heap_.step(written_.size());
  const auto found =
      std::ranges::find_if(written_, [&](const auto& entry) { return basename_of(entry.first) == name; });
  return found != written_.end() ? heap_.text(found->first) : Value();
}

// PATH is not known, so any folder may be on it.
Value Files::download_named(std::string_view program) {
  for (const std::string& name : {std::string(program), fmt::format("{}.exe", program)}) {
    const Value path = written_with_name(name);
    if (path.is_text() && heap_.taints.has(written_.find(path.text())->second.taint, label::kResponse))
      return written_.find(path.text())->second;
  }
  return {};
}

Value Files::saved_downloads(std::string_view pattern) {
  const size_t open = std::min(pattern.find(hole::kUnknown), pattern.find_first_of("*?["));
  if (open == std::string_view::npos) return {};
  heap_.step(written_.size());
  Taint taint = 0;
  for (const auto& [path, content] : written_) {
    if (path.starts_with(pattern.substr(0, open)))
      taint = heap_.taints.merge(taint, heap_.taints.only(content.taint, label::kResponse));
  }
  return taint != 0 ? Value::unknown(heap_.taints.possible(taint)) : Value();
}

Value Files::without_empty(const Value& path) {
  const auto is_empty = [](const Value& one) { return one.is_text() && one.size == 0; };
  if (std::ranges::none_of(path.alternatives(), is_empty)) return path;
  Value kept;
  for (const Value& choice : path.alternatives()) {
    if (!is_empty(choice)) kept = heap_.join(kept, choice);
  }
  return kept.is_undefined() ? kept : heap_.tainted(kept, path.taint);
}

void Files::write(const Value& given, const Value& content, Site site) {
  const Value path = without_empty(given);
  if (path.is_undefined() && !given.is_undefined()) return;
  // Windows discards what is written there.
  if (path.is_known_string() && lowercase(path.text().substr(0, 4)) == "nul") return;
  Value paths = changed_place(path);
  if (const auto link = paths.is_text() ? links_.find(paths.text()) : links_.end(); link != links_.end())
    paths = heap_.join(paths, link->second);
  world_.emit("file.write", site, {{"path", paths}, {"content", content}});
  if (content.is_undefined()) return;
  // There it matters who chose the text.
  if (heap_.taints.has(content.taint, label::kApproximated) && paths.is_text() &&
      world_.machine.fits("startup-file", paths.text()))
    world_.recorder.demand(content.taint);
  Value text = content.is_string() ? content : world_.machine.text_of(content);
  // A download that the install saved, and perhaps checked, is still known as such when a later phase runs it.
  if (world_.control.phase() == Phase::kInstall && heap_.taints.has(text.taint, label::kResponse)) {
    text = heap_.tainted(text, heap_.taints.merge(heap_.taints.only(world_.control.guards(), label::kDigest),
                                                  world_.control.mark("packaged.installed", site)));
  }
  const bool is_presumed =
      std::ranges::any_of(path.alternatives(), [&](const Value& one) { return presumes_project(one, path); });
  for (const Value& choice : paths.alternatives()) {
    if (is_device(choice.text())) continue;
    // A module that replaces itself runs that text the next time that it is loaded.
    if (const Module* writer = world_.control.module();
        writer != nullptr && writer->file != nullptr && runs_by_itself(world_.control.phase()) &&
        own_file(choice.text()) == writer->file && is_fixed_download(world_, text)) {
      const auto guess = world_.control.guessing();
      world_.emit("module.load", site, {{"path", choice}, {"content", text}});
    }
    // Another path of which nothing is known only may be the same.
    const bool is_nameless = choice.text() == hole::kUnknown;
    if (is_nameless) heap_.gather(behind_descriptors_, text);
    const Value kept = is_nameless ? text.with_taint(heap_.taints.possible(text.taint)) : text;
    const auto [entry, is_new] = written_.try_emplace(std::string(choice.text()), kept);
    share(choice.text(), text);
    if (is_nameless) nameless_labels_ = heap_.taints.merge(nameless_labels_, paths.taint);
    // A function that saves a download and uses it is not given what another one saved there.
    const bool is_first = !runs_by_itself(world_.control.phase()) && written_in_run_.emplace(choice.text()).second;
    if (!is_new) entry->second = is_first && is_fixed_download(world_, text) ? kept : heap_.join(entry->second, kept);
    // Another function may well be called in another folder.
    const bool is_relative = choice.text() == hole::kProject ? !runs_by_itself(world_.control.phase())
                                                             : choice.text().starts_with(hole::kProject) && is_presumed;
    // Nor is one script that no entry point leads to known to run after another.
    const bool is_apart =
        is_relative || choice.text().starts_with(hole::kUnknown) || world_.control.phase() == Phase::kUnreached;
    if (is_new && is_apart) nameless_.emplace_back(choice.text());
  }
}

void Files::forget_nameless() {
  written_in_run_.clear();
  behind_descriptors_ = {};
  for (const std::string& path : std::exchange(nameless_, {})) written_.erase(path);
}

Value Files::test(const Value& path, Site site) {
  world_.control.note_unknown();
  const Value paths = absolute(path);
  Taint taint = 0;
  for (const Value& choice : paths.alternatives()) {
    const Taint labels = world_.name_labels(Channel::kExists, choice.text(), site);
    taint = heap_.taints.merge(taint, heap_.taints.compared(labels, choice.text()));
    if (labels == 0 && !choice.text().starts_with(hole::kPackage))
      taint = heap_.taints.merge(taint, world_.control.condition(label::kFileCondition, site, choice.text()));
  }
  return Value::unknown(taint);
}

Taint Files::listing_of(const Value& folder, bool is_pattern) {
  const Pattern& users_folder = *world_.models.vocabulary().pattern("users-folder");
  const bool is_users =
      std::ranges::any_of(folder.alternatives(), [&](const Value& one) { return users_folder.matches(one.text()); });
  return world_.control.mark(!is_users ? label::kSearched : is_pattern ? "host.listed.matches" : kListed, {});
}

Value Files::list(const Value& path, Site site, bool whole_paths) {
  const Value folder = absolute(path);
  const Value names = heap_.list({});
  if (folder.is_text() && folder.text().starts_with(hole::kPackage)) {
    const std::string_view inside = folder.text().substr(std::min<size_t>(hole::kSize + 1, folder.size));
    heap_.step(world_.package.files.size() / 8);
    for (const File& file : world_.package.files) {
      if (folder_of(file.path) != inside) continue;
      const Value name = whole_paths ? path_of(file) : Heap::literal(basename_of(file.path));
      if (names.object->items.size() < heap_.precision.listed_files) {
        heap_.push(names.object, name);
      } else {
        heap_.store_unknown(names.object, name);
      }
    }
    // The package's own folder holds no other file unless its code has written one.
    if (written_.empty() && !names.object->items.empty()) return names;
  }
  const bool is_private = folder.is_text() && (folder.text().starts_with(hole::kHome) || folder.text() == "/");
  const Taint found = heap_.taints.merge(test(folder, site).taint,
                                         is_private ? world_.control.mark("host.file.names", site, folder.text()) : 0);
  const bool is_here = path.is_text() && (path.text() == "." || path.text() == "./" || path.text() == hole::kProject);
  const Taint here = is_here ? world_.control.mark(kListedHere, {}) : 0;
  const Value name =
      Heap::literal(hole::kUnknown, heap_.taints.merge(listing_of(folder), heap_.taints.merge(found, here)));
  names.object->taint = heap_.taints.only(name.taint, label::kProbe);
  heap_.store_unknown(names.object,
                      whole_paths ? append_text(heap_, append_text(heap_, folder, Heap::literal("/")), name) : name);
  return names;
}

}  // namespace pkgward
