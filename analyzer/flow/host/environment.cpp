// Environment variables, and the labels that names bring with them.

#include "analyzer/flow/evaluator.h"
#include "analyzer/flow/labels.h"
#include "analyzer/model/hole.h"

namespace pkgward {

Host::Host(Evaluator& evaluator, const Package& package, const Resolver& resolver, const Limits& limits, bool lazy)
    : package(package),
      resolver(resolver),
      evaluator_(evaluator),
      heap_(evaluator.heap),
      limits_(limits),
      lazy_(lazy) {}

const NameSource& Host::name_source(Channel channel, std::string_view name) {
  constexpr size_t kLongestName = 2048;
  name = name.substr(0, kLongestName);
  TextMap<NameSource>& known = name_sources_[static_cast<size_t>(channel)];
  if (const auto found = known.find(name); found != known.end()) return found->second;
  heap_.reserve(name.size() + 256);
  return known.emplace(name, evaluator_.models.vocabulary().source(channel, name)).first->second;
}

Taint Host::name_labels(Channel channel, std::string_view name, Site site) {
  return evaluator_.mark(name_source(channel, name).labels, site, name);
}

Value Host::read_environment(const Value& name, Site site) {
  if (name.is_choice()) {
    Value any;
    for (const Value& choice : name.alternatives()) any = heap_.join(any, read_environment(choice, site));
    return any;
  }
  evaluator_.note_uncertainty();
  if (!name.is_text() || name.text() == hole::kUnknown) {
    const bool is_each = heap_.taints.has(name.taint, "environment.names");
    return Value::unknown(heap_.taints.merge(name.taint, is_each ? evaluator_.mark(label::kEnvironment, site) : 0));
  }
  Value set;
  for (Object* scope = process.variables; scope != nullptr && set.is_undefined(); scope = scope->parent) {
    if (const Property* variable = scope->find(evaluator_.symbol(name.text()))) set = variable->value;
  }
  if (set.is_text() && !set.has(Value::kMaybeAbsent)) return set;

  const Taint labels = name_labels(Channel::kEnv, name.text(), site);
  const Taint taint = heap_.taints.merge(labels, heap_.taints.only(name.taint, label::kConcealed));
  evaluator_.emit("env.read", site, {{"name", name}, {"content", Value::unknown(taint)}});
  const std::string& text = name_source(Channel::kEnv, name.text()).text;
  Value value = text.empty() ? Value::unknown(taint) : Heap::literal(text, taint);
  if (value.is_text()) value.flags |= Value::kMaybeAbsent;
  return set.is_undefined() ? value : heap_.join(set, value);
}

void Host::write_environment(const Value& name, const Value& value, Site site) {
  evaluator_.emit("env.write", site, {{"name", name}, {"content", value}});
  if (name.is_known_string() && process.variables != nullptr) {
    heap_.store(process.variables, evaluator_.symbol(name.text()), value);
  }
}

Value Host::shell_variable(std::string_view name, Site site) {
  if (name == "PWD") return process.folder;
  if (name.size() == 1 && std::isalpha(static_cast<unsigned char>(name[0])) == 0) return Value::unknown();
  return read_environment(Heap::literal(name), site);
}

void Host::bind_shell_arguments(Object* scope, std::span<const Value> arguments) {
  constexpr size_t kMostNumbered = 9;
  for (size_t i = 0; i < std::min(arguments.size(), kMostNumbered); ++i) {
    heap_.store(scope, evaluator_.symbol(std::to_string(i + 1)), arguments[i]);
  }
  const Value all = heap_.list({arguments.begin(), arguments.end()});
  for (const std::string_view name : {"@", "*"}) heap_.store(scope, evaluator_.symbol(name), all);
}

}  // namespace pkgward
