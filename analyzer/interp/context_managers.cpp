// Python's `with`.

#include <algorithm>

#include "analyzer/interp/machine.h"
#include "analyzer/support/text.h"

namespace pkgward {

// The managers are left after the body, however that ends, and may swallow an exception.
Value Walker::eval_with(const ir::Node& node) {
  const Restore outer(managers_, Managers());
  eval_block(node);
  if (managers_.swallows_since) {
    const std::vector<Heap::Change> overwritten = heap_.take_all_lost(*managers_.swallows_since);
    if (!control_.goes_on()) control_.set_aside();
    heap_.join_lost(overwritten);
  }
  for (const auto& [expression, yielded, labels] : std::vector(managers_.generators)) {
    // The generator has run to its end already, before the body filled what it gave.
    const Taint gained = heap_.taints.minus(machine_.relayable(yielded), labels);
    if (gained == 0) continue;
    const auto guess = control_.guessing();
    const Restore filled(put_in_yielded_, gained);
    const Control::Exit pending = control_.resume();
    control_.fork(0, [&, expression = expression] { return eval(*expression); });
    if (control_.goes_on()) control_.leave(pending);
  }
  if (managers_.exits.empty()) return {};
  const Control::Exit pending = control_.resume();
  for (const Value& exit : std::vector(managers_.exits.rbegin(), managers_.exits.rend()))
    machine_.calls.call_back(exit, {.site = site_of(node), .rest = Value::unknown()}, 0);
  if (control_.goes_on()) control_.leave(pending);
  return {};
}

// By its name, or because its own code has a way to: an `__exit__` that may return something, or a generator.
bool Walker::may_swallow(const Value& manager) {
  constexpr size_t kSearchedBytes = 1024;
  if (manager.is_api()) return machine_.fits("swallowing-manager", machine_.apis[manager.size].path);
  if (manager.is_list()) return true;
  return std::ranges::any_of(managers_.exits, [](const Value& exit) {
    const Function* method = (exit.as<Bound>() != nullptr ? exit.as<Bound>()->target : exit).as<Function>();
    if (method == nullptr) return false;
    const size_t size = method->code->end - method->code->begin;
    return size > kSearchedBytes || contains(method->module->unit->text().substr(method->code->begin, size), "return");
  });
}

Value Walker::eval_enter(const ir::Node& node) {
  const Value manager = eval(node[0]);
  Value entered = manager.is_list() ? heap_.any_item(*manager.object) : manager;
  for (const std::string_view name : {"__enter__", "__aenter__", "__exit__", "__aexit__"}) {
    if (!machine_.members.peek(manager, name).is_callable()) continue;
    const Call call{.site = site_of(node), .rest = Value::unknown()};
    if (name.ends_with("enter__")) {
      entered = machine_.calls.invoke(manager, name, call);
    } else {
      managers_.exits.push_back(machine_.members.member(manager, machine_.symbol(name), call.site));
    }
  }
  if (manager.is_list() && std::ranges::any_of(entered.alternatives(), &Value::is_object))
    managers_.generators.emplace_back(&node[0], entered, heap_.deep_taint(entered));
  if (!managers_.swallows_since && may_swallow(manager)) managers_.swallows_since = heap_.begin_keeping();
  return entered;
}

}  // namespace pkgward
