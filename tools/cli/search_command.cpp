#include <nlohmann/json.hpp>
#include <set>

#include "analyzer/report/escape.h"
#include "analyzer/report/indicators.h"
#include "analyzer/report/json.h"
#include "tools/cli/commands.h"
#include "tools/cli/gate_flags.h"
#include "tools/cli/output.h"
#include "tools/cli/stored_package.h"
#include "tools/mirror/search.h"

namespace pkgward {
namespace {

struct SearchFlags {
  std::string host;
  std::string path;
  std::string rule;
  std::string store;
  std::string format = "text";
};

std::string matches_text(const SearchResult& result, const Question& question) {
  std::string text;
  for (const auto& [package, evidence] : result.matches) {
    text += fmt::format("{}  {}  {}\n", for_terminal(package_id(package)), name_of(package.verdict), package.sha256);
    for (const auto& [words, phase, file, line] : evidence) {
      const std::string phrase =
          fmt::format("{}:{}: {}, {}", file, line, when(phase), defanged(words, {question.host}));
      text += "  " + for_terminal(phrase) + "\n";
    }
  }
  return text;
}

int run_search(const SearchFlags& flags) {
  const Question question(flags.host, flags.path, flags.rule);
  SearchResult all;
  std::set<std::string> known;
  for (const std::string& location : stores_to_read(flags.store)) {
    SearchResult result = search_store(*open_store(location), question, "", SIZE_MAX);
    all.searched += result.searched;
    for (SearchMatch& match : result.matches) {
      if (known.insert(match.package.sha256).second) all.matches.push_back(std::move(match));
    }
  }
  std::ranges::stable_sort(all.matches, {}, [](const SearchMatch& match) { return package_id(match.package); });
  write_output(flags.format == "json" ? json_text(search_json(all)) + '\n' : matches_text(all, question));
  print_warning(fmt::format("found {} among {}", all.matches.size(), counted(all.searched, "stored archive")));
  return all.matches.empty() ? kExitPassed : kExitRefused;
}

}  // namespace

void add_search_command(Command& root) {
  const auto flags = std::make_shared<SearchFlags>();
  Command command =
      root.subcommand("search", "Find the scanned packages that contact a host, use a path or match a rule");
  command.option("--host", "HOST", flags->host, "It contacts this host or one below it; a URL or defanged text will do")
      .option("--path", "PATH", flags->path, "It reads, writes or deletes a path that holds this text")
      .option("--rule", "ID", flags->rule, "It has a finding of this rule or category; * stands for any text")
      .option("--store", "PATH|URL", flags->store, "The store to search; by default the user's own and the mirror's")
      .choice("-f,--format", {"text", "json"}, flags->format, "The output's format; json is not defanged")
      .footer("A package must fit every flag. Exit status: 0 if none does, 1 if one does, 2 after a fault.");
  command.run([flags] { return run_search(*flags); });
}

}  // namespace pkgward
