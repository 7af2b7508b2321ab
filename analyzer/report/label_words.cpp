#include "analyzer/report/label_words.h"

#include <algorithm>
#include <array>

#include "analyzer/report/wording.h"

namespace pkgward {

std::string words_for_labels(const std::vector<std::string>& labels) {
  struct Words {
    std::string_view prefix;
    std::string_view words;
  };
  // The first that fits counts.
  static constexpr auto kWords = std::to_array<Words>({
      {"credential.variable", "a secret variable"},
      {"credential.private", "private keys or stores"},
      {"credential.cookie", "the page's cookies"},
      {"credential", "credentials"},
      {"environment.names", "the names of all variables"},
      {"environment.picked", "variables that it picks by a prefix"},
      {"environment", "the whole environment"},
      {"identity", "the host's identity"},
      {"account", "an account's name"},
      {"personal", "personal data"},
      {"argument.intercepted", "intercepted arguments"},
      {"argument", "a caller's secret"},
      {"page", "what is typed into the page"},
      {"network", "an answer from the network"},
      {"concealed", "encoded text"},
      {"packaged", "one of the package's files"},
      {"host.variable", "a variable"},
      {"host.file", "a file of the host"},
      {"host.output", "a command's output"},
      {"host.platform", "the platform"},
      {"host.random", "a random number"},
      {"host", "data of the host"},
      {"check", "a checksum"},
      {"probe.ci", "a check for a CI runner"},
      {"probe.date", "the date"},
      {"probe.delay", "a wait"},
      {"probe.host", "the host name"},
      {"probe.user.id", "the user id"},
      {"probe.user", "the user name"},
      {"probe.vm", "a check for a virtual machine"},
      {"probe.container", "a check for a container"},
      {"probe.debugger", "a check for a debugger"},
      {"probe.locale", "the locale or time zone"},
      {"probe.country", "the country"},
      {"probe.terminal", "a check for a terminal"},
      {"probe.prompt", "a person's answer"},
      {"probe", "a check of its surroundings"},
      {"", "other data"},
  });
  std::vector<std::string> phrases;
  for (const std::string& label : labels) {
    const auto* found = std::ranges::find_if(kWords, [&](const Words& one) { return label.starts_with(one.prefix); });
    if (std::ranges::count(phrases, found->words) == 0) phrases.emplace_back(found->words);
  }
  return in_words(phrases);
}

}  // namespace pkgward
