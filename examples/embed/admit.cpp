// Tells whether a package may be admitted, with the exit statuses of `pkgward scan`.

#include <pkgward/pkgward.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: admit ARCHIVE\n";
    return 2;
  }
  const pkgward::api::Report report = pkgward::api::Scanner().scan_path(argv[1]);
  if (report.verdict == pkgward::api::Verdict::kError) {
    std::cerr << report.error << '\n';
    return 2;
  }
  std::cout << report.name << (report.passes() ? " is admitted\n" : " is refused\n");
  for (const pkgward::api::Finding& finding : report.findings) {
    std::cout << "  " << finding.file << ':' << finding.line << ": " << finding.message << '\n';
  }
  if (report.verdict == pkgward::api::Verdict::kBlock) std::cout << "It holds a hostile chain.\n";
  return report.passes() ? 0 : 1;
}
