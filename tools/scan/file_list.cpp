#include "tools/scan/file_list.h"

#include <algorithm>

#include "analyzer/support/digest.h"
#include "analyzer/support/path.h"

namespace pkgward {
namespace {

bool holds_machine_code(const File& file) {
  using namespace std::string_view_literals;
  // ELF, Mach-O in 32 and 64 bits and for several processors, and WebAssembly.
  constexpr std::array kMagic = {"\177ELF"sv, "\xCE\xFA\xED\xFE"sv, "\xCF\xFA\xED\xFE"sv, "\xCA\xFE\xBA\xBE"sv,
                                 "\0asm"sv};
  constexpr std::array kExtensions = {".node"sv, ".so"sv, ".pyd"sv, ".dll"sv, ".dylib"sv, ".exe"sv, ".wasm"sv};
  const std::string_view head = std::string_view(file.content).substr(0, 64);
  return std::ranges::count(kExtensions, extension_of(file.path)) != 0 ||
         (head.starts_with("MZ") && head.find('\0') != std::string_view::npos) ||
         std::ranges::any_of(kMagic, [&](std::string_view magic) { return head.starts_with(magic); });
}

}  // namespace

std::vector<ListedFile> list_files(const Package& package) {
  std::vector<ListedFile> files;
  files.reserve(package.files.size());
  for (const File& file : package.files)
    files.push_back({file.path, file.size, file.held() ? sha256_hex(file.content) : "", holds_machine_code(file)});
  return files;
}

}  // namespace pkgward
