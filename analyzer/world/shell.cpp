#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"
#include "analyzer/world/builtins/builtins.h"
#include "analyzer/world/world.h"

namespace pkgward {

namespace {

// A bare `exec` keeps what it opens for the commands that follow. Descriptors are not told apart.
bool keeps_open(const ir::Node& command) {
  return command.op == ir::Op::kCommand && command.operands.size() == 1 && command[0].text == "exec";
}

}  // namespace

Shell::Shell(World& world) : world_(world), heap_(world.heap), walker_(world.machine.walker) {}

Value Shell::capture(const ir::Node& body, const Value& input) {
  const Restore given(world_.process.input, input);
  const Restore output(world_.process.output, Heap::literal(""));
  const Value status = walker_.eval(body);
  // PowerShell prints the value of an expression.
  if (status.is_string() && world_.process.output.size == 0) return status;
  return heap_.tainted(world_.process.output, heap_.taints.controls(status.taint));
}

void Shell::expand_word(const ir::Node& word, std::vector<Value>& words) {
  const bool splits = word.op == ir::Op::kFields;
  const Value value = walker_.eval(splits ? word[0] : word);
  if (value.is_list()) {
    heap_.reserve(value.object->items.size() * sizeof(Value));
    words.insert(words.end(), value.object->items.begin(), value.object->items.end());
  } else if (splits && value.is_text()) {
    const std::string_view text = value.text();
    for (size_t at = text.find_first_not_of(" \t\n"); at != std::string_view::npos;) {
      const size_t end = std::min(text.find_first_of(" \t\n", at), text.size());
      heap_.reserve(sizeof(Value));
      words.push_back(Heap::literal(text.substr(at, end - at), value.taint));
      at = text.find_first_not_of(" \t\n", end);
    }
  } else {
    words.push_back(world_.machine.text_of(value));
  }
}

Value Shell::eval_command(const ir::Node& node) {
  Launch launch{.site = walker_.site_of(node), .input = world_.process.input};
  std::vector<Value> words;
  for (const ir::Node* word : node.operands) {
    if (word->op != ir::Op::kKeyword) {
      expand_word(*word, words);
      continue;
    }
    if (launch.environment.is_undefined()) launch.environment = Value::of(heap_.dict());
    heap_.store(launch.environment.object, word->name, walker_.eval((*word)[0]));
  }
  if (words.empty() || !world_.control.goes_on()) return Value::unknown();
  if (words[0].is_known_string()) {
    const Symbol name = world_.machine.symbol(std::string(ir::kMemberPrefix).append(words[0].text()));
    for (Scope* scope = world_.control.scope(); scope != nullptr; scope = scope->outer) {
      if (const Property* function = scope->find(name)) {
        return world_.calls.call(Value(function->value),
                                 {.site = launch.site, .args = {words.begin() + 1, words.end()}});
      }
    }
  }
  const Value output = world_.processes.run_command(words, launch);
  if (output.kind == Value::Kind::kBool) return output;
  world_.processes.print(output);
  return Value::unknown(heap_.taints.controls(output.taint));
}

Value Shell::eval_redirect(const ir::Node& node) {
  const Site site = walker_.site_of(node);
  const bool reads = node.oper == ir::Operator::kFeedText || node.oper == ir::Operator::kReadFile;
  // `> >(command)` is a pipe.
  if (!reads && node[1].op == ir::Op::kCapture && node[1].has(ir::kAsFile)) {
    const Value output = capture(node[0], world_.process.input);
    world_.control.isolate([&] { capture(node[1][0], output); });
    world_.control.resume();
    return Value::unknown();
  }
  const Value word = world_.machine.text_of(walker_.eval(node[1]));
  const std::string_view path = word.is_text() ? word.text() : "";
  if (path.starts_with("/dev/tcp/") || path.starts_with("/dev/udp/")) {
    const Value address = heap_.text(replace_all(path.substr(9), "/", ":"), word.taint);
    const Value sent =
        capture(node[0], heap_.tainted(world_.process.input.is_undefined() ? Value::unknown() : world_.process.input,
                                       world_.control.mark(label::kSocket, site, address.text())));
    world_.emit("network.send", site, {{"destination", address}, {"payload", sent}});
    if (keeps_open(node[0]))
      world_.process.input = Value::unknown(world_.control.mark(label::kSocket, site, address.text()));
    return Value::unknown();
  }
  if (reads) {
    const Value content = node.oper == ir::Operator::kFeedText ? word : world_.files.read(word, site);
    if (keeps_open(node[0]) && !path.starts_with("/dev/")) world_.process.input = content;
    const Restore input(world_.process.input, content);
    return walker_.eval(node[0]);
  }
  const Value output = capture(node[0], world_.process.input);
  if (path == ir::kExtraDescriptor) {
    // It may as well be a copy of the output.
    world_.processes.print(output);
    for (const Mark& socket : heap_.taints.marks(heap_.taints.only(world_.process.input.taint, label::kSocket)))
      world_.emit("network.send", site, {{"destination", heap_.text(socket.detail)}, {"payload", output}});
    if (!world_.process.open_files.is_undefined()) world_.files.write(world_.process.open_files, output, site);
  } else if (path != "/dev/null") {
    world_.files.write(word, output, site);
    if (keeps_open(node[0]))
      world_.process.open_files = heap_.join(world_.process.open_files, world_.files.absolute(word));
  }
  return Value::unknown(heap_.taints.controls(output.taint));
}

Value Shell::eval(const ir::Node& node) {
  switch (node.op) {
    case ir::Op::kCommand:
      return eval_command(node);
    case ir::Op::kRedirect:
      return eval_redirect(node);
    case ir::Op::kBackground: {
      const Restore detached(world_.process.detached, true);
      world_.control.isolate([&] { walker_.eval(node[0]); });
      world_.control.resume();
      return Value::unknown();
    }
    case ir::Op::kPipeline: {
      Value passed = world_.process.input;
      Taint ending = 0;  // what decides whether the last stage exits early, and so its status
      for (const ir::Node* stage : node.operands) {
        world_.control.isolate([&] {
          const Taint outer = world_.control.guards();
          passed = capture(*stage, passed);
          ending = heap_.taints.minus(world_.control.guards(), outer);
        });
        world_.control.resume();
      }
      world_.processes.print(passed);
      return Value::unknown(heap_.taints.merge(heap_.taints.controls(passed.taint), ending));
    }
    case ir::Op::kCapture: {
      const Restore folder(world_.process.folder, world_.process.folder);
      Value output;
      world_.control.isolate([&] { output = capture(node[0], world_.process.input); });
      world_.control.resume();
      if (node.has(ir::kAsFile)) {
        const Value path = heap_.text(fmt::format("{}/fd/{}", hole::kTemporary, node.offset));
        world_.files.write(path, output, walker_.site_of(node));
        return path;
      }
      return output.is_text()
                 ? Heap::literal(output.text().substr(0, output.text().find_last_not_of('\n') + 1), output.taint)
                 : output;
    }
    default:
      return walker_.eval(node[0]);
  }
}

}  // namespace pkgward
