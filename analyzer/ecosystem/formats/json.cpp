#include <nlohmann/json.hpp>

#include "analyzer/ecosystem/formats/parsers.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// Counts the bytes that the parser has read, since its events carry no position.
struct CountingCursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  reference operator*() const { return *at; }
  CountingCursor& operator++() {
    ++at;
    ++*count;
    return *this;
  }
  bool operator==(const CountingCursor& other) const { return at == other.at; }

  const char* at;
  size_t* count;
};

// Node reads invalid bytes as replacement characters, where the parser would stop. Offsets are kept.
std::string without_invalid_bytes(std::string_view text) {
  std::string valid(text);
  for (size_t at = 0; at < text.size();) {
    const size_t start = at;
    if (static_cast<unsigned char>(text[at]) < 0x80) {
      ++at;
    } else if (next_code_point(text, at); at == start + 1) {
      valid[start] = '?';
    }
  }
  return valid;
}

class JsonSettings final : public nlohmann::json::json_sax_t {
 public:
  JsonSettings(std::string_view text, Document& document) : text_(without_invalid_bytes(text)), document_(document) {}

  void parse() {
    const char* begin = text_.data();
    nlohmann::json::sax_parse(CountingCursor{begin, &read_}, CountingCursor{begin + text_.size(), &read_}, this);
  }

  bool null() override { return add({}); }
  bool boolean(bool value) override { return scalar(value ? "true" : "false"); }
  bool number_integer(int64_t value) override { return scalar(std::to_string(value)); }
  bool number_unsigned(uint64_t value) override { return scalar(std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) override { return scalar(text); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool string(std::string& text) override {
    return add({.kind = Setting::Kind::kText,
                .text = std::move(text),
                .offset = static_cast<uint32_t>(text_.find('"', previous_) + 1)});
  }
  bool key(std::string& text) override {
    key_ = std::move(text);
    previous_ = read_;
    return true;
  }
  bool start_object(size_t /*size*/) override { return open(Setting::Kind::kTable); }
  bool start_array(size_t /*size*/) override { return open(Setting::Kind::kList); }
  bool end_object() override {
    document_.seal(open_.back());
    return end_array();
  }
  bool end_array() override {
    Setting closed = std::move(open_.back());
    open_.pop_back();
    key_ = std::move(closed.key);
    return add(std::move(closed));
  }
  bool parse_error(size_t position, const std::string& /*token*/, const nlohmann::json::exception& /*error*/) override {
    const std::string_view before = std::string_view(text_).substr(0, position);
    throw Error("it is not valid JSON at line {}", std::ranges::count(before, '\n') + 1);
  }

 private:
  bool scalar(std::string text) {
    return add({.kind = Setting::Kind::kScalar, .text = std::move(text), .offset = static_cast<uint32_t>(previous_)});
  }

  bool open(Setting::Kind kind) {
    if (open_.size() == kDeepestSetting) throw Error("it nests more than {} levels deep", kDeepestSetting);
    open_.push_back({.kind = kind, .key = std::exchange(key_, {}), .offset = static_cast<uint32_t>(read_ - 1)});
    previous_ = read_;
    return true;
  }

  bool add(Setting setting) {
    setting.key = std::exchange(key_, {});
    (open_.empty() ? document_.root : open_.back().items.emplace_back()) = std::move(setting);
    previous_ = read_;
    return true;
  }

  std::string text_;
  Document& document_;
  std::vector<Setting> open_;
  std::string key_;
  size_t read_ = 0;
  size_t previous_ = 0;  // where the last event's token ended
};

}  // namespace

void parse_json_document(std::string_view text, Document& document) { JsonSettings(text, document).parse(); }

}  // namespace pkgward
