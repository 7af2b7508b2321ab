#include "tools/policy/edit.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <memory>

#include "analyzer/support/error.h"
#include "analyzer/support/text.h"
#include "tools/base/text_file.h"
#include "tools/policy/policy.h"

namespace pkgward {
namespace {

using OpenFile = std::unique_ptr<FILE, int (*)(FILE*)>;

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  for (size_t position = 0; position < text.size();) {
    const char32_t code = next_code_point(text, position);
    std::string character;
    append_utf8(character, code);
    if (printable(character) != character) character = fmt::format("\\U{:08X}", static_cast<uint32_t>(code));
    quoted += (code == '"' || code == '\\' ? "\\" : "") + character;
  }
  return quoted + '"';
}

std::string toml_value(const PolicyField& field) {
  if (const auto* text = std::get_if<std::string>(&field.value)) return text->empty() ? "" : toml_string(*text);
  std::vector<std::string> items;
  for (const std::string& item : std::get<std::vector<std::string>>(field.value)) items.push_back(toml_string(item));
  return items.empty() ? "" : "[" + join(items, ", ") + "]";
}

}  // namespace

void replace_file(const std::filesystem::path& file, std::string_view content) {
  namespace fs = std::filesystem;
  const fs::path target = fs::weakly_canonical(file);
  const std::string draft = fmt::format("{}.{}.new", target.string(), getpid());
  const OpenFile out(std::fopen(draft.c_str(), "wxe"), std::fclose);
  std::error_code ignored;
  if (out && fs::exists(target)) fs::permissions(draft, fs::status(target).permissions(), ignored);
  if (!out || std::fwrite(content.data(), 1, content.size(), out.get()) != content.size() ||
      std::fflush(out.get()) != 0 || fsync(fileno(out.get())) != 0 || std::rename(draft.c_str(), target.c_str()) != 0) {
    const std::string cause = std::strerror(errno);
    if (out) fs::remove(draft, ignored);
    throw Error("cannot write {}: {}", file.string(), cause);
  }
}

void append_policy_table(const std::filesystem::path& file, std::string_view name,
                         const std::vector<PolicyField>& fields) {
  // Writers lock the folder, since the rename replaces the file's inode.
  const OpenFile folder(std::fopen(std::filesystem::absolute(file).parent_path().c_str(), "re"), std::fclose);
  if (!folder || flock(fileno(folder.get()), LOCK_EX) != 0) {
    throw Error("cannot write {}: {}", file.string(), std::strerror(errno));
  }
  std::string text = std::filesystem::exists(file) ? read_text_file(file) : "version = 1\n";
  if (contains(text, std::string_view("\0", 1))) throw Error("{}: save it as UTF-8, then try again", file.string());
  std::string table = fmt::format("{}\n[[{}]]\n", text.empty() || text.ends_with('\n') ? "" : "\n", name);
  for (const PolicyField& field : fields) {
    if (const std::string value = toml_value(field); !value.empty()) table += field.key + " = " + value + "\n";
  }
  text += contains(text, "\r\n") ? replace_all(table, "\n", "\r\n") : table;
  parse_policy(text, file);
  replace_file(file, text);
}

}  // namespace pkgward
