// The instructions that only shells have. A command's output goes to its process, and it yields its status.

#include "analyzer/flow/builtins/builtins.h"
#include "analyzer/flow/evaluator.h"
#include "analyzer/flow/labels.h"
#include "analyzer/model/hole.h"
#include "analyzer/support/text.h"

namespace pkgward {

Value Evaluator::capture(const ir::Node& body, const Value& input) {
  const Restore given(host.process.input, input);
  const Restore output(host.process.output, Heap::literal(""));
  const Value status = eval(body);
  // PowerShell prints the value of an expression.
  if (status.is_string() && host.process.output.size == 0) return status;
  return heap.tainted(host.process.output, heap.taints.controls(status.taint));
}

void Evaluator::expand_word(const ir::Node& word, std::vector<Value>& words) {
  const bool splits = word.op == ir::Op::kFields;
  const Value value = eval(splits ? word[0] : word);
  if (value.is_list()) {
    heap.reserve(value.object->items.size() * sizeof(Value));
    words.insert(words.end(), value.object->items.begin(), value.object->items.end());
  } else if (splits && value.is_text()) {
    const std::string_view text = value.text();
    for (size_t at = text.find_first_not_of(" \t\n"); at != std::string_view::npos;) {
      const size_t end = std::min(text.find_first_of(" \t\n", at), text.size());
      heap.reserve(sizeof(Value));
      words.push_back(Heap::literal(text.substr(at, end - at), value.taint));
      at = text.find_first_not_of(" \t\n", end);
    }
  } else {
    words.push_back(text_of(value));
  }
}

Value Evaluator::eval_command(const ir::Node& node) {
  Launch launch{.site = site_of(node), .input = host.process.input};
  std::vector<Value> words;
  for (const ir::Node* word : node.operands) {
    if (word->op != ir::Op::kKeyword) {
      expand_word(*word, words);
      continue;
    }
    if (launch.environment.is_undefined()) launch.environment = Value::of(heap.make(Object::Type::kDict));
    heap.store(launch.environment.object, word->name, eval((*word)[0]));
  }
  if (words.empty() || flow_ != Flow::kNormal) return Value::unknown();
  if (words[0].is_known_string()) {
    const Symbol name = symbol(std::string(ir::kMemberPrefix).append(words[0].text()));
    for (Object* scope = frame_->scope; scope != nullptr; scope = scope->parent) {
      if (const Property* function = scope->find(name)) {
        return call(Value(function->value), {.site = launch.site, .args = {words.begin() + 1, words.end()}});
      }
    }
  }
  const Value output = host.run_command(words, launch);
  if (output.kind == Value::Kind::kBool) return output;
  host.print(output);
  return Value::unknown(heap.taints.controls(output.taint));
}

Value Evaluator::eval_redirect(const ir::Node& node) {
  const Site site = site_of(node);
  const Value word = text_of(eval(node[1]));
  const std::string_view path = word.is_text() ? word.text() : "";
  if (path.starts_with("/dev/tcp/") || path.starts_with("/dev/udp/")) {
    const Value address = heap.text(replace_all(path.substr(9), "/", ":"), word.taint);
    const Value sent =
        capture(node[0], heap.tainted(host.process.input.is_undefined() ? Value::unknown() : host.process.input,
                                      mark(label::kSocket, site, address.text())));
    emit("network.send", site, {{"destination", address}, {"payload", sent}});
    // A bare `exec` keeps the socket open for the commands that follow.
    if (node[0].op == ir::Op::kCommand && node[0].operands.size() == 1 && node[0][0].op != ir::Op::kKeyword &&
        known_text(eval(node[0][0])) == "exec")
      host.process.input = Value::unknown(mark(label::kSocket, site, address.text()));
    return Value::unknown();
  }
  if (node.oper == ir::Operator::kFeedText || node.oper == ir::Operator::kReadFile) {
    const Restore input(host.process.input, node.oper == ir::Operator::kFeedText ? word : host.read_file(word, site));
    return eval(node[0]);
  }
  const Value output = capture(node[0], host.process.input);
  if (path != "/dev/null") host.write_file(word, output, site);
  return Value::unknown(heap.taints.controls(output.taint));
}

Value Evaluator::eval_shell(const ir::Node& node) {
  switch (node.op) {
    case ir::Op::kCommand:
      return eval_command(node);
    case ir::Op::kRedirect:
      return eval_redirect(node);
    case ir::Op::kBackground: {
      const Restore detached(host.process.detached, true);
      run_child([&] { eval(node[0]); });
      flow_ = Flow::kNormal;
      return Value::unknown();
    }
    case ir::Op::kPipeline: {
      Value passed = host.process.input;
      for (const ir::Node* stage : node.operands) {
        run_child([&] { passed = capture(*stage, passed); });
        flow_ = Flow::kNormal;
      }
      host.print(passed);
      return Value::unknown(heap.taints.controls(passed.taint));
    }
    case ir::Op::kCapture: {
      const Restore folder(host.process.folder, host.process.folder);
      Value output;
      run_child([&] { output = capture(node[0], host.process.input); });
      flow_ = Flow::kNormal;
      if (node.has(ir::kAsFile)) {
        const Value path = heap.text(fmt::format("{}/fd/{}", hole::kTemporary, node.offset));
        host.write_file(path, output, site_of(node));
        return path;
      }
      return output.is_text()
                 ? Heap::literal(output.text().substr(0, output.text().find_last_not_of('\n') + 1), output.taint)
                 : output;
    }
    default:
      return eval(node[0]);
  }
}

}  // namespace pkgward
