#include "analyzer/match/rule.h"
#include "analyzer/model/models.h"
#include "tests/fuzz/fuzz.h"

void pkgward::fuzz(std::string_view input) {
  const std::vector<File> files = files_of_input(input);
  std::vector<EmbeddedFile> texts;
  texts.reserve(files.size());
  for (const File& file : files) texts.push_back({file.path, file.content});
  const Models models(texts, true);
  load_rules(texts, models.vocabulary());
}
