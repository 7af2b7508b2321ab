#include "analyzer/frontend/windows/script_reader.h"

#include <cctype>

#include "analyzer/support/text.h"

namespace pkgward::frontend::windows {

bool is_name_byte(char byte) { return std::isalnum(static_cast<unsigned char>(byte)) != 0 || byte == '_'; }

ScriptReader::ScriptReader(std::string_view source, SymbolTable& symbols, const LoweringOptions& options)
    : text_(source),
      at_(static_cast<uint32_t>(source.size() - without_bom(source).size())),
      end_(static_cast<uint32_t>(source.size())),
      build_(symbols),
      log_(options.max_depth),
      max_depth_(options.max_depth) {
  // UTF-16 would otherwise read as harmless words.
  if (source.find('\0') != std::string_view::npos) log_.add(ir::Gap::Kind::kUnknownEncoding, 0, end_);
}

bool ScriptReader::next_is(std::string_view token) const {
  return std::ranges::equal(rest().substr(0, token.size()), token, {}, [](char byte) {
    return static_cast<char>(std::tolower(static_cast<unsigned char>(byte)));
  });
}

bool ScriptReader::accept(std::string_view token) {
  if (!next_is(token)) return false;
  advance(token.size());
  return true;
}

bool ScriptReader::accept_keyword(std::string_view keyword) {
  const char after = peek(keyword.size());
  return !is_name_byte(after) && after != '-' && after != '.' && after != '\\' && accept(keyword);
}

std::string_view ScriptReader::take_name(std::string_view also) {
  const uint32_t begin = at_;
  while (is_name_byte(peek()) || next_is_one_of(also)) advance();
  return text_.substr(begin, at_ - begin);
}

void ScriptReader::skip_line() { advance(std::min(rest().size(), rest().find_first_of("\r\n"))); }

ScriptReader::Ir ScriptReader::give_up() {
  at_ = end_;
  return make(Op::kOpaque, at_);
}

ScriptReader::Ir ScriptReader::make(Op op, uint32_t offset, const Operands& operands, Operator oper) {
  ir::Node* node = build_.make(op, offset, operands);
  node->oper = oper;
  return bounded(node);
}

ScriptReader::Ir ScriptReader::bounded(Ir node) {
  uint64_t height = 0;
  for (Ir operand : node->operands) {
    const auto found = heights_.find(operand);
    height = std::max(height, found != heights_.end() ? found->second + 1 : 1);
  }
  if (height > max_depth_) {
    log_.add(ir::Gap::Kind::kTooDeep, node->offset, std::max(at_, node->offset));
    return build_.make(Op::kOpaque, node->offset);
  }
  if (height > 0) heights_[node] = height;
  return node;
}

ScriptReader::Ir ScriptReader::environment_variable(uint32_t offset, std::string_view variable) {
  std::string upper(variable);
  for (char& byte : upper) byte = static_cast<char>(std::toupper(static_cast<unsigned char>(byte)));
  return name(offset, upper);
}

ScriptReader::Ir ScriptReader::define(uint32_t begin, const std::string& called, Ir body) {
  auto* defined = build_.create<Defined>();
  defined->name = build_.intern(called);
  defined->begin = begin;
  defined->end = at_;
  defined->parameters = make(Op::kList, begin);
  defined->body = body;
  ir::Node* value = build_.make(Op::kFunction, begin);
  value->function = defined;
  return make(Op::kAssign, begin, {name(begin, std::string(ir::kMemberPrefix) + called), value});
}

ScriptReader::Ir ScriptReader::command_name(Ir word) {
  return word->op == Op::kText ? build_.text(word->offset, lowercase(word->text)) : word;
}

std::optional<ScriptReader::Redirection> ScriptReader::accept_redirection() {
  if (accept("<")) return Redirection{Operator::kReadFile, false};
  const char stream = next_is_one_of("123456*") && peek(1) == '>' ? peek() : '\0';
  if (stream != '\0') advance();
  if (!accept(">")) return std::nullopt;
  if (accept("&")) {
    advance();
    return Redirection{Operator::kNone, false};
  }
  return Redirection{accept(">") ? Operator::kAppendFile : Operator::kWriteFile, stream > '1'};
}

ScriptReader::Ir ScriptReader::redirect(Ir body, Redirection redirection, Ir file) {
  const bool discards = file->op == Op::kNull || (file->op == Op::kText && lowercase(file->text) == "nul");
  if (discards) file = build_.text(file->offset, "/dev/null");
  if (!redirection.of_errors) return make(Op::kRedirect, body->offset, {body, file}, redirection.oper);
  // Redirecting errors leaves the output where it was.
  if (discards) return body;
  Ir nothing = make(Op::kCommand, file->offset, {build_.text(file->offset, ":")});
  return make(Op::kBlock, body->offset, {make(Op::kRedirect, file->offset, {nothing, file}, redirection.oper), body});
}

}  // namespace pkgward::frontend::windows
