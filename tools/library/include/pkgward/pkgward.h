#pragma once

// The analyzer as a library. Link pkgward::pkgward from find_package(pkgward).

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace pkgward::api {

// Mildest first.
enum class Verdict : unsigned char { kAllow, kSandbox, kReview, kBlock, kError };

// Text that comes from the package has its control and invisible characters spelled as escapes.
struct Finding {
  std::string rule;
  Verdict verdict = Verdict::kAllow;
  std::string file;
  unsigned line = 1;
  std::string message;
};

struct Report {
  Verdict verdict = Verdict::kError;
  std::string name;
  std::string version;
  std::string sha256;
  std::string error;              // the cause, when the verdict is kError
  std::vector<Finding> findings;  // gravest first
  std::string json;               // everything, as a line of `pkgward scan --format jsonl`

  bool passes() const { return verdict < Verdict::kReview; }
};

// Analyses in the calling process, with the built-in rules and limits. Threads may share one.
// What cannot be read gets the verdict kError; nothing is thrown for it.
class __attribute__((visibility("default"))) Scanner {
 public:
  Scanner();
  ~Scanner();

  // An archive, an unpacked package or a source file.
  Report scan_path(const std::filesystem::path& path) const;
  // An archive in memory. The name, such as "demo-1.0.0.tgz", helps to tell which installer it is for.
  Report scan_bytes(std::string_view bytes, const std::string& name) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pkgward::api
