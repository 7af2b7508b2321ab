#include "analyzer/ir/shape.h"

#include <array>
#include <cstdint>

namespace pkgward::ir {
namespace {

constexpr size_t kAny = SIZE_MAX;

// In the order of Op.
constexpr auto kShapes = std::to_array<Shape>({
    {"none", 0, 0, false},       {"null", 0, 0, false},       {"bool", 0, 0, false},        {"number", 0, 0, false},
    {"text", 0, 0, false},       {"bytes", 0, 0, false},      {"regex", 0, 0, false},       {"concat", 0, kAny, false},
    {"list", 0, kAny, false},    {"record", 0, kAny, false},  {"pair", 2, 2, false},        {"spread", 1, 1, false},
    {"keyword", 1, 1, true},     {"function", 0, 0, false},   {"class", 2, 2, false},       {"collect", 1, 1, false},
    {"name", 0, 0, true},        {"this", 0, 0, false},       {"super", 0, 0, false},       {"member", 1, 1, true},
    {"index", 2, 2, false},      {"slice", 4, 4, false},      {"call", 1, kAny, false},     {"new", 1, kAny, false},
    {"import", 1, 1, false},     {"import-name", 1, 1, true}, {"import-all", 1, 1, false},  {"unary", 1, 1, false},
    {"binary", 2, 2, false},     {"and", 2, 2, false},        {"or", 2, 2, false},          {"coalesce", 2, 2, false},
    {"await", 1, 1, false},      {"yield", 1, 1, false},      {"opaque", 0, kAny, false},   {"declare", 0, 0, true},
    {"assign", 2, 2, false},     {"default", 2, 2, false},    {"delete", 1, 1, false},      {"block", 0, kAny, false},
    {"scope", 0, kAny, false},   {"if", 3, 3, false},         {"loop", 3, 3, false},        {"for-each", 3, 3, false},
    {"switch", 1, kAny, false},  {"label", 1, 1, true},       {"try", 5, 5, false},         {"enter", 1, 1, false},
    {"return", 1, 1, false},     {"throw", 1, 1, false},      {"break", 0, 0, false},       {"continue", 0, 0, false},
    {"command", 0, kAny, false}, {"fields", 1, 1, false},     {"pipeline", 0, kAny, false}, {"capture", 1, 1, false},
    {"redirect", 2, 2, false},   {"background", 1, 1, false},
});
static_assert(kShapes.size() == static_cast<size_t>(Op::kBackground) + 1);

}  // namespace

const Shape& shape_of(Op op) { return kShapes.at(static_cast<size_t>(op)); }

}  // namespace pkgward::ir
