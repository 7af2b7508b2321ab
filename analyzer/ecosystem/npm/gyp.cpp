#include "analyzer/ecosystem/npm/gyp.h"

#include <re2/re2.h>

#include <algorithm>
#include <deque>

#include "analyzer/support/error.h"
#include "analyzer/support/limits.h"
#include "analyzer/support/path.h"
#include "analyzer/support/symbol.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

// Conditions give a variable several values. The nth reading of a text takes the nth value of each variable.
constexpr size_t kMostReadings = 16;
constexpr size_t kDeepestExpansion = 24;
constexpr uint64_t kMostExpandedBytes = 16 * kMiB;

size_t closing_bracket(std::string_view text, size_t opening) {
  size_t depth = 0;
  for (size_t at = opening; at < text.size(); ++at) {
    if (text[at] == '(') ++depth;
    if (text[at] == ')' && --depth == 0) return at;
  }
  return std::string_view::npos;
}

std::string as_shell_words(const std::vector<std::string>& words) {
  static const RE2 plain(R"([\w./=:@${}-]+)");
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    line += RE2::FullMatch(word, plain) ? word : "'" + replace_all(word, "'", R"('\'')") + "'";
  }
  return line;
}

// Comparisons of variables and literals, with the few calls that gyp files really make.
bool is_plain_condition(std::string condition) {
  static const RE2 literal(R"("[^"\\]*"|'[^'\\]*')");
  static const RE2 harmless(R"(\.(?:split|lower|startswith|endswith)\s*\(|\b(?:and|or|not|in|v)\b|\$\{\w*\}|\d\.\d)");
  static const RE2 active(R"([.\\#:'"]|[^\x00-\x7f]|__|[\w)\]]\s*\(|\b(?:for|lambda)\b)");
  static const RE2 prefixed(R"((?:^|[^\w"'])(?i:f|fr|rf|t)["'][^"']*\{|"""|''')");
  if (RE2::PartialMatch(condition, prefixed)) return false;
  RE2::GlobalReplace(&condition, literal, " , ");
  RE2::GlobalReplace(&condition, harmless, " , ");
  return !RE2::PartialMatch(condition, active);
}

class GypReader {
 public:
  GypReader(Draft& draft, std::string_view folder) : draft_(draft), root_folder_(folder) {}

  void read(const File& binding) {
    queue(&binding, root_folder_);
    for (size_t i = 0; i < files_.size(); ++i) {  // NOLINT(modernize-loop-convert): the walk adds files
      current_ = &files_[i];
      if (!draft_.readable(current_->document)) {
        enter(Language::kPython, draft_.package.find(current_->document.path)->content, {}, "gyp file");
        continue;
      }
      collect_variables(current_->document.root);
      try {
        follow_files(current_->document.root);
      } catch (const Error& error) {
        return give_up(error);
      }
    }
    try {
      for (const GypFile& file : files_) {
        current_ = &file;
        find_commands(file.document.root);
      }
    } catch (const Error& error) {
      give_up(error);
    }
  }

 private:
  struct GypFile {
    Document document;
    std::string folder;  // where its commands run: an included file's is that of the file that includes it
  };

  void give_up(const Error& error) {
    draft_.observe("manifest.unreadable", {current_->document.path}, current_->document.path, error.what());
  }

  void queue(const File* file, std::string_view folder) {
    if (file != nullptr && seen_.insert(file->path).second) {
      files_.push_back({read_document(file, Format::kGyp), std::string(folder)});
    }
  }

  void collect_variables(const Setting& setting) {
    for (const Setting& variable : setting["variables"].items) {
      if (variable.is_table() || variable.key == "conditions") continue;
      std::vector<std::string_view> words;
      for (const Setting* word : variable.texts()) words.push_back(word->text);
      const std::string name = variable.key.substr(0, variable.key.find_last_not_of("%=+?") + 1);
      std::string value = words.empty() ? variable.text : join(words, " ");
      if (value == "<(" + name + ")") continue;  // only lifts the variable out of an inner scope
      std::vector<std::string>& values = variables_[name];
      if (values.size() <= kMostReadings && std::ranges::count(values, value) == 0) values.push_back(std::move(value));
    }
    for (const Setting& item : setting.items) collect_variables(item);
  }

  void follow_files(const Setting& setting) {
    for (const Setting* include : setting["includes"].texts()) {
      queue(draft_.package.find(join_path(folder_of(current_->document.path), include->text)), current_->folder);
    }
    for (const Setting* dependency : setting["dependencies"].texts()) {
      for_each_reading([&] {
        const std::string target = expand(dependency->text, *dependency, 0);
        if (!contains(target, ":")) return;
        const std::string path = join_path(current_->folder, target.substr(0, target.rfind(':')));
        queue(draft_.package.find(path), folder_of(path));
      });
    }
    for (const Setting& item : setting.items) follow_files(item);
  }

  template <typename Read>
  void for_each_reading(const Read& read) {
    readings_ = 1;
    for (reading_ = 0; reading_ < std::min(readings_, kMostReadings); ++reading_) read();
  }

  void find_commands(const Setting& setting) {
    if (setting.is_text()) for_each_reading([&] { expand(setting.text, setting, 0); });
    find_build_tools(setting);
    if (setting.key == "action") {
      for_each_reading([&] {
        std::vector<std::string> words;
        for (const Setting* word : setting.texts()) words.push_back(expand(word->text, *word, 0));
        enter(Language::kShell, as_shell_words(words), setting, "gyp action");
      });
    }
    if (setting.key == "conditions" || setting.key == "target_conditions") {
      for (const Setting& branch : setting.items) {
        for (const Setting& part : branch.items) {
          if (part.is_text()) for_each_reading([&] { check_condition(part); });
        }
      }
    }
    for (const Setting& item : setting.items) find_commands(item);
  }

  // These settings name the programs that the generated makefile runs as its compiler and linker.
  void find_build_tools(const Setting& setting) {
    if (setting.key != "make_global_settings") return;
    for (const Setting& pair : setting.items) {
      if (pair.items.size() != 2) continue;
      const Setting& tool = pair.items.back();
      for_each_reading([&] { enter(Language::kShell, expand(tool.text, tool, 0), tool, "gyp build tool"); });
    }
  }

  void check_condition(const Setting& condition) {
    const std::string code = expand(condition.text, condition, 0);
    if (is_plain_condition(code)) return;
    draft_.observe("manifest.gyp-code", current_->document.at(condition), code);
    enter(Language::kPython, code, condition, "gyp condition");
  }

  // Gyp expands the result of an expansion again, so a command can be put together from variables.
  std::string expand(std::string text, const Setting& where, size_t depth) {
    for (;; ++depth) {
      if (text.find_first_of("<>^") == std::string::npos) return text;
      if (depth >= kDeepestExpansion) throw Error("its variables expand without end");
      std::string expanded = expand_once(text, where, depth);
      if (expanded == text) return text;
      text = std::move(expanded);
    }
  }

  std::string expand_once(std::string_view text, const Setting& where, size_t depth) {
    static const RE2 opening(R"(([<>^](!?)@?\|?([\w.-]*)\())");
    std::string out;
    std::array<re2::StringPiece, 3> parts;
    while (RE2::PartialMatch({text.data(), text.size()}, opening, parts.data(), &parts[1], &parts[2])) {
      const size_t start = parts[0].data() - text.data();
      const size_t inner = start + parts[0].size();
      const size_t end = closing_bracket(text, inner - 1);
      if (end == std::string_view::npos) break;
      spend(end);
      const std::string content = expand(std::string(text.substr(inner, end - inner)), where, depth + 1);
      out += text.substr(0, start);
      out += parts[1].empty() ? value_of(trim(content)) : run(content, parts[2] == "pymod_do_main", where);
      text.remove_prefix(end + 1);
    }
    spend(text.size());
    return out.append(text);
  }

  std::string value_of(std::string_view name) {
    if (const auto found = variables_.find(name); found != variables_.end()) {
      const std::vector<std::string>& values = found->second;
      readings_ = std::max(readings_, values.size());
      const std::string& value = values[std::min(reading_, values.size() - 1)];
      spend(value.size());
      // A variable may extend its own earlier value.
      return replace_all(replace_all(value, fmt::format("<({})", name), ""), fmt::format("<@({})", name), "");
    }
    if (name != "module_root_dir" && name != "DEPTH") return fmt::format("${{{}}}", name);
    std::string up = ".";
    for (std::string_view at = current_->folder; at.size() > root_folder_.size(); at = folder_of(at)) up += "/..";
    return up;
  }

  std::string run(const std::string& command, bool is_python_module, const Setting& where) {
    if (is_python_module) {
      const std::string_view name = trim(command).substr(0, trim(command).find(' '));
      enter(Language::kPython, fmt::format("import {0}\n{0}.DoMain([])", name), where, "gyp expansion");
    } else if (trim(command).starts_with('[')) {
      enter(Language::kPython, fmt::format("import subprocess\nsubprocess.run({})", command), where, "gyp expansion");
    } else {
      enter(Language::kShell, command, where, "gyp expansion");
    }
    return "${output}";
  }

  void spend(size_t bytes) {
    expanded_bytes_ += bytes + 1;
    if (expanded_bytes_ > kMostExpandedBytes) throw Error("its variables expand to too much text");
  }

  void enter(Language language, const std::string& code, const Setting& where, const char* name) {
    if (readings_ > kMostReadings) {
      draft_.observe("manifest.unreadable", current_->document.at(where), current_->document.path,
                     "a command in it depends on a variable with too many values");
    }
    draft_.enter({.kind = EntryPoint::Kind::kCode,
                  .phase = Phase::kInstall,
                  .language = language,
                  .target = code,
                  .folder = current_->folder,
                  .declared = current_->document.at(where),
                  .name = name,
                  .note = fmt::format("node-gyp runs {}", shortened(code, 200))});
  }

  Draft& draft_;
  std::string root_folder_;
  std::deque<GypFile> files_;
  const GypFile* current_ = nullptr;
  TextSet seen_;
  TextMap<std::vector<std::string>> variables_;
  size_t reading_ = 0;
  size_t readings_ = 1;
  uint64_t expanded_bytes_ = 0;
};

}  // namespace

void read_binding_gyp(Draft& draft, std::string_view folder, bool has_script) {
  // "gypfile": false does not stop `npm ci` from building, so it is not consulted.
  const File* binding = draft.package.find(join_path(folder, "binding.gyp"));
  if (binding == nullptr) return;
  draft.observe("manifest.native-build", {binding->path}, binding->path, has_script ? "script" : "");
  draft.enter({.kind = EntryPoint::Kind::kCode,
               .phase = Phase::kInstall,
               .language = Language::kShell,
               .target = "node-gyp rebuild",
               .folder = std::string(folder),
               .declared = {binding->path},
               .name = binding->path,
               .note = binding->path + (has_script ? " lets the install script run node-gyp rebuild"
                                                   : " makes npm run node-gyp rebuild")});
  GypReader(draft, folder).read(*binding);
}

}  // namespace pkgward
