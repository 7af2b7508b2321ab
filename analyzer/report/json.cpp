#include "analyzer/report/json.h"

#include <nlohmann/json.hpp>

#include "analyzer/report/escape.h"
#include "analyzer/support/error.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

using OrderedJson = nlohmann::ordered_json;

// Each struct lists its fields once, for both directions.
#define PKGWARD_FIELD(name) visit(#name, value.name);
#define PKGWARD_FIELDS(Type, ...)                                         \
  template <typename Value, typename Visit>                               \
    requires std::same_as<std::remove_const_t<Value>, Type>               \
  void for_each_field(Value& value, const Visit& visit) {                 \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(PKGWARD_FIELD, __VA_ARGS__)) \
  }

PKGWARD_FIELDS(TraceStep, role, file, line, column, note, label, excerpt, excerpt_offset, layer, layer_line)
PKGWARD_FIELDS(Finding, rule, category, severity, verdict, phase, file, line, column, message, attack, trace,
               fingerprint, waived, certainty, notable, aliases)
PKGWARD_FIELDS(Needs, network, commands, reads, writes, env)
PKGWARD_FIELDS(Entry, name, phase, runs, secondary)
PKGWARD_FIELDS(Behaviour, kind, phase, subject, carries, guards, file, line, certainty, inputs, excerpt, dormant)
PKGWARD_FIELDS(Guard, label, detail, compared)
PKGWARD_FIELDS(GuardedEffect, kind, subject, guards)
PKGWARD_FIELDS(Layer, language, file, line, parent, encodings, text)
PKGWARD_FIELDS(Origin, file, line, chain, dependents, replaces, changes, routine)
PKGWARD_FIELDS(Past, version, published, sha256, note)
PKGWARD_FIELDS(ListedFile, path, size, sha256, native)
PKGWARD_FIELDS(PackageReport, input, ecosystem, name, version, sha256, verdict, score, complete, error, findings, needs,
               entries, dependencies, unused_dependencies, behaviours, layers, origin, approve, open_chain, followed,
               past, files, guarded)

template <typename Value>
constexpr bool kIsScalar = std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>;

template <typename Value>
OrderedJson write_value(const Value& value) {
  if constexpr (std::is_same_v<Value, std::string>) {
    return valid_utf8(value);
  } else if constexpr (kIsScalar<Value>) {
    return value;
  } else if constexpr (std::is_enum_v<Value>) {
    return name_of(value);
  } else if constexpr (requires { value.begin(); }) {
    OrderedJson items = OrderedJson::array();
    for (const auto& item : value) items.push_back(write_value(item));
    return items;
  } else {
    OrderedJson fields = OrderedJson::object();
    for_each_field(value, [&](const char* name, const auto& field) { fields[name] = write_value(field); });
    if constexpr (std::is_same_v<Value, TraceStep>) {
      fields["excerpt_offset"] = valid_utf8(value.excerpt.substr(0, value.excerpt_offset)).size();
    }
    return fields;
  }
}

template <typename Value>
void read_value(const OrderedJson& json, Value& value) {
  if constexpr (kIsScalar<Value>) {
    json.get_to(value);
  } else if constexpr (std::is_enum_v<Value>) {
    const auto term = parse_term<Value>(json.get<std::string>());
    if (!term) throw Error("not a report: unknown value {}", json.dump());
    value = *term;
  } else if constexpr (requires { value.begin(); }) {
    for (const OrderedJson& item : json) read_value(item, value.emplace_back());
  } else {
    for_each_field(value, [&](const char* name, auto& field) {
      if (const auto found = json.find(name); found != json.end()) read_value(*found, field);
    });
  }
}

}  // namespace

OrderedJson report_to_json(const PackageReport& report) {
  OrderedJson json = write_value(report);
  if (report.error.empty()) json.erase("error");
  if (report.origin.file.empty() && report.origin.replaces.empty()) json.erase("origin");
  if (report.approve.empty()) json.erase("approve");
  if (report.unused_dependencies.empty()) json.erase("unused_dependencies");
  if (!report.open_chain) json.erase("open_chain");
  if (report.followed.empty()) json.erase("followed");
  if (report.past.note.empty()) json.erase("past");
  if (report.files.empty()) json.erase("files");
  if (report.guarded.empty()) json.erase("guarded");
  return json;
}

std::string json_text(const OrderedJson& json, int indent) {
  // CI systems obey "##[" and its kin anywhere in a line of their log.
  return replace_all(json.dump(indent, ' ', true, OrderedJson::error_handler_t::replace), "##", "#\\u0023");
}

std::string report_to_line(const PackageReport& report) { return json_text(report_to_json(report)); }

PackageReport report_from_line(std::string_view line) {
  try {
    PackageReport report;
    read_value(OrderedJson::parse(line), report);
    return report;
  } catch (const OrderedJson::exception& error) {
    throw Error("not a report: {}", error.what());
  }
}

}  // namespace pkgward
