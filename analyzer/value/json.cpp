#include "analyzer/value/json.h"

#include <nlohmann/json.hpp>

#include "analyzer/model/hole.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

class ValueBuilder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  ValueBuilder(Heap& heap, Family family, FunctionRef<Value(const Value&)> labelled)
      : heap_(heap), family_(family), labelled_(labelled) {}

  Value root;

  bool null() override { return add(Value::null()); }
  bool boolean(bool truth) override { return add(Value::boolean(truth)); }
  bool number_integer(number_integer_t number) override { return add(Value::of(static_cast<double>(number))); }
  bool number_unsigned(number_unsigned_t number) override { return add(Value::of(static_cast<double>(number))); }
  bool number_float(number_float_t number, const string_t&) override { return add(Value::of(number)); }
  bool string(string_t& text) override { return add(labelled_(heap_.text(text))); }
  bool binary(binary_t&) override { return false; }
  bool start_object(size_t) override {
    return open(family_ == Family::kPython ? Object::Type::kDict : Object::Type::kRecord);
  }
  bool start_array(size_t) override { return open(Object::Type::kList); }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    open_.pop_back();
    return true;
  }
  bool key(string_t& name) override {
    key_ = heap_.symbols.intern(name);
    return true;
  }
  bool parse_error(size_t, const std::string&, const nlohmann::json::exception&) override { return false; }

 private:
  bool add(const Value& value) {
    if (open_.empty()) {
      root = value;
    } else if (open_.back()->type == Object::Type::kList) {
      heap_.push(open_.back(), value);
    } else {
      heap_.store(open_.back(), key_, value);
    }
    return true;
  }
  bool open(Object::Type type) {
    Object* container = type == Object::Type::kList   ? heap_.list({}).object
                        : type == Object::Type::kDict ? heap_.dict()
                                                      : heap_.record();
    add(Value::of(container));
    open_.push_back(container);
    return true;
  }

  Heap& heap_;
  Family family_;
  FunctionRef<Value(const Value&)> labelled_;
  std::vector<Object*> open_;
  Symbol key_ = nullptr;
};

void write_value(Heap& heap, const Value& value, Family family, int depth, std::string& text) {
  constexpr size_t kEnough = 4096;
  heap.step();
  if (value.is_text()) {
    text.append("\"")
        .append(replace_all(replace_all(replace_all(value.text(), "\\", "\\\\"), "\"", "\\\""), "\n", "\\n"))
        .append("\"");
  } else if (value.is_constant()) {
    text += to_text(heap, value, Family::kJavaScript).text();
  } else if (!value.is_object() || value.is_callable() || depth == 0 || text.size() > kEnough) {
    text += hole::kUnknown;
  } else {
    const char* separator = "";
    text += value.is_list() ? '[' : '{';
    for (const Value& item : value.object->items)
      write_value(heap, item, family, depth - 1, text.append(std::exchange(separator, ",")));
    for (const Property& property : value.object->properties) {
      write_value(heap, property.value, family, depth - 1,
                  text.append(std::exchange(separator, ",")).append("\"" + *property.key + "\":"));
    }
    text.append(value.object->open ? hole::kUnknown : "").append(value.is_list() ? "]" : "}");
  }
}

}  // namespace

std::optional<Value> parse_json(Heap& heap, std::string_view text, Family family,
                                FunctionRef<Value(const Value&)> labelled) {
  ValueBuilder builder(heap, family, labelled);
  heap.step(text.size() / 16);
  return nlohmann::json::sax_parse(text, &builder) ? std::optional(builder.root) : std::nullopt;
}

Value json_text(Heap& heap, const Value& value, Family family) {
  constexpr int kDeepest = 8;
  std::string text;
  write_value(heap, value, family, kDeepest, text);
  return heap.text(text, heap.deep_taint(value));
}

}  // namespace pkgward
