// A pickle is a program for a small stack machine, which can import any function and call it. This runs that much of
// it: text, tuples, imports and calls. Other objects are unknown.

#include <algorithm>
#include <charconv>
#include <map>

#include "analyzer/support/text.h"
#include "analyzer/world/builtins/builtins.h"

namespace pkgward {
namespace {

// The byte that names each opcode, from Python's pickletools.
enum Opcode : unsigned char {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kPop = '0',
  kPopMark = '1',
  kDup = '2',
  kReduce = 'R',
  kString = 'S',
  kUnicode = 'V',
  kAppend = 'a',
  kBuild = 'b',
  kGlobal = 'c',
  kDict = 'd',
  kAppends = 'e',
  kGet = 'g',
  kBinGet = 'h',
  kInst = 'i',
  kLongBinGet = 'j',
  kList = 'l',
  kObj = 'o',
  kPut = 'p',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyList = ']',
  kProto = 0x80,
  kNewObj = 0x81,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kAddItems = 0x90,
  kFrozenSet = 0x91,
  kNewObjEx = 0x92,
  kStackGlobal = 0x93,
  kMemoize = 0x94,
  kFrame = 0x95,
  kReadOnlyBuffer = 0x98,
};

// The opcodes that only push a value, by how their operand is written.
struct Operand {
  std::string_view opcodes;
  size_t size_bytes = 0;  // of the count that comes before it
  size_t bytes = 0;
  bool is_text = false;
};
constexpr auto kOperands = std::to_array<Operand>({
    {.opcodes = "UC\x8c", .size_bytes = 1, .is_text = true},
    {.opcodes = "TBX", .size_bytes = 4, .is_text = true},
    {.opcodes = "\x8d\x8e\x96", .size_bytes = 8, .is_text = true},
    {.opcodes = "\x8a", .size_bytes = 1},
    {.opcodes = "\x8b", .size_bytes = 4},
    {.opcodes = "K\x82", .bytes = 1},
    {.opcodes = "M\x83", .bytes = 2},
    {.opcodes = "J\x84", .bytes = 4},
    {.opcodes = "G", .bytes = 8},
    {.opcodes = "N}\x88\x89\x8f\x97"},
});
constexpr std::string_view kNumbersOnALine = "ILFP";

class Unpickler {
 public:
  Unpickler(World& world, const Value& pickle, Site site)
      : world_(world), rest_(pickle.text()), taint_(pickle.taint), site_(site) {}

  // A damaged pickle has run what came before the damage.
  void run() {
    while (!rest_.empty() && world_.control.goes_on() && run_opcode(take(1)[0])) world_.heap.step();
  }

 private:
  std::string_view take(uint64_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  uint64_t take_number(size_t bytes) {
    uint64_t number = 0;
    for (int shift = 0; const char byte : take(bytes))
      number |= uint64_t{static_cast<unsigned char>(byte)} << std::exchange(shift, shift + 8);
    return number;
  }
  std::string_view take_line() {
    const std::string_view line = take(rest_.find('\n'));
    take(1);
    return line;
  }
  uint64_t take_key(size_t bytes) {
    if (bytes != 0) return take_number(bytes);
    const std::string_view digits = trim(take_line());
    uint64_t key = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), key);
    return key;
  }
  Value& memo_at(uint64_t key) {
    world_.heap.reserve(2 * sizeof(Value));
    return memo_[key];
  }

  void push(const Value& value) {
    world_.heap.reserve(sizeof(Value));
    stack_.push_back(value);
  }
  Value top() const { return stack_.empty() ? Value::unknown() : stack_.back(); }
  std::vector<Value> pop_from(size_t first) {
    std::vector<Value> items(stack_.begin() + static_cast<ptrdiff_t>(std::min(first, stack_.size())), stack_.end());
    stack_.resize(stack_.size() - items.size());
    return items;
  }
  std::vector<Value> pop(size_t count) {
    std::vector<Value> items = pop_from(stack_.size() - std::min(count, stack_.size()));
    items.resize(count, Value::unknown());
    return items;
  }
  std::vector<Value> pop_marked() {
    if (marks_.empty()) return {};
    const size_t first = marks_.back();
    marks_.pop_back();
    return pop_from(first);
  }

  Value import(const Value& module, const Value& name) {
    if (!name.is_known_string()) return Value::unknown();
    world_.heap.step(name.size);
    Value found = world_.modules.import_module(module, site_);
    for (const std::string_view part : split(name.text(), '.'))
      found = world_.members.member(found, world_.machine.symbol(part), site_);
    return found;
  }
  Value import_from_lines() {
    const Value module = Heap::literal(take_line());
    return import(module, Heap::literal(take_line()));
  }
  // Tables of the package's own objects are large, so a class is called only with what may be code.
  void call(const Value& callee, const Value& arguments) {
    const bool runs = arguments.is_list() &&
                      (callee.as<Class>() == nullptr || std::ranges::any_of(arguments.object->items, may_be_code));
    push(runs ? world_.calls.call(callee, {.site = site_, .args = arguments.object->items}) : Value::unknown());
  }
  void append(const std::vector<Value>& items) {
    for (const Value& item : top().is_list() ? std::span(items) : std::span<const Value>())
      world_.heap.push(top().object, item);
  }
  void push_escaped(std::string_view text) {
    const auto plain = decode_as("unicode_escape", text, kMostDecodedBytes);
    push(world_.heap.text(plain.value_or(std::string(text)), taint_));
  }

  bool push_operand(char opcode) {
    const auto holds_opcode = [&](std::string_view opcodes) { return opcodes.find(opcode) != std::string_view::npos; };
    const auto* const operand = std::ranges::find_if(kOperands, holds_opcode, &Operand::opcodes);
    if (operand == kOperands.end() && !holds_opcode(kNumbersOnALine)) return false;
    const std::string_view bytes =
        operand == kOperands.end() ? take_line() : take(take_number(operand->size_bytes) + operand->bytes);
    push(operand != kOperands.end() && operand->is_text ? Heap::literal(bytes, taint_) : Value::unknown());
    return true;
  }

  bool run_opcode(char byte) {
    Heap& heap = world_.heap;
    switch (const auto opcode = static_cast<unsigned char>(byte)) {
      case kProto:
        take(1);
        break;
      case kFrame:
        take(8);
        break;
      case kMark:
        heap.reserve(sizeof(size_t));
        marks_.push_back(stack_.size());
        break;
      case kPop:
        if (!marks_.empty() && marks_.back() == stack_.size()) {
          marks_.pop_back();
          break;
        }
        [[fallthrough]];
      case kBuild:
        pop(1);
        break;
      case kSetItem:
        pop(2);
        break;
      case kPopMark:
      case kSetItems:
      case kAddItems:
        pop_marked();
        break;
      case kDup:
        push(top());
        break;
      case kString: {
        const std::string_view quoted = take_line();
        push_escaped(quoted.size() < 2 ? quoted : quoted.substr(1, quoted.size() - 2));
        break;
      }
      case kUnicode:
        push_escaped(take_line());
        break;
      case kEmptyTuple:
      case kEmptyList:
        push(heap.list({}));
        break;
      case kTuple1:
      case kTuple2:
      case kTuple3:
        push(heap.list(pop(opcode - kTuple1 + 1)));
        break;
      case kTuple:
      case kList:
      case kDict:
      case kFrozenSet:
        push(heap.list(pop_marked()));
        break;
      case kAppend:
        append(pop(1));
        break;
      case kAppends:
        append(pop_marked());
        break;
      case kPut:
      case kBinPut:
      case kLongBinPut:
        memo_at(take_key(opcode == kPut ? 0 : opcode == kBinPut ? 1 : 4)) = top();
        break;
      case kMemoize:
        memo_at(memo_.size()) = top();
        break;
      case kGet:
      case kBinGet:
      case kLongBinGet:
        push(memo_at(take_key(opcode == kGet ? 0 : opcode == kBinGet ? 1 : 4)));
        break;
      case kGlobal:
        push(import_from_lines());
        break;
      case kStackGlobal: {
        const std::vector<Value> names = pop(2);
        push(import(names[0], names[1]));
        break;
      }
      case kReduce:
      case kNewObj:
      case kNewObjEx: {
        const std::vector<Value> parts = pop(opcode == kNewObjEx ? 3 : 2);
        call(parts[0], parts[1]);
        break;
      }
      case kInst: {
        const Value callee = import_from_lines();
        call(callee, heap.list(pop_marked()));
        break;
      }
      case kObj: {
        const std::vector<Value> parts = pop_marked();
        if (!parts.empty()) call(parts[0], heap.list({parts.begin() + 1, parts.end()}));
        break;
      }
      case kReadOnlyBuffer:
        break;
      case kStop:
        return false;
      default:
        return push_operand(byte);
    }
    return true;
  }

  World& world_;
  std::string_view rest_;
  Taint taint_;
  Site site_;
  std::vector<Value> stack_;
  std::vector<size_t> marks_;
  std::map<uint64_t, Value> memo_;
};

Outcome unpickle(World& world, const Call& call) {
  const Value given = role_of(world, call, "content");
  const Value content = given.instance() != nullptr ? remembered_role(world, given, "data") : given;
  for (const Value& pickle : content.alternatives()) {
    if (pickle.is_known_string()) Unpickler(world, world.heap.tainted(pickle, content.taint), call.site).run();
  }
  world.control.note_unknown();
  return result_of(world, call, world.calls.argument_taint(call));
}

}  // namespace

std::span<const NamedBuiltin> pickle_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {{"unpickle", unpickle}};
  return kBuiltins;
}

}  // namespace pkgward
