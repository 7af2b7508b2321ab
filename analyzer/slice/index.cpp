#include "analyzer/slice/index.h"

#include <algorithm>

#include "analyzer/ecosystem/resolver.h"
#include "analyzer/frontend/skim.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

constexpr uint16_t kImportKeyword = 1 << 8;
constexpr uint16_t kScheme = 1 << 9;
constexpr uint16_t kConstructor = 1 << 10;
constexpr size_t kLongestSpecifier = 512;
constexpr size_t kLongestImport = 8192;

// `\x65` or `\u0065` for a letter, which no honest writer needs.
bool escapes_letter(std::string_view word) {
  const std::string_view digits = word.starts_with("u00") ? word.substr(3)
                                  : word.starts_with('x') ? word.substr(1)
                                                          : "";
  return digits.size() >= 2 && ((digits[0] == '6' && digits[1] != '0') || (digits[0] == '7' && digits[1] <= '9'));
}

// After any other word and a blank, a name is prose, a declaration or a test of its type.
bool may_precede_value(std::string_view word) {
  constexpr auto kKeywords = std::to_array<std::string_view>(
      {"new", "return", "await", "yield",   "else",   "void",   "case",   "default", "do",
       "in",  "of",     "throw", "extends", "delete", "typeof", "and",    "or",      "not",
       "if",  "elif",   "while", "assert",  "raise",  "with",   "import", "from",    "is"});
  return std::ranges::count(kKeywords, word) != 0;
}

// A unit may be made of a part of its file, or of its decoded form.
std::optional<ir::Ranges> inert_known_to(ir::Unit* unit, const File& file) {
  const bool is_whole = unit != nullptr && unit->text().data() == file.content.data() && language_of(file) &&
                        unit->text().size() == file.content.size();
  return is_whole ? unit->take_inert_ranges() : std::nullopt;
}

}  // namespace

bool any_in(const std::vector<uint32_t>& sorted_offsets, uint32_t begin, uint32_t end) {
  const auto first = std::ranges::lower_bound(sorted_offsets, begin);
  return first != sorted_offsets.end() && *first < end;
}

class Indexer::Pass {
 public:
  Pass(const Indexer& indexer, std::string_view text, Language language, std::optional<ir::Ranges> inert)
      : indexer_(indexer), text_(text), language_(language), index_{.inert = std::move(inert)} {}

  FileIndex run() {
    for_each_word(text_, [&](size_t begin, size_t end) {
      const std::string_view word = text_.substr(begin, end - begin);
      if (is_host_path(begin, word)) index_.sources.push_back(static_cast<uint32_t>(begin));
      if (const uint16_t kinds = indexer_.words_.find(word)) {
        note_word(kinds, begin, end);
      } else if (before(begin) == '\\' && escapes_letter(word) && is_in_name(begin, end)) {
        index_.sinks.push_back(static_cast<uint32_t>(begin));
      } else if (is_wallet_shape(begin, word)) {
        index_.sinks.push_back(static_cast<uint32_t>(begin));
      }
      return true;
    });
    // Python folds look-alike letters in names, and may be in another encoding.
    if (indexer_.family_ == Family::kPython) note_respelled_python();
    return std::move(index_);
  }

 private:
  char before(size_t at) const { return at > 0 ? text_[at - 1] : '\n'; }
  char at(size_t offset) const { return offset < text_.size() ? text_[offset] : '\n'; }
  static bool is_quote(char c) { return c == '"' || c == '\'' || c == '`'; }

  std::string_view word_ending_at(size_t end) const {
    size_t begin = end;
    while (begin > 0 && end - begin < kLongestSpecifier && is_word_byte(text_[begin - 1])) --begin;
    return text_.substr(begin, end - begin);
  }

  // A string becomes code only through a sink outside it. Comments and strings are found only in a file that needs it.
  bool is_inert(size_t offset) {
    auto& inert = index_.inert;
    if (!inert) inert = inert_ranges(language_, text_);
    const auto next = std::ranges::upper_bound(*inert, offset, {}, &std::pair<uint32_t, uint32_t>::first);
    return next != inert->begin() && offset < std::prev(next)->second;
  }

  // As the inside of a string does, and a line of a comment seldom.
  bool follows_quote(size_t offset) const {
    constexpr size_t kLookBack = 200;
    const std::string_view before = text_.substr(offset - std::min(offset, kLookBack), std::min(offset, kLookBack));
    const size_t last = before.find_last_of("\"'`\n");
    return last != std::string_view::npos && before[last] != '\n';
  }

  // "/etc/", "~/.vimrc", "/.ssh".
  bool is_host_path(size_t begin, std::string_view word) const {
    if (before(begin) == '.')
      return before(begin - 1) == '/' ||
             (is_quote(before(begin - 1)) && word.size() > 2 && at(begin + word.size()) == '/');
    return before(begin) == '/' &&
           (before(begin - 1) == '~' ||
            (is_quote(before(begin - 1)) && (word == "etc" || word == "var" || word == "proc" || word == "sys")));
  }

  // The count in a pattern for wallet addresses: `]{40}`, `]{25,34}`.
  bool is_wallet_shape(size_t begin, std::string_view word) const {
    if (word.size() != 2 || before(begin) != '{' || before(begin - 1) != ']') return false;
    return word == "40" || word == "64" || (word >= "25" && word <= "39" && at(begin + 2) == ',');
  }

  void note_sink(size_t offset) {
    if (!is_inert(offset)) index_.sinks.push_back(static_cast<uint32_t>(offset));
  }

  // Of an escape: not alone, and no end of a range of characters.
  bool is_in_name(size_t begin, size_t end) const {
    const size_t digits_end = begin + (text_[begin] == 'u' ? 5 : 3);
    return (is_word_byte(before(begin - 1)) || end > digits_end || at(end) == '\\') && at(end) != '-';
  }

  char before_blanks(size_t offset) const {
    const size_t last = text_.substr(0, offset).find_last_not_of(" \t\r\n");
    return last == std::string_view::npos ? '\n' : text_[last];
  }

  bool is_used(size_t begin, size_t end) const {
    if (at(end) == ':' && (before_blanks(begin) == '{' || before_blanks(begin) == ',')) return false;
    if (is_quote(before(begin)) && is_quote(at(end))) return false;
    const std::string_view rest = text_.substr(end);
    if ((rest.starts_with(".prototype") && !rest.starts_with(".prototype.constructor")) ||
        rest.starts_with(".toString"))
      return false;
    if (before(begin) != ' ' || !is_word_byte(before(begin - 1)) || indexer_.family_ == Family::kShell) return true;
    const std::string_view previous = word_ending_at(begin - 1);
    return may_precede_value(previous) && (previous != "typeof" || at(end) != ' ');
  }

  bool is_member(size_t begin) const { return before(begin) == '.' && before(begin - 1) != '.'; }

  // What stands before the dot is of this kind, or is no name at all.
  bool is_member_of(AnchorKind kind, size_t begin) const {
    if (!is_member(begin)) return false;
    const std::string_view receiver = word_ending_at(begin - (before(begin - 1) == '?' ? 2 : 1));
    if (!receiver.empty()) return (indexer_.words_.find(receiver) & kind) != 0;
    return before_blanks(begin - 1) == ')' || before_blanks(begin - 1) == ']' || before(begin - 1) != ' ' ||
           indexer_.family_ != Family::kPython;
  }

  void note_library(std::string_view name, size_t offset) {
    const uint16_t kinds = indexer_.models_.anchors_of_library(name);
    if ((kinds & kSource) != 0) index_.sources.push_back(static_cast<uint32_t>(offset));
    if ((kinds & kFileSink) != 0) index_.file_sinks.push_back(static_cast<uint32_t>(offset));
  }

  void note_word(uint16_t kinds, size_t begin, size_t end) {
    const bool is_address = (kinds & kScheme) != 0 && text_.substr(end).starts_with("://") && follows_quote(begin);
    if (is_address || (kinds & kSource) != 0) index_.sources.push_back(static_cast<uint32_t>(begin));
    if ((kinds & kFileSink) != 0) index_.file_sinks.push_back(static_cast<uint32_t>(begin));
    if ((kinds & (kImportKeyword | kLoader)) != 0) {
      if (is_quote(before(begin)) && is_quote(at(end))) return;
      if (indexer_.family_ == Family::kJavaScript) return note_javascript_import(kinds, begin, end);
      if ((kinds & kLoader) != 0) return note_sink(begin);
      return note_python_import(begin, end);
    }
    const bool climbs =
        (kinds & kConstructor) != 0 && (text_.substr(end).starts_with(".constructor") ||
                                        (before(begin) == '.' && text_.substr(0, begin - 1).ends_with("})")) ||
                                        text_.substr(0, begin).ends_with("{}))."));
    const bool is_root = (kinds & (kGlobalObject | kBroadModule)) != 0 && !is_member(begin);
    const bool is_indexed = is_root && at(end) == '[';
    const bool is_aliased = is_root && (kinds & kBroadModule) != 0 && before_blanks(begin) == '=' &&
                            contains(";,\r\n", std::string(1, at(end)));
    const bool is_named = (kinds & kAnySink) != 0 || is_aliased ||
                          ((kinds & kMemberSink) != 0 && is_member_of(kBroadModule, begin)) ||
                          ((kinds & kGlobalSink) != 0 && (!is_member(begin) || is_member_of(kGlobalObject, begin)));
    if (climbs || is_indexed || (is_named && is_used(begin, end))) note_sink(begin);
  }

  void note_javascript_import(uint16_t kinds, size_t begin, size_t end) {
    const std::string_view rest = text_.substr(end, kLongestSpecifier);
    const size_t next = std::min(rest.find_first_not_of(" \t\r\n"), rest.size());
    const bool is_call = at(end + next) == '(';
    const size_t open = is_call ? std::min(rest.find_first_not_of(" \t\r\n", next + 1), rest.size()) : next;
    const bool is_from = text_[begin] == 'f';
    if (is_from && is_call) return;
    if (!is_quote(at(end + open))) {
      // A computed name, or the loader itself handed on.
      const bool is_value = (kinds & kLoader) != 0 && !is_word_byte(at(end + next)) && at(end + next) != '.' &&
                            is_used(begin, end) && !contains("-:=!", std::string(1, at(end + next)));
      if (is_call || is_value || ((kinds & kLoader) != 0 && contains(rest.substr(0, next), "\n"))) note_sink(begin);
      return;
    }
    const size_t close = std::min(rest.find(rest[open], open + 1), rest.size());
    std::string_view name = rest.substr(open + 1, close - open - 1);
    index_.specifiers.push_back(name);
    note_library(name, begin);
    if (name.starts_with("node:")) name.remove_prefix(5);
    const ApiModels& models = indexer_.models_;
    const bool is_whole = !is_call || trim(rest.substr(std::min(close + 1, rest.size()))).starts_with(')');
    if (!is_whole || contains_any(name, "$\\:") || (models.leads_to_effect(name) && !models.is_broad(name))) {
      note_sink(begin);
    }
  }

  // Up to the end of its line, or of its brackets.
  std::string_view import_statement(size_t start) const {
    const std::string_view rest = text_.substr(start, kLongestImport);
    size_t cut = rest.find('\n');
    while (cut != std::string_view::npos && trim(rest.substr(0, cut)).ends_with('\\')) cut = rest.find('\n', cut + 1);
    return rest.substr(0, contains(rest.substr(0, cut), "(") ? rest.find(')', cut) : cut);
  }

  void note_python_import(size_t begin, size_t end) {
    const bool is_from = text_[begin] == 'f';
    if (!is_from && begin < from_ends_at_) return;
    const std::string_view line = import_statement(end);
    const ApiModels& models = indexer_.models_;
    bool leads_on = line.size() == kLongestImport;
    bool in_broad_module = false;
    bool is_first = true;
    for_each_word(line, [&](size_t first, size_t last) {
      const std::string_view name = line.substr(first, last - first);
      if (is_from && name == "import" && from_ends_at_ < end) from_ends_at_ = end + last;
      if (in_broad_module) {
        leads_on = leads_on || (!is_from && name == "as") || (indexer_.words_.find(name) & kMemberSink) != 0;
      }
      const bool is_root = (std::exchange(is_first, false) || !is_from) && first > 0 && line[first - 1] != '.';
      if (is_root) note_library(name, begin);
      if (!is_root || !models.leads_to_effect(name)) return true;
      const std::string_view path = line.substr(first, line.find_first_of(" ,;\t\r\n\\", first) - first);
      in_broad_module = in_broad_module || models.is_broad(name);
      // A submodule that has models, none of them a sink, as `urllib.parse` is.
      const bool is_harmless = is_from && models.leads_to_model(path) && !models.leads_to_effect(path);
      leads_on = leads_on || (models.is_broad(name) ? contains(line, "*") : !is_harmless);
      return true;
    });
    if (!leads_on) return;
    note_sink(begin);
    index_.imports_all = index_.imports_all || (contains(line, "*") && !is_inert(begin));
  }

  void note_respelled_python() {
    const std::string_view head = text_.substr(0, text_.find('\n', text_.find('\n') + 1));
    const bool is_recoded =
        contains(head, "coding") && !contains(lowercase(head), "utf-8") && !contains(lowercase(head), "utf8");
    // Full-width and mathematical letters, in UTF-8.
    const bool has_lookalikes = contains(text_, "\xEF\xBD") || contains(text_, "\xF0\x9D");
    if (!is_recoded && !has_lookalikes) return;
    index_.sinks.insert(index_.sinks.begin(), 0);
    index_.imports_all = true;
  }

  const Indexer& indexer_;
  std::string_view text_;
  Language language_;
  size_t from_ends_at_ = 0;  // of the last `from ... import`
  FileIndex index_;
};

Indexer::Indexer(const ApiModels& models, Family family) : models_(models), family_(family) {
  for (const auto& [word, kinds] : models.anchors()) words_.add(word, kinds);
  for (const std::string_view word : {"http", "https", "ws", "wss"}) words_.add(word, kScheme);
  if (family == Family::kShell) return;
  for (const std::string_view word : {"import", "from"}) words_.add(word, kImportKeyword);
  if (family == Family::kJavaScript) words_.add("constructor", kConstructor);
}

FileIndex Indexer::index(std::string_view text, Language language, std::optional<ir::Ranges> inert) const {
  return Pass(*this, text, language, std::move(inert)).run();
}

const FileIndex& Indexes::of(const File& file, Family family, ir::Unit* unit) {
  const auto [entry, is_new] = indexes_.try_emplace(&file);
  if (!is_new) return entry->second;
  std::optional<Indexer>& indexer = indexers_[static_cast<size_t>(family)];
  if (!indexer) indexer.emplace(models_.apis(family), family);
  return entry->second =
             indexer->index(file.content, language_of(file).value_or(Language::kShell), inert_known_to(unit, file));
}

const FileIndex& Indexes::with_inert(const Module& module) {
  const File& file = *module.file;
  of(module);
  FileIndex& index = indexes_[&file];
  if (!index.inert) index.inert = inert_known_to(module.unit.get(), file);
  if (!index.inert) index.inert = inert_ranges(language_of(file).value_or(Language::kShell), file.content);
  return index;
}

bool Indexes::is_anchor(std::string_view word, Family family) const {
  const Anchors& anchors = models_.apis(family).anchors();
  const auto found = anchors.find(word);
  return word == "constructor" || (found != anchors.end() && (found->second & (kGlobalSink | kAnySink | kLoader)) != 0);
}

}  // namespace pkgward
