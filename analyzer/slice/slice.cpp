#include "analyzer/slice/slice.h"

#include <algorithm>
#include <bit>

#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr uint16_t kNamed = 1;
// A file write or an unmodelled library matters only if a source feeds it, so it counts as near a sink and not as one.
constexpr Reach kNearSink = {.sink = Reach::kNear - 1};

}  // namespace

// One pass over the words of a function.
class Slice::Reader {
 public:
  Reader(Slice& slice, Id id, Function& function)
      : slice_(slice),
        machine_(slice.machine_),
        id_(id),
        function_(function),
        owner_(owner_of(function)),
        text_(function.module->unit->text()) {}

  void read() {
    const Module& module = *function_.module;
    const ir::Function& code = *function_.code;
    if (slice_.names_sink(function_)) slice_.graph_.lower(id_, {.sink = 0});
    if (module.layer_depth != 0 || module.concealment != 0) return slice_.graph_.lower(id_, {.source = 0});
    const FileIndex& index = slice_.indexes_.with_inert(module);
    if (any_in(index.file_sinks, code.begin, code.end)) slice_.graph_.lower(id_, kNearSink);
    if (any_in(index.sources, code.begin, code.end)) slice_.graph_.lower(id_, {.source = 0});
    size_t done = code.begin;
    if (text_.data() == module.file->content.data()) {
      auto inert = std::ranges::lower_bound(*index.inert, code.begin, {}, &std::pair<uint32_t, uint32_t>::first);
      for (; inert != index.inert->end() && inert->first < code.end; ++inert) {
        if (inert->first > done) read_words(done, inert->first);
        done = std::max<size_t>(done, inert->second);
      }
    }
    if (done < code.end) read_words(done, code.end);
  }

 private:
  // A constructor function shares its `this` with the methods on its prototype.
  static Object* owner_of(Function& function) {
    for (const Property& property : function.properties) {
      if (Record* prototype = property.value.as<Record>(); prototype != nullptr && prototype->constructor == &function)
        return prototype;
    }
    return function.owner;
  }

  char at(size_t offset) const { return offset < text_.size() ? text_[offset] : '\n'; }

  void read_words(size_t from, size_t to) {
    for_each_word(text_, from, to, [&](size_t begin, size_t end) {
      if (begin >= read_until_) read_word(begin, end);
      return true;
    });
  }

  // The name of the member that follows `end`, if one does.
  std::string_view member_after(size_t end) const {
    if (at(end) == '?') ++end;
    if (at(end) != '.') return {};
    size_t last = end + (at(end + 1) == '#' ? 2 : 1);
    while (is_word_byte(at(last))) ++last;
    return text_.substr(end + 1, last - end - 1);
  }
  size_t end_of(std::string_view word) const { return word.data() + word.size() - text_.data(); }

  bool is_assigned(size_t end) const {
    while (at(end) == ' ') ++end;
    if (at(end) == '+' || at(end) == '|' || at(end) == '?') end += at(end + 1) == at(end) ? 2 : 1;
    return at(end) == '=' && at(end + 1) != '=';
  }

  bool is_changed(size_t end) const {
    if (at(end) == '[') end = std::min(text_.substr(0, end + 64).find(']', end), text_.size() - 1) + 1;
    const std::string_view member = member_after(end);
    return member.empty() ? is_assigned(end) : is_changing_method(member) || is_assigned(end_of(member));
  }

  bool is_parameter(Symbol name) const {
    const ir::Node* parameters = function_.code->parameters;
    return parameters != nullptr && std::ranges::any_of(parameters->operands, [&](const ir::Node* parameter) {
             return parameter->op == ir::Op::kName && parameter->name == name;
           });
  }

  void read_word(size_t begin, size_t end) {
    const std::string_view word = text_.substr(begin, end - begin);
    if (word[0] <= '9' && word[0] != '$') return;
    if (at(end) == '[' ? is_computed_call(end) : word == "getattr" || word == "f_builtins" || word == "__globals__")
      slice_.members_[id_].computes_name = true;
    const char before = begin > 0 ? text_[begin - 1] : '\n';
    if (is_spliced(end)) slice_.members_[id_].computes_name = true;
    if (word == "import" || word == "require") {
      imports_ = true;
      refer_by_name(machine_.heap.symbols.find("exports"));
    }
    const Symbol name = machine_.heap.symbols.find(before == '#' ? text_.substr(begin - 1, end - begin + 1) : word);
    if (before == '#' || (before == '.' && at(begin - 2) != '.')) return refer_by_name(name);
    if (word == "this" || word == "self" || word == "cls") {
      if (owner_ != nullptr && !member_after(end).empty()) return follow(Value::of(owner_), end, kNamed);
    }
    if (name == nullptr) return;
    const bool is_unbound = slice_.use_of(name).unbound_in == id_;
    for (Scope* scope = function_.scope; scope != nullptr && !is_unbound; scope = scope->outer) {
      const Property* variable = scope->find(name);
      if (variable == nullptr) continue;
      if (is_parameter(name)) return;
      if (!variable->value.is_callable() && !variable->value.is_api()) share(scope, name, end);
      // A name that it assigns is more likely a local of its own.
      if (is_assigned(end)) shadowed_.insert(name);
      return follow(Value(variable->value), end, shadowed_.contains(name) ? Reach::kGuess : kNamed);
    }
    slice_.use_of(name).unbound_in = id_;
    if (imports_) refer_by_name(name);
  }

  // A word that ends a literal, to which another that starts with a letter is added.
  bool is_spliced(size_t end) const {
    const auto is_quote = [](char c) { return c == '"' || c == '\''; };
    if (!is_quote(at(end))) return false;
    const size_t plus = end + (at(end + 1) == ' ' ? 2 : 1);
    const size_t next = plus + (at(plus + 1) == ' ' ? 2 : 1);
    return at(plus) == '+' && is_quote(at(next)) && is_word_byte(at(next + 1));
  }

  // `a[b](` or `a[b][c]`, where b is no number.
  bool is_computed_call(size_t bracket) const {
    const size_t close = text_.substr(0, bracket + 256).find(']', bracket);
    return close != std::string_view::npos && std::isdigit(static_cast<unsigned char>(at(bracket + 1))) == 0 &&
           (at(close + 1) == '(' || at(close + 1) == '[');
  }

  void refer_by_name(Symbol name) {
    if (name != nullptr) slice_.graph_.refer(id_, slice_.node_of_name(name), Reach::kGuess);
  }

  // What one function stores, another may send.
  void share(const Object* holder, Symbol name, size_t end) {
    const Id to_writers = slice_.node_of_variable(holder, name);
    ReachGraph& graph = slice_.graph_;
    if (is_changed(end)) {
      graph.refer(to_writers, id_, 0);
      graph.refer(id_, to_writers + 1, Reach::kGuess);
    }
    graph.refer(id_, to_writers, Reach::kGuess);
    graph.refer(to_writers + 1, id_, 0);
  }

  // Goes along `a.b.c` for as long as each member is known.
  void follow(Value value, size_t end, uint16_t cost) {
    for (std::string_view member = member_after(end); !member.empty(); member = member_after(end)) {
      // A field has no symbol until a method that uses it has been parsed.
      const bool may_be_new = value.is_api() || (value.is_object() && value.object == owner_);
      const Symbol name = may_be_new ? machine_.symbol(member) : machine_.heap.symbols.find(member);
      Value next;
      if (value.is_api() && value.object == nullptr && machine_.apis[value.size].model == nullptr) {
        next = member == "default" ? value : Value::api(machine_.apis.member(value.size, name));
      } else if (name != nullptr && value.is_object() && value.as<Function>() == nullptr) {
        const Property* property = machine_.members.inherited(value.object, name);
        next = property != nullptr ? property->value : Value();
        if (!next.is_callable() && !next.is_api()) share(value.object, name, end_of(member));
        // A subclass may have its own.
        if (value.object == owner_) refer_by_name(name);
      }
      if (next.is_undefined()) {
        // An absent member is looked up by its name, unless the object stands for a module from outside.
        const Record* record = value.as<Record>();
        if (record != nullptr && record->outside_base.is_api()) slice_.refer(id_, record->outside_base, cost);
        if (record != nullptr && record->unlisted.is_api()) slice_.refer(id_, record->unlisted, cost);
        // A container's own methods give its entries.
        const bool is_container = value.is_list() || (value.is_object() && value.object->type == Object::Type::kDict);
        if (value.is_object() && value.as<Function>() == nullptr && !is_container) return;
        break;
      }
      value = next;
      read_until_ = end = end_of(member);
    }
    // A key that holds the name of a sink.
    if (value.is_text() && at(end) == ']' &&
        slice_.indexes_.is_anchor(value.text().substr(0, 32), function_.module->family))
      slice_.graph_.lower(id_, {.sink = 0});
    slice_.refer(id_, value, cost);
  }

  Slice& slice_;
  Machine& machine_;
  Id id_;
  Function& function_;
  Object* owner_;  // what stands for `this`
  std::string_view text_;
  size_t read_until_ = 0;
  bool imports_ = false;  // so that a name may be another module's
  FlatSet<Symbol> shadowed_;
};

bool Slice::names_sink(const Function& function) {
  const Module& module = *function.module;
  if (module.layer_depth != 0 || module.concealment != 0) return true;
  const FileIndex& index = indexes_.of(module);
  return index.imports_all || any_in(index.sinks, function.code->begin, function.code->end);
}

Slice::Id Slice::add_node(Function* function) {
  members_.push_back({function});
  return graph_.add();
}

Slice::Id Slice::meet(Object& object, Function* function) {
  if (object.slice_node == 0) unread_.emplace_back(object.slice_node = add_node(function), &object);
  return object.slice_node;
}

Slice::NameUse& Slice::use_of(Symbol name) {
  if (name->number >= names_.size()) names_.resize(2 * name->number + 1);
  return names_[name->number];
}

Slice::Id Slice::node_of_name(Symbol name) {
  Id& node = use_of(name).node;
  if (node == 0) node = add_node();
  return node;
}

Slice::Id Slice::node_of_variable(const Object* holder, Symbol name) {
  const auto [entry, is_new] =
      variables_.try_emplace(mix_hash(std::bit_cast<uint64_t>(holder), 0) ^ std::bit_cast<uint64_t>(name));
  if (is_new) {
    entry.value() = add_node();
    add_node();
  }
  return entry->second;
}

void Slice::refer(Id from, const Value& value, uint16_t cost) {
  constexpr size_t kSearchedBytes = 256;
  const auto nearer = static_cast<uint16_t>(cost == kNamed ? 0 : cost);
  Taints& taints = machine_.heap.taints;
  // Random numbers and the platform's name are not worth stealing, so they count as no source.
  if (taints.without(taints.without(taints.sources(value.taint), label::kRandom), label::kPlatform) != 0)
    graph_.lower(from, {.source = nearer});
  for (const Value& choice : value.alternatives()) {
    if (choice.is_text() && contains(choice.text().substr(0, kSearchedBytes), "://"))
      graph_.lower(from, {.source = nearer});
    if (choice.is_api()) {
      const ApiNode& node = machine_.apis[choice.size];
      const std::string_view op = node.model != nullptr ? std::string_view(node.model->op) : "";
      if (node.leads_to_effect || op == "import" || node.path.empty()) graph_.lower(from, {.sink = nearer});
      if (machine_.apis.is_unmodelled_library(choice.size) || op == "write" || op == "copy" || op == "delete")
        graph_.lower(from, {.sink = static_cast<uint16_t>(kNearSink.sink + nearer)});
      if (node.model != nullptr && !node.model->labels.empty()) graph_.lower(from, {.source = nearer});
    }
    if (choice.kind < Value::Kind::kObject || choice.object == nullptr) continue;
    graph_.refer(from, meet(*choice.object, choice.as<Function>()), cost);
  }
}

void Slice::read_pending() {
  while (!unread_.empty()) {
    const Id id = unread_.back().first;
    Object& object = *unread_.back().second;
    unread_.pop_back();
    if (auto* function = object.as<Function>()) {
      if (function->code->name != nullptr) graph_.refer(node_of_name(function->code->name), id, 0);
      Reader(*this, id, *function).read();
      continue;
    }
    std::vector<Value> named;  // what any use of it leads to
    if (const auto* bound = object.as<Bound>()) {
      named = bound->arguments;
      for (const auto& [name, argument] : bound->keywords) named.push_back(argument);
      named.push_back(bound->target);
    }
    if (const auto* accessor = object.as<Accessor>()) named = {accessor->getter, accessor->setter};
    if (const auto* instance = object.as<Instance>()) {
      named = {instance->wrapped, instance->text, instance->roles != nullptr ? Value::of(instance->roles) : Value()};
    }
    if (const auto* type = object.as<Class>()) named = type->bases;
    if (const auto* record = object.as<Record>()) {
      named = {record->outside_base, record->target};
      if (const Property* call = machine_.members.inherited(&object, machine_.symbol("__call__")))
        named.push_back(call->value);
      if (record->constructor != nullptr) named.push_back(Value::of(record->constructor));
    }
    for (const Value& value : named) refer(id, value, kNamed);
    // A module is known by the members that are named after it.
    if (object.type == Object::Type::kScope) continue;
    for (size_t i = 0; i < object.properties.size(); ++i) {
      const Property property = object.properties[i];
      const bool is_implied = *property.key == "constructor" || *property.key == "default" || *property.key == "run" ||
                              *property.key == ir::kFieldsMember || property.key->starts_with("__");
      const bool is_code = property.value.is_callable() || property.value.as<Accessor>() != nullptr;
      refer(id, property.value, is_code && !is_implied ? Reach::kGuess : kNamed);
    }
    // A short list of functions is a pipeline, all of which runs.
    constexpr size_t kLongestPipeline = 8;
    for (const Value& item : object.items)
      refer(id, item, item.is_callable() && object.items.size() > kLongestPipeline ? Reach::kGuess : kNamed);
    refer(id, object.unlisted, Reach::kGuess);
  }
}

Slice::Id Slice::node_of(Function& function) {
  if (function.slice_node != 0) return function.slice_node;
  const Id id = meet(function, &function);
  read_pending();
  return id;
}

Reach Slice::reach_of(Function& function) { return graph_.reach_of(node_of(function)); }

void Slice::note_member(Symbol name, const Value& value) {
  refer(node_of_name(name), value, 0);
  read_pending();
}

std::vector<Function*> Slice::take_changed() {
  std::vector<Function*> functions;
  for (const Id id : graph_.take_changed()) {
    if (members_[id].function != nullptr) functions.push_back(members_[id].function);
  }
  return functions;
}

std::vector<Function*> Slice::referrers_of(Function& function) {
  std::vector<Function*> functions;
  std::vector<Id> ids = graph_.referrers_of(node_of(function));
  if (function.code->name != nullptr)
    std::ranges::copy(graph_.referrers_of(node_of_name(function.code->name)), std::back_inserter(ids));
  for (const Id id : ids) {
    if (members_[id].function != nullptr) functions.push_back(members_[id].function);
  }
  return functions;
}

}  // namespace pkgward
