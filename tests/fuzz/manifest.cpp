#include "analyzer/ecosystem/manifest.h"

#include "analyzer/archive/reader.h"
#include "tests/fuzz/fuzz.h"

void pkgward::fuzz(std::string_view input) {
  const Package package = package_of_files(files_of_input(input));
  const File* packument = package.find("packument.json");
  read_manifest(package,
                {.registry_manifest = packument != nullptr ? packument->content : "", .sibling_names = {"dem0"}});
}
