#include <algorithm>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/world/world.h"

namespace pkgward {

Environment::Environment(World& world) : world_(world), heap_(world.heap), assigned_(heap_.dict()) {}

const NameSource& Environment::name_source(Channel channel, std::string_view name) {
  TextMap<NameSource>& known = name_sources_[static_cast<size_t>(channel)];
  if (const auto found = known.find(name); found != known.end()) return found->second;
  heap_.reserve(name.size() + 256);
  return known.emplace(name, world_.models.vocabulary().source(channel, name)).first->second;
}

// npm gives a script the `config` of its manifest as variables.
Value Environment::package_setting(std::string_view name, Site site) {
  constexpr std::string_view kPrefix = "npm_package_config_";
  const File* manifest = name.starts_with(kPrefix) ? world_.package.find("package.json") : nullptr;
  if (manifest == nullptr || world_.control.phase() != Phase::kInstall) return {};
  Value setting = world_.members.peek(world_.modules.import_file(*manifest, Language::kJavaScript, site), "config");
  name.remove_prefix(kPrefix.size());
  // The keys of nested records are joined by underscores, which a key may hold too.
  for (size_t end = name.find('_'); setting.is_object(); end = name.find('_', end + 1)) {
    const Value part = world_.members.peek(setting, name.substr(0, end));
    if (end == std::string_view::npos) return part;
    if (!part.is_object()) continue;
    setting = part;
    name.remove_prefix(std::exchange(end, 0) + 1);
  }
  return {};
}

Value Environment::read(const Value& name, Site site) {
  if (name.is_choice()) {
    Value any;
    for (const Value& choice : name.alternatives()) any = heap_.join(any, read(choice, site));
    return any;
  }
  if (name.is_bytes()) return read(Heap::literal(name.text(), name.taint), site);
  world_.control.note_unknown();
  if (!name.is_text() || name.text() == hole::kUnknown) {
    const bool is_each = heap_.taints.has(name.taint, label::kVariableNames);
    if (!is_each && heap_.taints.has(name.taint, label::kPicked)) return Value::unknown(name.taint);
    const Taint read = is_each ? world_.control.mark(label::kEnvironment, site)
                               : world_.control.mark(label::kHostVariable, site, hole::kUnknown);
    // A call that was left out may have given the name of a secret.
    const Taint lost = heap_.taints.relabel(heap_.taints.only(name.taint, label::kApproximated), label::kApproximated,
                                            world_.models.vocabulary().label(label::kLostData));
    return Value::unknown(heap_.taints.merge(heap_.taints.merge(name.taint, lost), read));
  }
  Value set;
  for (Scope* scope = world_.process.variables; scope != nullptr && set.is_undefined(); scope = scope->outer) {
    if (const Property* variable = scope->find(world_.machine.symbol(name.text()))) set = variable->value;
  }
  if (set.is_text() && !set.has(Value::kMaybeAbsent)) return set;
  if (const Value configured = set.is_undefined() ? package_setting(name.text(), site) : Value(); configured.is_text())
    return configured;
  if (set.is_undefined() && world_.control.phase() == Phase::kCall) {
    Property* variable = assigned_->find(world_.machine.symbol(name.text()));
    variable != nullptr ? heap_.note_read(assigned_, *variable) : heap_.note_read(*assigned_);
    if (variable != nullptr) set = variable->value;
  }

  const NameSource& source = name_source(Channel::kEnv, name.text());
  // Lists only say more about a variable. One that none of them names is still the host's.
  const Taint labels = source.labels.empty() && !source.last
                           ? world_.control.mark(label::kHostVariable, site, name.text())
                           : world_.control.mark(source.labels, site, name.text());
  Taint taint = heap_.taints.merge(labels, heap_.taints.only(name.taint, label::kConcealed));
  if (source.text.empty() && !heap_.taints.has(labels, label::kProbe))
    taint = heap_.taints.merge(taint, world_.control.condition(label::kVariableCondition, site, name.text()));
  world_.loose_ends.note_made(labels);
  world_.emit("env.read", site, {{"name", name}, {"content", Value::unknown(taint)}});
  Value value = source.text.empty() ? Value::unknown(taint) : Heap::literal(source.text, taint);
  if (value.is_text()) value.flags |= Value::kMaybeAbsent;
  return set.is_undefined() ? value : heap_.join(set, value);
}

Value Environment::names(Site site) {
  Value picked = Value::unknown(world_.control.mark(label::kPicked, site));
  picked.flags = Value::kPickedName;
  Value unasked = Value::unknown(world_.control.mark(label::kVariableNames, site));
  unasked.flags = Value::kUnaskedName;
  const Value list = heap_.list({picked, unasked});
  heap_.store_unknown(list.object, picked);
  return list;
}

bool Environment::lacks_prefix(const Value& name, std::span<const Value> prefixes) {
  const auto is_prefix = [](const Value& prefix) {
    constexpr size_t kShortest = 3;
    return prefix.is_known_string() && prefix.size >= kShortest;
  };
  const bool is_listed = name.has(Value::kUnaskedName) || name.has(Value::kPickedName);
  if (!is_listed || prefixes.empty() || !std::ranges::all_of(prefixes, is_prefix)) return false;
  for (const Mark& listing : heap_.taints.marks(heap_.taints.only(name.taint, "environment"))) {
    for (const Value& prefix : prefixes) world_.recorder.note_prefix(listing.site, prefix.text());
  }
  return name.has(Value::kUnaskedName);
}

void Environment::write(const Value& name, const Value& value, Site site) {
  world_.emit("env.write", site, {{"name", name}, {"content", value}});
  world_.mentions.note_handed(value, site);
  if (!name.is_known_string()) return;
  const Symbol key = world_.machine.symbol(name.text());
  written_.insert(*key);
  if (world_.process.variables != nullptr) heap_.store(world_.process.variables, key, value);
  if (world_.control.phase() >= Phase::kImport && world_.control.family() != Family::kShell)
    heap_.store(assigned_, key, value);
}

Value Environment::shell_variable(std::string_view name, Site site) {
  if (name == "PWD") return world_.process.folder;
  if (name.size() == 1 && std::isalpha(static_cast<unsigned char>(name[0])) == 0) return Value::unknown();
  return read(Heap::literal(name), site);
}

}  // namespace pkgward
