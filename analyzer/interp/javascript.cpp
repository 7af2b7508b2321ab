#include "analyzer/interp/machine.h"
#include "analyzer/model/labels.h"
#include "analyzer/value/operators.h"

namespace pkgward {
namespace {

class JavaScriptSemantics final : public Semantics {
 public:
  explicit JavaScriptSemantics(Machine& machine)
      : Semantics(machine, {.keys_are_members = true, .constructor = "constructor"}),
        heap_(machine.heap),
        length_(machine.symbol("length")),
        prototype_(machine.symbol("prototype")),
        constructor_(machine.symbol("constructor")) {}

  Value fall_through(const Value& /*last*/) override { return {}; }

  std::optional<Value> intrinsic_member(const Value& object, Symbol name, Site site) override {
    if (object.is_api()) return api_member(object, name, site);
    // A class keeps its constructor under this name too.
    if (const Record* record = name == constructor_ ? object.as<Record>() : nullptr;
        record != nullptr && record->prototype != nullptr && record->prototype->as<Class>() != nullptr &&
        object.object->find(name) == nullptr)
      return Value::of(record->prototype);
    if (name != length_)
      return !is_proxy(object) ? std::nullopt : trap(object, "get", {Heap::literal(*name), object}, site);
    if (object.is_known_string()) return Value::of(static_cast<double>(length_of(heap_, object, Family::kJavaScript)));
    if (object.is_list() && !object.object->open) return Value::of(static_cast<double>(object.object->items.size()));
    if (object.is_object() && !object.is_list()) return std::nullopt;
    return Value::unknown(
        heap_.taints.controls(heap_.taints.merge(object.taint, object.is_list() ? object.object->taint : 0)));
  }

  std::optional<Value> supplied_member(const Value& object, Symbol name, Site site) override {
    if (name == prototype_ && object.is_callable()) return Value::of(machine_.members.prototype_of(object.object));
    if (object.object->is_imported && *name == "default") return heap_.join(object, {});
    const Record* record = object.as<Record>();
    if (*name == "__proto__" && object.as<Function>() != nullptr) return object.as<Function>()->base;
    if (*name == "__proto__" && record != nullptr && record->prototype != nullptr) return Value::of(record->prototype);
    if (name != constructor_ || record == nullptr) return std::nullopt;
    const Value& base = record->outside_base;
    if (base.is_api() && machine_.apis[machine_.apis.member(base.size, name)].known)
      return machine_.members.member(base, name, site);
    if (record->prototype == nullptr) return std::nullopt;
    const Record* prototype = record->prototype->as<Record>();
    if (prototype == nullptr) return Value::of(record->prototype);
    return prototype->constructor != nullptr ? std::optional(Value::of(prototype->constructor)) : std::nullopt;
  }

  std::optional<Value> absent_member(const Value& object, Symbol name) override {
    if (object.object->open || is_member_of_every_object(*name)) return std::nullopt;
    if (const Record* record = object.as<Record>())
      return record->outside_base.is_undefined() ? std::optional(Value()) : std::nullopt;
    const Class* type = object.as<Class>();
    if (!object.is_callable() || (type != nullptr && !type->bases.empty())) return std::nullopt;
    return *name == "name" || name == length_ ? Value::unknown() : Value();
  }

  std::optional<uint32_t> borrowed_method(const Value& receiver, Symbol name) override {
    if (!receiver.is_api() || machine_.apis[receiver.size].model == nullptr) return std::nullopt;
    if (*name != "call" && *name != "apply" && *name != "bind") return std::nullopt;
    return machine_.apis.member(machine_.apis.at(Family::kJavaScript, "function()"), name);
  }

  bool intercept_store(const Value& object, Symbol name, const Value& value, Site site) override {
    if (object.as<Record>() == nullptr && object.as<Class>() == nullptr) return false;
    if (const Record* proxy = object.as<Record>(); !trap(object, "set", {Heap::literal(*name), value, object}, site) &&
                                                   proxy != nullptr && proxy->traps != nullptr)
      machine_.members.store_member(proxy->target, name, value, site);
    const Property* property = machine_.members.inherited(object.object, name);
    const Accessor* accessor = property != nullptr ? property->value.as<Accessor>() : nullptr;
    if (accessor == nullptr || accessor->setter.is_undefined()) return false;
    machine_.calls.call(accessor->setter, {.site = site, .args = {value}, .self = object});
    return true;
  }

  std::optional<Value> intercept_index(const Value& object, const Value& key, Site site) override {
    return key.is_constant() ? std::nullopt : trap(object, "get", {key, object}, site);
  }

  std::optional<Value> intercept_call(const Value& callee, const Call& call) override {
    const Record* proxy = callee.as<Record>();
    if (proxy == nullptr || proxy->traps == nullptr) return std::nullopt;
    const Value arguments = heap_.list(call.args, !call.rest.is_undefined());
    const auto trapped = call.constructs ? trap(callee, "construct", {arguments}, call.site)
                                         : trap(callee, "apply", {call.self, arguments}, call.site);
    return trapped ? *trapped : machine_.calls.call(proxy->target, call);
  }

  std::optional<Value> apply_operator(ir::Operator oper, const Value& left, const Value& right, Site site) override {
    using enum ir::Operator;
    if (oper == kIn) return trap(right, "has", {left}, site);
    if (const Value hook = oper == kInstanceOf ? machine_.members.peek(right, "@@hasInstance") : Value();
        hook.is_callable())
      return machine_.calls.call(hook, {.site = site, .args = {left}, .self = right});
    if (oper == kEqual || oper == kNotEqual || oper == kInstanceOf || oper == kNot || oper >= kTypeOf)
      return std::nullopt;
    if ((oper == kLooseEqual || oper == kLooseNotEqual) && (left.is_nullish() || right.is_nullish()))
      return std::nullopt;
    const auto first = primitive(left, "valueOf", site);
    const auto second = primitive(right, "valueOf", site);
    if (!first && !second) return std::nullopt;
    if (oper > kMatches) return apply_unary(heap_, oper, *first, Family::kJavaScript);
    return apply_binary(heap_, oper, first.value_or(left), second.value_or(right), Family::kJavaScript);
  }

  std::optional<Value> convert_to_text(const Value& value, Site site) override {
    return primitive(value, "toString", site);
  }

  std::optional<Value> iterate(const Value& value, Site site) override {
    auto iterator = call_hook(value, "@@iterator", {}, site);
    if (!iterator) iterator = call_hook(value, "@@asyncIterator", {}, site);
    return iterator ? std::optional(drain(*iterator, "next", "value", site)) : std::nullopt;
  }

  std::optional<Value> await(const Value& value, Site site) override {
    // A generator that is waited for stands in for an async function.
    if (value.is_list() || value.is_choice()) return machine_.early.returned_by(value);
    if (value.as<Record>() == nullptr) return std::nullopt;
    if (!machine_.members.peek(value, "then").is_callable()) return std::nullopt;
    Settler* resolve = machine_.early.make_settler();
    call_hook(value, "then", {Value::of(resolve), Value::of(machine_.early.make_settler(true))}, site);
    return heap_.join(machine_.early.result_of(*resolve),
                      Value::unknown(heap_.taints.possible(heap_.deep_taint(value))));
  }

  void open_class(Class& type, Symbol name) override {
    if (name == nullptr) return;
    heap_.store(machine_.control.scope(), name, Value::of(&type));
    machine_.control.frame().self = Value::of(&type);
  }

  Object* entries_for(const Value& base) override {
    const std::string_view path = base.is_api() ? std::string_view(machine_.apis[base.size].path) : "";
    if (path != "Map" && path != "Set" && path != "Array") return nullptr;
    Object* entries = path == "Map" ? heap_.dict() : heap_.list({}).object;
    entries->open = true;
    return entries;
  }

  bool is_hook(std::string_view name) const override {
    return name.starts_with("@@") || name == "then" || name == "toString" || name == "valueOf" || name == "toJSON";
  }

 private:
  std::optional<Value> api_member(const Value& object, Symbol name, Site site) {
    const ApiNode& node = machine_.apis[object.size];
    if (is_keyed(node)) return machine_.members.index(object, Heap::literal(*name), site);
    if (object.instance() != nullptr && object.instance()->key != nullptr)
      return Value::unknown(heap_.deep_taint(object));
    if (*name == "default") return object;
    if (const auto method = borrowed_method(object, name)) return Value::api(*method);
    if (name != constructor_) return std::nullopt;
    return heap_.tainted(
        machine_.api_at(object.object == nullptr && node.model != nullptr ? "Function" : "object-type()"),
        heap_.taints.only(object.taint, label::kConstructorWalk));
  }

  // A proxy's trap takes the target first.
  static bool is_proxy(const Value& value) {
    return value.as<Record>() != nullptr && value.as<Record>()->traps != nullptr;
  }

  std::optional<Value> trap(const Value& object, std::string_view name, std::initializer_list<Value> given, Site site) {
    const Record* proxy = object.as<Record>();
    const Value handler = is_proxy(object) ? machine_.members.peek(Value::of(proxy->traps), name) : Value();
    if (!handler.is_callable()) return std::nullopt;
    std::vector<Value> arguments = {proxy->target};
    arguments.insert(arguments.end(), given);
    return machine_.calls.call(handler, {.site = site, .args = std::move(arguments), .self = Value::of(proxy->traps)});
  }

  std::optional<Value> primitive(const Value& value, std::string_view preferred, Site site) {
    auto result = call_hook(value, "@@toPrimitive", {Value::unknown()}, site);
    if (!result) result = call_hook(value, preferred, {}, site);
    if (!result) result = call_hook(value, preferred == "valueOf" ? "toString" : "valueOf", {}, site);
    return result;
  }

  Heap& heap_;
  Symbol length_;
  Symbol prototype_;
  Symbol constructor_;
};

}  // namespace

std::unique_ptr<Semantics> javascript_semantics(Machine& machine) {
  return std::make_unique<JavaScriptSemantics>(machine);
}

}  // namespace pkgward
