// Prints what the archive reader sees, for the comparison with real installers: a line for each file of each reading,
// with the reading's number (0 is the installer's), the content's digest and the path in hex.

#include <fstream>
#include <iostream>
#include <sstream>

#include "analyzer/archive/reader.h"
#include "analyzer/support/digest.h"

int main(int argc, char** argv) try {
  using namespace pkgward;
  if (argc != 2) return 2;
  std::ostringstream bytes;
  bytes << std::ifstream(argv[1], std::ios::binary).rdbuf();
  const Package package = read_package(ByteSource(bytes.view()), {.name = argv[1]});
  for (size_t number = 0; number <= package.other_readings.size(); ++number) {
    for (const File& file : (number == 0 ? package : package.other_readings[number - 1]).files) {
      std::cout << number << ' ' << sha256_hex(file.content) << ' ' << to_hex(file.path) << '\n';
    }
  }
  return 0;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
