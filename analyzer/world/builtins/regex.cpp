// Regular expressions, run by RE2. One that RE2 cannot express gives an unknown result.

#include <re2/re2.h>

#include "analyzer/model/hole.h"
#include "analyzer/model/labels.h"
#include "analyzer/support/text.h"
#include "analyzer/value/operators.h"
#include "analyzer/world/builtins/builtins.h"

namespace pkgward {
namespace {

using Groups = std::vector<re2::StringPiece>;

const RE2* compiled_regex(World& world, const Value& regex) {
  constexpr size_t kLongestPattern = 256;
  constexpr uint64_t kStepsToCompile = 1000;
  const Value& pattern = is_regex(regex) ? regex.as<Regex>()->pattern : regex;
  if (!pattern.is_known_string() || pattern.size > kLongestPattern) return nullptr;
  std::string expression = "(?)";
  for (const char flag : is_regex(regex) ? known_text(regex.as<Regex>()->flags) : "") {
    if (flag == 'i' || flag == 'm' || flag == 's') expression.insert(2, 1, flag);
  }
  expression = (expression.size() > 3 ? expression : "") + std::string(pattern.text());
  std::shared_ptr<RE2>& known = world.regexes[expression];
  if (!known) {
    world.heap.step(kStepsToCompile);
    world.heap.reserve(kStepsToCompile * 16);
    RE2::Options options;
    options.set_log_errors(false);
    options.set_max_mem(int64_t{1} << 18);
    known = std::make_shared<RE2>(expression, options);
  }
  return known->ok() ? known.get() : nullptr;
}

bool is_global(const Value& regex) { return !is_regex(regex) || contains(known_text(regex.as<Regex>()->flags), "g"); }

template <typename Visit>
void each_match(World& world, const RE2& regex, std::string_view text, bool all, Visit visit) {
  Groups groups(regex.NumberOfCapturingGroups() + 1);
  // At worst, each byte visits the whole program. One pass is paid for before it runs.
  const uint64_t cost = regex.ProgramSize();
  world.heap.step(text.size() * cost / 16);
  // One like `a.*b|a` may read to the end for each match, however short.
  static const RE2 reads_ahead(R"([*+}].*(\||\)[?*{]))");
  const bool may_read_ahead = all && RE2::PartialMatch(regex.pattern(), reads_ahead);
  for (size_t at = 0; at <= text.size() && regex.Match(text, at, text.size(), RE2::UNANCHORED, groups.data(),
                                                       static_cast<int>(groups.size()));) {
    const size_t begin = groups[0].data() - text.data();
    world.heap.step(8 + (begin + groups[0].size() - at) * cost / 16);
    if (may_read_ahead) world.heap.step((text.size() - begin) / 16);
    visit(groups, begin);
    if (!all) return;
    at = begin + groups[0].size();
    if (groups[0].empty() && at == text.size()) return;
    if (groups[0].empty()) next_code_point(text, at);
  }
}

std::vector<Value> group_values(const Groups& groups, Taint taint) {
  std::vector<Value> values;
  for (const re2::StringPiece& group : groups)
    values.push_back(group.data() == nullptr ? Value() : Heap::literal({group.data(), group.size()}, taint));
  return values;
}

// Python's, with the groups as its items and its other methods unknown.
Value match_object(World& world, std::vector<Value> groups) {
  const Value match = world.heap.list(std::move(groups));
  auto* group = world.heap.make<Bound>();
  group->target = world.machine.api_at("match().group");
  group->receiver = match;
  world.heap.store(match.object, world.machine.symbol("group"), Value::of(group));
  return match;
}

Outcome pick_group(World& world, const Call& call) {
  if (call.args.size() > 1) return std::nullopt;
  const Value which = call.args.empty() ? Value::of(0.0) : call[0];
  return world.members.index(call.self, which.is_number() ? which : Value::unknown(), call.site);
}

Outcome make_regex(World& world, const Call& call) {
  if (is_regex(call[0])) return call[0];
  auto* regex = world.heap.make<Regex>();
  const bool python = world.control.family() == Family::kPython;
  regex->pattern = call[0];
  regex->flags = python ? Heap::literal("g") : call[1];
  // Python's flags are numbers from outside, so a pattern that has any is only compared, never run.
  regex->runnable = !python || (call.args.size() <= 1 && call.keywords.empty());
  return Value::of(regex);
}

// The word that every match starts with, or nothing.
Value prefix_of(const Value& regex, bool is_anchored) {
  static const RE2 anchored(R"(\^?(\w+)(?:[^|?*{\w][^|]*)?)", RE2::Latin1);
  const std::string_view pattern = known_text(is_regex(regex) ? regex.as<Regex>()->pattern : regex);
  if (!is_anchored && !pattern.starts_with('^')) return {};
  re2::StringPiece word;
  return RE2::FullMatch({pattern.data(), pattern.size()}, anchored, &word) ? Heap::literal({word.data(), word.size()})
                                                                           : Value();
}

// With "swapped" the receiver is the text, as in `text.match(regex)`. With "start" a match begins where the text does.
Outcome match_regex(World& world, const Call& call) {
  const std::string& form = call.model->with;
  const Value regex = form == "swapped" ? call[0] : call.self;
  const Value subject = form == "swapped" ? call.self : call[0];
  if (!is_regex(regex) && !regex.is_string() && !regex.is_unknown()) return std::nullopt;
  if (subject.is_unknown() && form != "all" && world.heap.taints.has(subject.taint, "environment") &&
      world.environment.lacks_prefix(subject, prefix_of(regex, form == "start").alternatives()))
    return form == "test" ? Value::boolean(false) : Value::null();
  const bool is_exact = subject.is_known_string() && form != "vague" && form != "start" &&
                        !(is_regex(regex) && !regex.as<Regex>()->runnable) && call.args.size() == 1;
  const bool keeps_place = form != "swapped" && form != "all" && is_regex(regex) &&
                           regex.as<Regex>()->flags.is_text() &&
                           regex.as<Regex>()->flags.text().find_first_of("gy") != std::string_view::npos;
  const RE2* compiled = is_exact && !keeps_place ? compiled_regex(world, regex) : nullptr;
  if (compiled == nullptr) {
    world.control.note_unknown();
    const Taint compared = world.machine.compare(subject, regex, call.site);
    return Value::unknown(form == "test" ? compared
                                         : world.heap.taints.merge(compared, world.heap.deep_taint(subject)));
  }
  const bool all = form == "all" || (form == "swapped" && is_regex(regex) && is_global(regex));
  std::vector<Value> found;
  each_match(world, *compiled, subject.text(), all, [&](const Groups& groups, size_t) {
    const std::vector<Value> values = group_values(groups, subject.taint);
    if (!all) found = values;
    if (all)
      found.push_back(form != "all" || values.size() == 1 ? values[0]
                      : values.size() == 2                ? values[1]
                                                          : world.heap.list({values.begin() + 1, values.end()}));
  });
  if (form == "test") return Value::boolean(!found.empty(), subject.taint);
  return found.empty() && form != "all" ? Value::null() : world.heap.list(std::move(found));
}

Outcome substitute(World& world, const Call& call) {
  if (!call[1].is_known_string()) note_replacement(world, call.self, call[0], call.site);
  if (call.args.size() != 2 || !call.keywords.empty() || (call[0].is_callable() && !call[1].is_known_string()))
    return std::nullopt;
  return regex_replace(world, call.self, call[1], call[0], call.site);
}

}  // namespace

void note_replacement(World& world, const Value& pattern, const Value& replacement, Site site) {
  constexpr size_t kShortestAddress = 26;
  const Value text = replacement.alternatives()[0];
  if (!text.is_known_string() || text.size < kShortestAddress) return;
  world.emit("text.replace", site,
             {{"content", replacement}, {"pattern", is_regex(pattern) ? pattern.as<Regex>()->pattern : pattern}});
}

Value with_references(World& world, const Value& replacement, std::span<const Value> groups) {
  if (!replacement.is_text() || world.control.family() != Family::kJavaScript) return replacement;
  Heap& heap = world.heap;
  Value result = Heap::literal("", replacement.taint);
  std::string_view rest = replacement.text();
  for (size_t at = find_part(heap, rest, "$"); at < rest.size() - 1 && !rest.empty(); at = find_part(heap, rest, "$")) {
    heap.step();
    const char sign = rest[at + 1];
    const size_t group = sign == '&' ? 0 : sign >= '1' && sign <= '9' ? sign - '0' : SIZE_MAX;
    // The text around a match, named groups and two-digit numbers are not followed.
    const bool is_rare = contains("`'<0", {&sign, 1}) || (group != SIZE_MAX && groups.size() > 10);
    Value part = Heap::literal(is_rare ? hole::kUnknown : rest.substr(at, sign == '$' ? 1 : 2));
    if (!is_rare && group < groups.size()) part = groups[group].is_text() ? groups[group] : Heap::literal("");
    result = heap.concat(heap.concat(result, Heap::literal(rest.substr(0, at))), part);
    rest.remove_prefix(at + 2);
  }
  return heap.concat(result, Heap::literal(rest));
}

Outcome regex_replace(World& world, const Value& regex, const Value& subject, const Value& replacement, Site site) {
  const bool refers =
      world.control.family() != Family::kJavaScript && replacement.is_text() && contains_any(replacement.text(), "$\\");
  const RE2* compiled = subject.is_text() && !refers && !(is_regex(regex) && !regex.as<Regex>()->runnable)
                            ? compiled_regex(world, regex)
                            : nullptr;
  if (compiled == nullptr) return std::nullopt;
  Heap& heap = world.heap;
  Value result = Heap::literal("", subject.taint);
  size_t done = 0;
  each_match(world, *compiled, subject.text(), is_global(regex), [&](const Groups& groups, size_t begin) {
    // What a pattern makes of an unknown piece is unknown too.
    if (subject.has(Value::kPartial) && hole::is_in(groups[0].as_string())) {
      result = heap.concat(heap.concat(result, Heap::literal(subject.text().substr(done, begin - done))),
                           Heap::literal(hole::kUnknown));
      done = begin + groups[0].size();
      return;
    }
    Call call{.site = site, .args = group_values(groups, subject.taint)};
    Value with = with_references(world, replacement, call.args);
    if (replacement.is_callable()) {
      if (world.control.family() == Family::kPython) {
        call.args = {match_object(world, std::move(call.args))};
      } else {
        call.args.push_back(Value::of(static_cast<double>(begin)));
      }
      with = world.calls.call(replacement, std::move(call));
      // A letter that only changes its case was in plain sight.
      if (with.is_known_string() && lowercase(with.text()) == lowercase(groups[0].as_string()))
        with.taint = heap.taints.without(with.taint, label::kCharacterCodes);
    }
    result = append_text(heap, append_text(heap, result, Heap::literal(subject.text().substr(done, begin - done))),
                         world.machine.text_of(with));
    done = begin + groups[0].size();
  });
  return append_text(heap, result, Heap::literal(subject.text().substr(done)));
}

Outcome regex_split(World& world, const Value& regex, const Value& subject) {
  const RE2* compiled = subject.is_known_string() ? compiled_regex(world, regex) : nullptr;
  if (compiled == nullptr || compiled->NumberOfCapturingGroups() != 0) return std::nullopt;
  std::vector<Value> parts;
  size_t done = 0;
  each_match(world, *compiled, subject.text(), true, [&](const Groups& groups, size_t begin) {
    if (groups[0].empty() && (begin == done || begin == subject.size)) return;
    parts.push_back(Heap::literal(subject.text().substr(done, begin - done), subject.taint));
    done = begin + groups[0].size();
  });
  parts.push_back(Heap::literal(subject.text().substr(done), subject.taint));
  return world.heap.list(std::move(parts));
}

std::span<const NamedBuiltin> regex_builtins() {
  static constexpr NamedBuiltin kBuiltins[] = {
      {"regex", make_regex}, {"regex.match", match_regex}, {"regex.replace", substitute}, {"regex.group", pick_group}};
  return kBuiltins;
}

}  // namespace pkgward
