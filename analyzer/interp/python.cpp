#include <fmt/core.h>

#include <algorithm>

#include "analyzer/interp/machine.h"
#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/path.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// By ir::Operator, from kAdd on.
constexpr auto kOperatorMethods = std::to_array<std::string_view>(
    {"add",    "sub",      "mul", "truediv", "floordiv", "mod", "pow", "and",   "or", "xor",
     "lshift", "rshift",   "",    "eq",      "ne",       "",    "",    "lt",    "le", "gt",
     "ge",     "contains", "",    "",        "",         "neg", "pos", "invert"});

Value class_of(const Value& object) {
  const Record* instance = object.as<Record>();
  if (instance != nullptr && instance->prototype != nullptr) return Value::of(instance->prototype);
  return object.as<Class>() != nullptr ? object : Value::unknown();
}

class PythonSemantics final : public Semantics {
 public:
  explicit PythonSemantics(Machine& machine)
      : Semantics(machine, {.literal_is_dict = true,
                            .receiver_is_argument = true,
                            .unset_is_unbound = true,
                            .counts_from_end = true,
                            .constructor = "__init__"}),
        heap_(machine.heap) {}

  Value fall_through(const Value& /*last*/) override { return Value::null(); }

  Value global(const ir::Node& name, Site site) override {
    if (const auto starred = star_imported(*machine_.control.scope()->outermost(), name.name, site)) return *starred;
    const Value global = Semantics::global(name, site);
    const std::string_view spelled = machine_.control.module()->unit->text().substr(name.offset, name.name->size());
    const bool is_respelled = global.is_api() && !is_ascii(spelled) && is_ascii(*name.name);
    return is_respelled ? heap_.tainted(global, machine_.control.mark(label::kLookalike, site)) : global;
  }

  Value bind(const Value& found, const Value& object, bool is_own, Site site) override {
    const Record* instance = object.as<Record>();
    if (is_own && object.as<Class>() == nullptr) return heap_.tainted(found, found.is_callable() ? 0 : object.taint);
    if (found.as<Accessor>() != nullptr && instance == nullptr) return found;
    if (const auto described = call_hook(found, "__get__", {object, class_of(object)}, site)) return *described;
    if (const Bound* partial = found.as<Bound>(); partial != nullptr && partial->is_method && instance != nullptr) {
      auto* method = heap_.make<Bound>();
      method->target = partial->target;
      method->arguments = {object};
      method->arguments.insert(method->arguments.end(), partial->arguments.begin(), partial->arguments.end());
      method->keywords = partial->keywords;
      return Value::of(method);
    }
    const Function* function = found.as<Function>();
    if (function == nullptr) return Semantics::bind(found, object, is_own, site);
    const bool takes_class = function->binding == Function::Binding::kClass;
    if (function->owner == nullptr || function->binding == Function::Binding::kStatic ||
        (instance == nullptr && !takes_class))
      return found;
    auto* method = heap_.make<Bound>();
    method->target = found;
    const bool has_class = takes_class && instance != nullptr && instance->prototype != nullptr;
    method->arguments = {has_class ? Value::of(instance->prototype) : object};
    return Value::of(method);
  }

  std::optional<Value> intrinsic_member(const Value& object, Symbol name, Site /*site*/) override {
    if (!name->starts_with("__")) return std::nullopt;
    if (*name == "__builtins__") return machine_.api_at("");
    if ((*name == "__file__" || *name == "__path__") && object.is_api() && object.object == nullptr) {
      const std::string file = hole::installed_python_module(machine_.apis[object.size].path);
      return *name == "__file__" ? heap_.text(file) : heap_.list({heap_.text(folder_of(file))});
    }
    if (*name == "__self__" && object.is_api() && object.object == nullptr) return machine_.api_at("");
    if (const Function* function = object.as<Function>(); function != nullptr && *name == "__globals__")
      return Value::of(function->scope->outermost());
    return std::nullopt;
  }

  std::optional<Value> supplied_member(const Value& object, Symbol name, Site site) override {
    const Record* instance = object.as<Record>();
    if (*name == "__dict__" && object.object->type != Object::Type::kDict) return object;
    if (const Value shared = instance != nullptr ? machine_.members.peek(instance->target, *name) : Value();
        !shared.is_undefined())
      return shared;
    if (*name == "__class__" && instance != nullptr && instance->prototype != nullptr)
      return Value::of(instance->prototype);
    if (const Class* type = object.as<Class>(); type != nullptr && *name == "__subclasses__") {
      auto* listing = heap_.make<Bound>();
      listing->target = machine_.api_at("list");
      listing->arguments = {heap_.list(type->subclasses, true)};
      return Value::of(listing);
    }
    if (const Accessor* property = object.as<Accessor>();
        property != nullptr && (*name == "setter" || *name == "deleter"))
      return attach(machine_.api_at("property." + *name), object);
    if (Scope* module = object.as<Scope>()) {
      const Value submodule = machine_.outside().submodule(*module, name, site);
      if (!submodule.is_undefined()) return submodule;
      if (const auto starred = star_imported(*module, name, site)) return starred;
      const Value hook = machine_.members.peek(object, "__getattr__");
      if (!hook.is_callable() || name->starts_with("__")) return std::nullopt;
      return maybe(hook, {Heap::literal(*name)}, site);
    }
    if (instance == nullptr || name->starts_with("__")) return std::nullopt;
    const Value hook = machine_.members.peek(object, "__getattr__");
    return hook.is_callable() ? std::optional(maybe(hook, {object, Heap::literal(*name)}, site)) : std::nullopt;
  }

  // What `globals()` gives is the module's scope itself, and an object is its own `__dict__`.
  std::optional<uint32_t> borrowed_method(const Value& receiver, Symbol name) override {
    const Record* record = receiver.as<Record>();
    const bool is_namespace = receiver.as<Scope>() != nullptr ||
                              (record != nullptr && (record->prototype == nullptr ||
                                                     (*name == "update" && record->outside_base.is_undefined())));
    if (record != nullptr && machine_.members.peek(receiver, "__getattr__").is_callable()) return std::nullopt;
    if (!is_namespace || (*name != "get" && *name != "update")) return std::nullopt;
    return machine_.members.builtin_method(Value::of(&any_dict_), name);
  }

  Value attach(const Value& method, const Value& object) override {
    auto* attached = heap_.make<Bound>();
    attached->target = method;
    attached->receiver = object;
    return Value::of(attached);
  }

  bool intercept_store(const Value& object, Symbol name, const Value& value, Site site) override {
    Record* instance = object.as<Record>();
    if (instance == nullptr) return false;
    if (*name == "__dict__" && value.is_object() && value.object != instance) {
      instance->target = value;
      heap_.step(value.object->properties.size());
      for (const Property& field : std::vector(value.object->properties)) heap_.store(instance, field.key, field.value);
      if (value.object->open) heap_.store_unknown(instance, value.object->unlisted);
      return true;
    }
    if (instance->target.is_object()) heap_.store(instance->target.object, name, value);
    if (*name == "__class__")
      machine_.members.set_prototype(object, value.as<Class>() != nullptr ? value : Value(), site);
    const Property* declared = machine_.members.inherited(instance->prototype, name);
    const Value described = declared != nullptr ? declared->value : Value();
    if (const Accessor* property = described.as<Accessor>(); property != nullptr && property->setter.is_callable()) {
      machine_.calls.call(property->setter, {.site = site, .args = {object, value}, .self = object});
      return true;
    }
    if (call_hook(described, "__set__", {object, value}, site)) return false;
    // The hook stores by means that would call it again.
    if (const Frame& frame = machine_.control.frame();
        frame.callee == nullptr || frame.callee->code->name == nullptr || *frame.callee->code->name != "__setattr__")
      call_hook(object, "__setattr__", {Heap::literal(*name), value}, site);
    return false;
  }

  std::optional<Value> intercept_index(const Value& object, const Value& key, Site site) override {
    if (object.as<Class>() == nullptr) {
      const Symbol name = object.as<Record>() != nullptr ? key_of(heap_, key, Family::kPython) : nullptr;
      if (name != nullptr && object.object->find(name) != nullptr) return std::nullopt;
      const auto item = call_hook(object, "__getitem__", {key}, site);
      return item ? item : call_hook(object, "__missing__", {key}, site);
    }
    // A generic class is still that class.
    if (const Value hook = machine_.members.peek(object, "__class_getitem__"); hook.is_callable())
      maybe(hook, {object, key}, site);
    const Symbol name = key_of(heap_, key, Family::kPython);
    return name != nullptr && object.object->find(name) != nullptr ? std::nullopt : std::optional(object);
  }

  bool intercept_index_store(const Value& object, const Value& key, const Value& value, Site site) override {
    const Frame& frame = machine_.control.frame();
    if (frame.callee == nullptr || frame.self.as<Record>() != object.as<Record>())
      call_hook(object, "__setitem__", {key, value}, site);
    return false;
  }

  std::optional<Value> intercept_call(const Value& callee, const Call& call) override {
    if (!callee.is_object() || !machine_.members.peek(callee, "__call__").is_callable()) return std::nullopt;
    return machine_.calls.invoke(callee, "__call__", call);
  }

  std::optional<Value> apply_operator(ir::Operator oper, const Value& left, const Value& right, Site site) override {
    const size_t position = static_cast<size_t>(oper) - static_cast<size_t>(ir::Operator::kAdd);
    if (position >= kOperatorMethods.size() || kOperatorMethods[position].empty()) return std::nullopt;
    const std::string_view name = kOperatorMethods[position];
    if (oper == ir::Operator::kModulo && left.is_text())
      return apply_binary(heap_, oper, left, machine_.text_of(right), Family::kPython);
    if (oper == ir::Operator::kIn) return call_hook(right, "__contains__", {left}, site);
    if (oper > ir::Operator::kMatches) return call_hook(left, fmt::format("__{}__", name), {}, site);
    // `is` lowers to the same operator as `==`.
    if (oper >= ir::Operator::kEqual && (left.is_nullish() || right.is_nullish())) return std::nullopt;
    auto result = call_hook(left, fmt::format("__{}__", name), {right}, site);
    if (!result) result = call_hook(left, fmt::format("__i{}__", name), {right}, site);
    if (!result) result = call_hook(right, fmt::format("__r{}__", name), {left}, site);
    return result && oper >= ir::Operator::kEqual ? Value::unknown(heap_.taints.controls(result->taint)) : result;
  }

  std::optional<Value> convert_to_text(const Value& value, Site site) override {
    for (const std::string_view name : {"__str__", "__fspath__", "__repr__"}) {
      if (const auto text = call_hook(value, name, {}, site)) return text;
    }
    return call_hook(value, "__format__", {Value::unknown()}, site);
  }

  std::optional<Value> iterate(const Value& value, Site site) override {
    if (const auto iterator = call_hook(value, "__iter__", {}, site)) return drain(*iterator, "__next__", "", site);
    if (const auto iterator = call_hook(value, "__aiter__", {}, site)) return drain(*iterator, "__anext__", "", site);
    const auto item = value.as<Record>()->outside_base.is_undefined()
                          ? call_hook(value, "__getitem__", {Value::unknown()}, site)
                          : std::nullopt;
    if (!item) return fields_of_tuple(value, site);
    const Value items = heap_.list({});
    heap_.store_unknown(items.object, *item);
    return items;
  }

  std::optional<Value> await(const Value& value, Site site) override {
    const auto steps = call_hook(value, "__await__", {}, site);
    return steps ? std::optional(Value::unknown(heap_.deep_taint(*steps))) : std::nullopt;
  }

  Taint test(const Value& value, Site site) override {
    std::optional<Value> truth = call_hook(value, "__bool__", {}, site);
    if (!truth) truth = call_hook(value, "__len__", {}, site);
    return truth ? heap_.taints.controls(truth->taint) : 0;
  }

  void finish_class(Class& type, const Call& statement) override {
    const Site site = statement.site;
    const Value made = Value::of(&type);
    for (const Property& member : std::vector(type.properties)) {
      call_hook(member.value, "__set_name__", {made, Heap::literal(*member.key)}, site);
      // A library's decorators leave a method one.
      Value inner = member.value;
      if (inner.instance() != nullptr) inner = inner.instance()->wrapped;
      if (Function* method = inner.as<Function>(); method != nullptr && method->owner == nullptr) method->owner = &type;
      if (const Accessor* property = member.value.as<Accessor>()) {
        for (const Value& half : {property->getter, property->setter}) {
          if (Function* function = half.as<Function>()) function->owner = &type;
        }
      }
    }
    for (const Value& base : std::vector(type.bases)) {
      if (Class* parent = base.as<Class>()) parent->subclasses.push_back(made);
      run_class_hook(base.as<Class>(), "__init_subclass__", {made}, statement);
    }
    if (type.metaclass != nullptr) {
      // A copy, since the hooks take members out of it.
      Object* members = heap_.dict();
      for (const Property& member : type.properties) {
        if (!member.key->starts_with('.')) heap_.store(members, member.key, member.value);
      }
      members->open = true;
      const Value unknown = Value::unknown();
      run_class_hook(type.metaclass, "__prepare__", {unknown}, statement);
      for (const std::string_view name : {"__new__", "__init__"})
        run_class_hook(type.metaclass, name, {unknown, unknown, unknown, Value::of(members)}, statement);
      machine_.classes.escape_hooks(type.metaclass, site);
    }
    make_enum_members(type, site);
  }

  Value allocate(Class& type, const Value& made, const Call& call) override {
    const auto run_hook = [&](Class* owner, std::string_view name, const Value& first) {
      const Value hook = owner != nullptr ? machine_.members.peek(Value::of(owner), name) : Value();
      if (!hook.is_callable()) return Value();
      Call own = call;
      own.args.insert(own.args.begin(), first);
      return machine_.calls.call_apart(hook, std::move(own), 0);
    };
    if (std::ranges::any_of(type.bases, [&](const Value& base) {
          return base.is_api() && machine_.apis[base.size].path.ends_with(".TypedDict");
        }))
      return machine_.calls.call(machine_.api_at("dict"), call);
    // Not the class, which the hook would only call again.
    run_hook(type.metaclass, "__call__", Value::unknown());
    if (const Value finalizer = machine_.members.peek(made, "__del__"); finalizer.is_callable()) {
      const auto guess = machine_.control.guessing();
      machine_.calls.call_back(finalizer, {.site = call.site, .args = {made}}, 0, true);
    }
    const Value chosen = run_hook(&type, "__new__", Value::of(&type));
    return chosen.is_api() ? Value() : chosen;
  }

  bool is_hook(std::string_view name) const override {
    constexpr auto kEvaluated = std::to_array<std::string_view>(
        {"__init__", "__new__", "__post_init__", "__call__", "__enter__", "__exit__", "__aenter__", "__aexit__",
         "__getattr__", "__getitem__", "__init_subclass__", "__get__", "__set__"});
    return name.starts_with("__") && name.ends_with("__") && std::ranges::count(kEvaluated, name) == 0;
  }

 private:
  std::optional<Value> star_imported(const Scope& scope, Symbol name, Site site) {
    for (const Value& module : scope.star_imports) {
      if (machine_.apis[machine_.apis.member(module.size, name)].known)
        return machine_.members.member(module, name, site);
    }
    return std::nullopt;
  }

  std::optional<Value> fields_of_tuple(const Value& instance, Site site) {
    const Value& base = instance.as<Record>()->outside_base;
    const Value fields = machine_.members.peek(instance, ir::kFieldOrder);
    const bool is_tuple = base.is_api() ? contains(machine_.apis[base.size].path, "NamedTuple") : base.is_undefined();
    if (!is_tuple || !fields.is_list()) return std::nullopt;
    std::vector<Value> items;
    for (const Value& field : std::vector(fields.object->items))
      items.push_back(machine_.members.member(instance, machine_.symbol(field.is_text() ? field.text() : ""), site));
    return heap_.list(std::move(items));
  }

  // Only for what the constructor does. The members stay their values.
  void make_enum_members(Class& type, Site site) {
    const auto is_enum = [&](const Value& base) {
      return base.is_api() && machine_.apis[base.size].path.starts_with("enum.");
    };
    type.is_enum = std::ranges::any_of(type.bases, [&](const Value& base) {
      return is_enum(base) || (base.as<Class>() != nullptr && base.as<Class>()->is_enum);
    });
    const Value made = Value::of(&type);
    if (!type.is_enum || !(machine_.members.peek(made, "__init__").is_callable() ||
                           machine_.members.peek(made, "__new__").is_callable()))
      return;
    for (const Property& member : std::vector(type.properties)) {
      const Value& value = member.value;
      if (value.is_undefined() || value.is_callable() || value.as<Accessor>() != nullptr ||
          member.key->starts_with('_') || member.key->starts_with('.'))
        continue;
      machine_.calls.call_apart(made,
                                {.site = site, .args = value.is_list() ? value.object->items : std::vector{value}}, 0);
    }
  }

  // The hook runs only if the member is really absent, which is not known.
  Value maybe(const Value& hook, std::vector<Value> arguments, Site site) {
    const Value result = machine_.calls.call_back(hook, {.site = site, .args = std::move(arguments)}, 0);
    return heap_.join(result, Value::unknown());
  }

  void run_class_hook(Class* owner, std::string_view name, std::vector<Value> arguments, const Call& statement) {
    const Value hook = owner != nullptr ? machine_.members.peek(Value::of(owner), name) : Value();
    if (hook.is_callable())
      machine_.calls.call_back(hook,
                               {.site = statement.site,
                                .args = std::move(arguments),
                                .keywords = statement.keywords,
                                .rest = Value::unknown()},
                               0);
  }

  Heap& heap_;
  Object any_dict_{.type = Object::Type::kDict};
};

}  // namespace

std::unique_ptr<Semantics> python_semantics(Machine& machine) { return std::make_unique<PythonSemantics>(machine); }

}  // namespace pkgward
