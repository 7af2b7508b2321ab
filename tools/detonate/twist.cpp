#include "tools/detonate/twist.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "analyzer/report/wording.h"
#include "analyzer/support/text.h"

namespace pkgward {
namespace {

using TwistKind = Twist::Kind;
using Twists = std::vector<Twist>;

constexpr size_t kMostTwistsOfGuard = 6;
constexpr std::time_t kDaySeconds = 86400;

std::optional<int64_t> whole_number(const std::string& text) {
  int64_t number = 0;
  static const RE2 digits(R"((-?\d{1,15})(?:\.\d+)?)");
  return RE2::FullMatch(text, digits, &number) ? std::optional(number) : std::nullopt;
}

// Sample strings that match a constant, which may be a simple regular expression such as ^(build|ci)-\d+$.
std::vector<std::string> examples_of(std::string constant) {
  static const RE2 first_of_class(R"(\[([^\]\\^])[^\]]*\])");
  static const RE2 repeated(R"((\w)\{([1-9])(?:,\d*)?\})");
  static const RE2 group(R"(\((?:\?:)?([^()|]*)[^()]*\))");
  static const RE2 syntax(R"(\\b|\.[*+]|[\\^$*+?])");
  if (constant.find_first_of("^$|\\[(*") == std::string::npos) return {constant};
  for (const auto& [name, example] : {std::pair("\\d", "1"), std::pair("\\w", "a"), std::pair("\\s", " ")})
    constant = replace_all(constant, name, example);
  RE2::GlobalReplace(&constant, first_of_class, "\\1");
  std::string letter;
  for (int count = 0; RE2::PartialMatch(constant, repeated, &letter, &count);)
    RE2::Replace(&constant, repeated, std::string(count, letter[0]));
  RE2::GlobalReplace(&constant, group, "\\1");
  RE2::GlobalReplace(&constant, syntax, "");
  std::vector<std::string> examples;
  for (const std::string_view choice : split(constant, '|')) {
    if (!choice.empty()) examples.emplace_back(choice);
  }
  return examples;
}

std::vector<std::string> examples_of(const Guard& guard) {
  std::vector<std::string> all;
  for (const std::string& constant : guard.compared) {
    if (printable(constant) == constant) std::ranges::move(examples_of(constant), std::back_inserter(all));
  }
  return all;
}

bool is_plain_name(const std::string& text) {
  static const RE2 name(R"([\w.][\w.-]{0,62})");
  return RE2::FullMatch(text, name) && text != "." && text != "..";
}

bool is_variable_name(const std::string& text) {
  static const RE2 name(R"([A-Za-z_]\w{0,127})");
  return RE2::FullMatch(text, name);
}

Twists name_twists(const Guard& guard, TwistKind kind) {
  Twists twists;
  for (const std::string& example : examples_of(guard)) {
    if (kind == TwistKind::kUser && whole_number(example)) {
      const int64_t number = whole_number(example).value_or(0);
      twists.push_back({TwistKind::kUserId, "", number > 0 && number < 65534 ? std::to_string(number) : "1000"});
    } else if (is_plain_name(example)) {
      twists.push_back({kind, "", example});
    }
  }
  return twists;
}

Twists path_twists(const Guard& guard) {
  Twists twists;
  for (const std::string& example : examples_of(guard)) {
    const bool is_home = example.starts_with("/home/") || guard.detail == "HOME";
    const std::string_view inner = std::string_view(example).substr(0, example.find_last_not_of('/') + 1);
    const std::string name(inner.substr(inner.rfind('/') + 1));
    if (!is_plain_name(name) || whole_number(name)) continue;
    twists.push_back({is_home ? TwistKind::kUser : TwistKind::kProject, "", name});
    twists.push_back({is_home ? TwistKind::kProject : TwistKind::kUser, "", name});
  }
  return twists;
}

Twists variable_twists(const std::string& name, const Guard& guard) {
  Twists twists;
  if (!is_variable_name(name)) return twists;
  for (const std::string& example : examples_of(guard)) {
    if (example != "undefined") twists.push_back({TwistKind::kVariable, name, example});
  }
  if (twists.empty()) twists.push_back({TwistKind::kVariable, name, "1"});
  return twists;
}

Twists file_twists(const std::string& path) {
  static const RE2 usable(R"((\{home\}|\{project\}|\{tmp\})?(/[^{}/]+)+)");
  static const RE2 kernels(R"(/(proc|sys|dev)(/.*)?)");
  if (!RE2::FullMatch(path, usable) || RE2::FullMatch(path, kernels) || printable(path) != path) return {};
  return {{TwistKind::kFile, path}, {TwistKind::kFolder, path}};
}

Twists locale_twists(const Guard& guard) {
  static const RE2 locale(R"(([a-z]{2})(?:[-_]([A-Za-z]{2})?)?(?:\..*)?)");
  static const RE2 zone(R"([A-Z][\w+-]+/[\w/+-]+)");
  static const RE2 abbreviation("[A-Z]{3,5}");
  Twists twists;
  for (const std::string& example : examples_of(guard)) {
    std::string language;
    std::string country;
    if (const auto offset = whole_number(example); offset && std::abs(*offset) < kDaySeconds) {
      // Node counts minutes west of Greenwich, and Python seconds.
      const int64_t minutes = std::abs(*offset) > 900 ? *offset / 60 : *offset;
      twists.push_back({TwistKind::kVariable, "TZ", fmt::format("Etc/GMT{:+}", minutes == 0 ? -1 : minutes / 60)});
    } else if (RE2::FullMatch(example, zone)) {
      twists.push_back({TwistKind::kVariable, "TZ", example});
    } else if (RE2::FullMatch(example, locale, &language, &country)) {
      if (country.empty()) country = language;
      for (char& letter : country) letter = static_cast<char>(std::toupper(letter));
      twists.push_back({TwistKind::kLocale, "", fmt::format("{}_{}.UTF-8", language, country)});
    } else if (RE2::FullMatch(example, abbreviation)) {
      twists.push_back({TwistKind::kVariable, "TZ", example + "0"});
    }
  }
  if (twists.empty()) return variable_twists(guard.detail, guard);
  return twists;
}

// The constants do not say which part of the date they are, so each reading is a twist of its own.
class DateTwists {
 public:
  explicit DateTwists(std::time_t now) : now_(now) { gmtime_r(&now_, &today_); }

  Twists from(const Guard& guard) {
    std::vector<int> small;
    std::optional<int> year;
    for (const std::string& constant : guard.compared) {
      const auto number = whole_number(constant);
      if (number && *number >= 0 && *number <= 31) {
        small.push_back(static_cast<int>(*number));
      } else if (number && *number >= 1970 && *number <= 2200) {
        year = static_cast<int>(*number);
      } else {
        add_whole(constant, number);
      }
    }
    // Unless the code names a year, use next year, so that the date lies in the future.
    const int base = year.value_or(today_.tm_year + 1901);
    for (const int first_month : {1, 0}) {
      if (small.size() >= 2) add(base, small[0] + 1 - first_month, small[1]);
      if (small.size() >= 2) add(base, small[1] + 1 - first_month, small[0]);
      if (small.size() == 1) add(base, small[0] + 1 - first_month, 15);
    }
    for (const int other : {0, 1, -1}) {
      if (year) add(base + other, 7, 1);
    }
    for (const int number : small) {
      add(base, 1, number, std::min(number, 23));
      // Node's week starts on Sunday, and Python's on Monday.
      for (const int first_day : {0, 1}) {
        if (number < 7) add(now_ + (number + first_day + 7 - today_.tm_wday) % 7 * kDaySeconds);
      }
    }
    return std::move(twists_);
  }

 private:
  void add_whole(const std::string& constant, std::optional<int64_t> number) {
    static const RE2 written(R"(^(\d{4})[-/]?(\d\d)[-/]?(\d\d)(?:$|\D))");
    constexpr int64_t kEarliest = 100'000'000;
    std::tm parts{};
    std::optional<std::time_t> moment;
    if (int year = 0, month = 0, day = 0; RE2::PartialMatch(constant, written, &year, &month, &day)) {
      parts = {.tm_mday = day, .tm_mon = month - 1, .tm_year = year - 1900};
      moment = timegm(&parts);
    } else if (number && *number > kEarliest) {
      moment = *number > kEarliest * 1000 ? *number / 1000 : *number;
    } else if (strptime(constant.c_str(), "%B %d, %Y", &parts) != nullptr) {
      moment = timegm(&parts);
    }
    if (!moment) return;
    const std::time_t beyond = *moment > now_ ? 2 * kDaySeconds : -2 * kDaySeconds;
    add(*moment + beyond);
    add(*moment + kDaySeconds / 2);
  }

  void add(int year, int month, int day, int hour = 12) {
    std::tm parts{.tm_hour = hour, .tm_mday = day, .tm_mon = month - 1, .tm_year = year - 1900};
    if (month >= 1 && month <= 12 && day >= 1) add(timegm(&parts));
  }

  void add(std::time_t moment) {
    std::tm parts{};
    std::array<char, 64> text{};
    if (gmtime_r(&moment, &parts) == nullptr) return;
    twists_.push_back({TwistKind::kDate, "", {text.data(), std::strftime(text.data(), text.size(), "%F %R", &parts)}});
  }

  std::time_t now_;
  std::tm today_{};
  Twists twists_;
};

Twists all_twists(const Guard& guard, std::time_t now) {
  const std::string& label = guard.label;
  if (label == "probe.host") return name_twists(guard, TwistKind::kHost);
  if (label.starts_with("probe.user")) return name_twists(guard, TwistKind::kUser);
  if (label == "probe.locale") return locale_twists(guard);
  if (label == "probe.date") return DateTwists(now).from(guard);
  if (label == "probe.delay") return {{TwistKind::kTimers}};
  if (label == "probe.terminal") return {{TwistKind::kTerminal}};
  if (label == "probe.prompt") {
    Twists twists;
    for (const std::string& example : examples_of(guard)) twists.push_back({TwistKind::kAnswer, "", example});
    twists.push_back({TwistKind::kAnswer, "", "y"});
    return twists;
  }
  if (guard.detail.starts_with('/') || guard.detail.starts_with('{')) return file_twists(guard.detail);
  if (label == "probe.path") return path_twists(guard);
  if (label == "probe.ci") return variable_twists(guard.detail.empty() ? "CI" : guard.detail, guard);
  // Only for these labels is `detail` a variable's name. For the others it may be a command's.
  const bool asks_variable = label == "condition.variable" || label == "probe.registry" || label == "probe.container" ||
                             (label == "probe.debugger" && guard.detail != lowercase(guard.detail));
  return asks_variable ? variable_twists(guard.detail, guard) : Twists();
}

}  // namespace

std::string Twist::words() const {
  switch (kind) {
    case Kind::kHost:
      return "the host name is " + value;
    case Kind::kUser:
      return "the user is " + value;
    case Kind::kUserId:
      return "the user's number is " + value;
    case Kind::kProject:
      return "the project is named " + value;
    case Kind::kVariable:
      return fmt::format("{} is {}", name, value);
    case Kind::kNoVariable:
      return name + " is not set";
    case Kind::kFile:
      return name + " exists";
    case Kind::kFolder:
      return name + " is a folder";
    case Kind::kNoFile:
      return name + " is missing";
    case Kind::kLocale:
      return "the locale is " + value;
    case Kind::kDate:
      return "the date is " + value;
    case Kind::kTimers:
      return "timers are cut short";
    case Kind::kAnswer:
      return "prompts are answered with " + value;
    case Kind::kTerminal:
      return "there is a terminal";
  }
  return "";
}

std::string steering_words(const Steering& steering) {
  std::vector<std::string> phrases;
  phrases.reserve(steering.size());
  for (const Twist& twist : steering) phrases.push_back(twist.words());
  return in_words(phrases);
}

std::vector<Twist> twists_for(const Guard& guard, std::time_t now) {
  Twists distinct;
  for (Twist& twist : all_twists(guard, now)) {
    if (distinct.size() < kMostTwistsOfGuard && std::ranges::count(distinct, twist) == 0)
      distinct.push_back(std::move(twist));
  }
  return distinct;
}

std::string guard_words(const Guard& guard) {
  return guard.label + (guard.detail.empty() ? "" : " (" + guard.detail + ")") +
         (guard.compared.empty() ? "" : " against " + join(guard.compared, ", "));
}

std::time_t time_of_date(const std::string& value) {
  std::tm parts{};
  strptime(value.c_str(), "%F %R", &parts);
  return timegm(&parts);
}

}  // namespace pkgward
