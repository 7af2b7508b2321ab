#include "tools/base/document.h"

#include <toml++/toml.h>
#include <yaml.h>

#include <algorithm>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>

#include "analyzer/support/text.h"

namespace pkgward {
namespace {

using NodeKind = DocumentNode::Kind;
constexpr size_t kDeepestDocument = 200;
const DocumentNode kAbsentNode;

// Turns a parser's events into nodes.
class DocumentBuilder {
 public:
  DocumentBuilder() { open_.push_back({.kind = NodeKind::kList}); }

  bool wants_key() const { return open_.back().is_map() && !key_; }
  void key(std::string name, uint32_t line) { key_ = {.line = line, .key = std::move(name)}; }

  void scalar(std::string text, uint32_t line, NodeKind kind = NodeKind::kScalar) {
    open_.back().items.push_back(next(kind, line));
    open_.back().items.back().text = std::move(text);
  }

  void open(NodeKind kind, uint32_t line) {
    if (open_.size() > kDeepestDocument) throw LineFault{line, "nested too deeply"};
    if (wants_key()) throw LineFault{line, "a key must be plain text"};
    open_.push_back(next(kind, line));
  }

  void close() {
    DocumentNode node = std::move(open_.back());
    open_.pop_back();
    open_.back().items.push_back(std::move(node));
  }

  DocumentNode take() { return std::move(open_.front()); }

 private:
  DocumentNode next(NodeKind kind, uint32_t line) {
    DocumentNode node = std::exchange(key_, std::nullopt).value_or(DocumentNode{.line = line});
    node.kind = kind;
    return node;
  }

  std::vector<DocumentNode> open_;
  std::optional<DocumentNode> key_;
};

// The JSON parser's events carry no position, so its input counts lines as it is read.
struct LineCountingIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char& operator*() const { return *at; }
  LineCountingIterator& operator++() {
    if (*at++ == '\n') ++*line;
    return *this;
  }
  bool operator==(const LineCountingIterator& other) const { return at == other.at; }

  const char* at;
  uint32_t* line;
};

struct JsonEvents {
  bool scalar(std::string text, NodeKind kind = NodeKind::kScalar) {
    builder.scalar(std::move(text), line, kind);
    return true;
  }
  bool open(NodeKind kind) {
    builder.open(kind, line);
    return true;
  }
  bool null() { return scalar("", NodeKind::kAbsent); }
  bool boolean(bool value) { return scalar(value ? "true" : "false"); }
  bool number_integer(int64_t value) { return scalar(std::to_string(value)); }
  bool number_unsigned(uint64_t value) { return scalar(std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) { return scalar(text); }
  bool string(std::string& text) { return scalar(text); }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_object(size_t /*size*/) { return open(NodeKind::kMap); }
  bool start_array(size_t /*size*/) { return open(NodeKind::kList); }
  bool end_array() { return end_object(); }
  bool end_object() {
    builder.close();
    return true;
  }
  bool key(std::string& name) {
    builder.key(name, line);
    return true;
  }
  bool parse_error(size_t /*byte*/, const std::string& /*token*/, const std::exception& error) const {
    std::string_view cause = error.what();
    // The parser's message quotes the last token, which may be a URL with a password.
    cause = cause.substr(0, cause.find("; last read"));
    throw LineFault{line, "not valid JSON" + std::string(cause.substr(std::min(cause.find(": "), cause.size())))};
  }

  DocumentBuilder builder;
  uint32_t line = 1;
};

std::string without_trailing_commas(std::string_view json) {
  std::string text(json);
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (quoted && text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (!quoted && text[i] == ',') {
      const size_t next = text.find_first_not_of(" \t\r\n", i + 1);
      if (next != std::string::npos && (text[next] == '}' || text[next] == ']')) text[i] = ' ';
    }
  }
  return text;
}

void add_toml_node(const toml::node& node, DocumentBuilder& builder) {
  const uint32_t line = std::max<uint32_t>(node.source().begin.line, 1);
  if (const toml::table* table = node.as_table()) {
    builder.open(NodeKind::kMap, line);
    for (const auto& [key, value] : *table) {
      builder.key(std::string(key.str()), key.source().begin.line);
      add_toml_node(value, builder);
    }
    builder.close();
  } else if (const toml::array* array = node.as_array()) {
    builder.open(NodeKind::kList, line);
    for (const toml::node& item : *array) add_toml_node(item, builder);
    builder.close();
  } else if (const auto* flag = node.as_boolean()) {
    builder.scalar(flag->get() ? "true" : "false", line);
  } else if (const auto* number = node.as_integer()) {
    builder.scalar(std::to_string(number->get()), line);
  } else {
    builder.scalar(node.value_or(std::string()), line);
  }
}

void add_yaml_event(const yaml_event_t& event, DocumentBuilder& builder) {
  const auto line = static_cast<uint32_t>(event.start_mark.line + 1);
  switch (event.type) {
    case YAML_MAPPING_START_EVENT:
      return builder.open(NodeKind::kMap, line);
    case YAML_SEQUENCE_START_EVENT:
      return builder.open(NodeKind::kList, line);
    case YAML_MAPPING_END_EVENT:
    case YAML_SEQUENCE_END_EVENT:
      return builder.close();
    case YAML_ALIAS_EVENT:
      throw LineFault{line, "a YAML alias, which no package manager writes"};
    case YAML_SCALAR_EVENT: {
      std::string text(reinterpret_cast<const char*>(event.data.scalar.value), event.data.scalar.length);
      if (!builder.wants_key()) return builder.scalar(std::move(text), line);
      if (text == "<<") throw LineFault{line, "a YAML merge key, which no package manager writes"};
      return builder.key(std::move(text), line);
    }
    default:
      return;
  }
}

}  // namespace

const DocumentNode& DocumentNode::operator[](std::string_view name) const {
  const auto found = std::find_if(items.rbegin(), items.rend(), [&](const auto& item) { return item.key == name; });
  return found != items.rend() ? *found : kAbsentNode;
}

const DocumentNode& DocumentNode::at(size_t index) const { return index < items.size() ? items[index] : kAbsentNode; }

DocumentNode parse_json_document(std::string_view text, bool trailing_commas) {
  const std::string strict = trailing_commas ? without_trailing_commas(text) : "";
  if (trailing_commas) text = strict;
  JsonEvents events;
  nlohmann::json::sax_parse(LineCountingIterator{text.data(), &events.line},
                            LineCountingIterator{text.data() + text.size(), &events.line}, &events,
                            nlohmann::json::input_format_t::json, true, trailing_commas);
  return std::move(events.builder.take().items.at(0));
}

void refuse_endless_keys(std::string_view text) {
  uint32_t line = 1;
  size_t dots = 0;
  for (const char c : text) {
    if (c == '\n') ++line;
    if (c == '\n') dots = 0;
    if (c == '.' && ++dots > 2000) throw LineFault{line, "nested too deeply"};
  }
}

DocumentNode parse_toml_document(std::string_view text) {
  refuse_endless_keys(text);
  try {
    DocumentBuilder builder;
    add_toml_node(toml::parse(text), builder);
    return std::move(builder.take().items.at(0));
  } catch (const toml::parse_error& error) {
    throw LineFault{error.source().begin.line, "not valid TOML: " + std::string(error.description())};
  }
}

DocumentNode parse_yaml_documents(std::string_view text, bool aliases) {
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) throw std::bad_alloc();
  const std::unique_ptr<yaml_parser_t, decltype(&yaml_parser_delete)> parser_owner(&parser, yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.empty() ? "" : text.data()),
                               text.size());
  constexpr size_t kLongestAliased = 1024;
  DocumentBuilder builder;
  for (std::map<std::string, std::string> anchors;;) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0) {
      throw LineFault{static_cast<uint32_t>(parser.problem_mark.line + 1),
                      std::string("not valid YAML: ") + (parser.problem != nullptr ? parser.problem : "")};
    }
    const std::unique_ptr<yaml_event_t, decltype(&yaml_event_delete)> event_owner(&event, yaml_event_delete);
    if (event.type == YAML_STREAM_END_EVENT) return builder.take();
    if (aliases && event.type == YAML_SCALAR_EVENT && event.data.scalar.anchor != nullptr &&
        event.data.scalar.length <= kLongestAliased) {
      anchors[reinterpret_cast<const char*>(event.data.scalar.anchor)] =
          reinterpret_cast<const char*>(event.data.scalar.value);
    }
    const auto aliased = event.type == YAML_ALIAS_EVENT && !builder.wants_key()
                             ? anchors.find(reinterpret_cast<const char*>(event.data.alias.anchor))
                             : anchors.end();
    if (aliased != anchors.end()) {
      builder.scalar(aliased->second, event.start_mark.line + 1);
    } else {
      add_yaml_event(event, builder);
    }
  }
}

namespace {

std::string utf8_of_file(std::string_view bytes) {
  const bool little = bytes.starts_with("\xFF\xFE");
  if (!little && !bytes.starts_with("\xFE\xFF")) return std::string(without_bom(bytes));
  const auto unit = [&](size_t at) -> char32_t {
    return static_cast<uint8_t>(bytes[at + (little ? 1 : 0)]) << 8 | static_cast<uint8_t>(bytes[at + (little ? 0 : 1)]);
  };
  std::string text;
  for (size_t at = 2; at + 1 < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if ((code & 0xFC00) == 0xD800 && at + 3 < bytes.size() && (unit(at + 2) & 0xFC00) == 0xDC00) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at) & 0x3FF));
    }
    append_utf8(text, code);
  }
  return text;
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  std::string text = replace_all(utf8_of_file(bytes), "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  return text;
}

}  // namespace pkgward
