#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"
#include "analyzer/support/words.h"
#include "analyzer/world/world.h"

namespace pkgward {
namespace {

constexpr uint64_t kStepsToParseAByte = 2;
constexpr size_t kShortestGeneratedCode = 256;

// Encoded data has few blanks, long runs of letters and digits, or bytes that are no text.
bool is_readable(std::string_view content) {
  constexpr size_t kLongestWord = 56;
  constexpr size_t kMostBytesForABlank = 20;
  if (content.size() > kMostBytesForABlank * static_cast<size_t>(std::ranges::count(content, ' '))) return false;
  size_t run = 0;
  return std::ranges::all_of(content, [&](char c) {
    run = is_word_byte(c) || c == '+' || c == '/' || c == '\n' ? run + 1 : 0;
    return run <= kLongestWord && (c >= ' ' || c == '\n' || c == '\r' || c == '\t');
  });
}

// Code generators make short names from character codes. Whatever else they write stands in their source.
bool has_only_words_of(std::string_view source, std::string_view code) {
  constexpr size_t kLongestMadeName = 2;
  std::unordered_set<std::string_view> missing;
  for_each_word(code, [&](size_t begin, size_t end) {
    if (end - begin > kLongestMadeName && std::isdigit(code[begin]) == 0)
      missing.insert(code.substr(begin, end - begin));
    return true;
  });
  missing.erase("function");  // which wraps a compiled body
  for_each_word(source, [&](size_t begin, size_t end) {
    missing.erase(source.substr(begin, end - begin));
    return !missing.empty();
  });
  return missing.empty();
}

}  // namespace

Layers::Layers(World& world) : world_(world), heap_(world.heap) {}

Module* Layers::layer_of(const Value& code, Language language, Site site) {
  const std::string_view text = code.text();
  if (trim(text).empty() || trim(text) == hole::kUnknown) return nullptr;
  const auto [entry, is_new] = layers_.try_emplace({text, language, code.taint});
  if (!is_new) return entry->second;
  heap_.step(text.size() * kStepsToParseAByte);

  std::vector<Source>& sources = world_.recorder.facts.sources;
  const Taint concealment = heap_.taints.only(code.taint, label::kConcealed);
  Source source{sources[site.source].file, text, language, true, site};
  for (const Mark& mark : heap_.taints.marks(concealment)) {
    const std::string encoding = mark.label->name.substr(label::kConcealed.size() + 1);
    if (std::ranges::count(source.encodings, encoding) == 0) source.encodings.push_back(encoding);
  }
  const Module* holder = world_.control.module();
  Module& module = world_.modules.add_layer(Module{.file = holder != nullptr ? holder->file : nullptr,
                                                   .source = static_cast<uint32_t>(sources.size()),
                                                   .family = family_of(language),
                                                   .layer_depth = layer_depth_ + 1,
                                                   .partial = hole::is_in(text),
                                                   .concealment = concealment,
                                                   .holes = world_.unquote(code.taint)},
                                            language, text);
  sources.push_back(std::move(source));
  return entry->second = &module;
}

// Evaluating an unknown part of one of the package's own readable files is treated as evaluating the whole file.
std::optional<Value> Layers::evaluate_source_of(const Value& text, Language language, const Evaluation& how) {
  const Taint sources = heap_.taints.merge(heap_.taints.only(text.taint, label::kSourceFile),
                                           heap_.taints.only(text.taint, label::kDataFile));
  if (sources == 0 || sources != heap_.taints.data(text.taint) || !text.is_text() ||
      trim(text.text()) != hole::kUnknown)
    return std::nullopt;
  std::optional<Value> result;
  for (const Mark& mark : heap_.taints.marks(sources)) {
    const File* file = world_.package.find(mark.detail);
    if (file == nullptr || !file->held() || (language_of(*file) != language && !is_readable(file->content)))
      return std::nullopt;
    // A template is not all code, so what does not parse in it is no gap.
    const Value whole = Heap::literal(file->content);
    const Value some =
        language_of(*file) == language ? whole : heap_.concat(whole, heap_.text("\n" + std::string(hole::kUnknown)));
    result = world_.control.fork(0, [&] { return evaluate(some, language, how); });
  }
  return Value::unknown(result->taint);
}

Value Layers::evaluate(const Value& code, Language language, const Evaluation& how) {
  if (code.is_callable()) return world_.calls.call(code, {.site = how.site});
  Value texts = world_.machine.text_of(code);
  // A shell has other quotes, and text that is nothing but the literal may have been cut out of it.
  const bool is_bare = texts.is_text() && trim(texts.text()) == hole::kUnknown;
  if (family_of(language) == Family::kShell || is_bare) texts.taint = world_.unquote(texts.taint);
  if (const Module* holder = world_.control.module(); holder != nullptr && texts.is_known_string() &&
                                                      texts.size > kShortestGeneratedCode &&
                                                      heap_.taints.has(texts.taint, label::kCharacterCodes)) {
    heap_.step(holder->unit->text().size() / 16);
    if (has_only_words_of(holder->unit->text(), texts.text()))
      texts.taint = heap_.taints.without(texts.taint, label::kCharacterCodes);
  }
  if (const auto result = evaluate_source_of(texts, language, how)) return *result;
  if (family_of(language) != Family::kShell) world_.loose_ends.note_code(texts, how.site);
  // A command line with an unknown argument is no more than the command, which is recorded when it runs.
  const bool is_command_line =
      family_of(language) == Family::kShell && how.path.is_undefined() &&
      std::ranges::none_of(texts.alternatives(), [](const Value& text) { return trim(text.text()) == hole::kUnknown; });
  if (!is_command_line || heap_.taints.has(texts.taint, label::kConcealed)) {
    const Value shown = is_command_line ? heap_.tainted(Heap::literal(texts.alternatives()[0].text()),
                                                        heap_.taints.only(texts.taint, label::kConcealed))
                                        : texts;
    world_.emit("code.eval", how.site,
                {{"language", Heap::literal(name_of(language))}, {"code", shown}, {"path", how.path}});
  }
  if (layer_depth_ >= world_.limits.decode_depth) {
    world_.emit("code.unread", how.site, {{"reason", Heap::literal("decode-depth")}});
    return Value::unknown(texts.taint);
  }
  Value result;
  for (const Value& choice : texts.alternatives()) {
    Module* module = layer_of(heap_.tainted(choice, texts.taint), language, how.site);
    const auto run = [&] {
      if (module == nullptr) return Value::unknown(texts.taint);
      Scope* scope = how.scope != nullptr ? how.scope : world_.modules.open_scope(*module, true);
      if (how.scope == nullptr && world_.process.main == nullptr) world_.process.main = module;
      const Restore depth(layer_depth_, layer_depth_ + 1);
      const Value last = world_.machine.walker.run_top_level(*module, scope, {how.site, ""}, how.self);
      return how.scope == nullptr && module->holder != nullptr
                 ? world_.members.peek(Value::of(module->holder), "exports")
                 : last;
    };
    result = texts.is_choice() ? heap_.join(result, world_.control.fork(0, run)) : run();
  }
  return result;
}

Value Layers::compile_function(const Value& parameters, const Value& body, Site site) {
  Value code = Heap::literal("(function(");
  for (const Value& part : {parameters, Heap::literal("){"), world_.machine.text_of(body), Heap::literal("\n})")}) {
    code = append_text(heap_, code, part);
  }
  Scope* globals = heap_.scope();
  globals->captured = true;
  const Value text = world_.machine.text_of(body);
  return evaluate(text.is_text() && text.text() == hole::kUnknown ? text : code, Language::kJavaScript,
                  {.site = site, .scope = globals});
}

}  // namespace pkgward
