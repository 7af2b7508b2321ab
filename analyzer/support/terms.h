#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace pkgward {

enum class Ecosystem : uint8_t { kNpm, kPypi };
enum class Language : uint8_t { kJavaScript, kTypeScript, kPython, kShell, kPowerShell, kCmd };
// Earliest first: a smaller phase needs less from the user in order to run.
enum class Phase : uint8_t { kInstall, kStartup, kImport, kCall, kUnreached };
// These two are ordered mildest first.
enum class Severity : uint8_t { kInfo, kLow, kMedium, kHigh, kCritical };
enum class Verdict : uint8_t { kAllow, kSandbox, kReview, kBlock, kError };

// Whether a fact or a flow was shown, or rests on a guess about code that could not be followed.
enum class Certainty : uint8_t { kProven, kPossible };

constexpr bool runs_by_itself(Phase phase) { return phase <= Phase::kImport; }

// An enum's spellings in reports, rules and flags, in the order of its values.
template <typename Term>
constexpr auto kTermNames = nullptr;
template <>
inline constexpr auto kTermNames<Ecosystem> = std::to_array<std::string_view>({"npm", "pypi"});
template <>
inline constexpr auto kTermNames<Language> =
    std::to_array<std::string_view>({"javascript", "typescript", "python", "shell", "powershell", "cmd"});
template <>
inline constexpr auto kTermNames<Phase> =
    std::to_array<std::string_view>({"install", "startup", "import", "call", "unreached"});
template <>
inline constexpr auto kTermNames<Severity> =
    std::to_array<std::string_view>({"info", "low", "medium", "high", "critical"});
template <>
inline constexpr auto kTermNames<Verdict> =
    std::to_array<std::string_view>({"allow", "sandbox", "review", "block", "error"});

template <>
inline constexpr auto kTermNames<Certainty> = std::to_array<std::string_view>({"proven", "possible"});

template <typename Term>
constexpr std::string_view name_of(Term term) {
  return kTermNames<Term>[static_cast<size_t>(term)];
}

template <typename Term>
constexpr std::optional<Term> parse_term(std::string_view name) {
  for (size_t i = 0; i < kTermNames<Term>.size(); ++i) {
    if (kTermNames<Term>[i] == name) return static_cast<Term>(i);
  }
  return std::nullopt;
}

// How a trace begins whose code is not known to run.
constexpr std::string_view kEscapeNote = "code that is not followed is handed ";
constexpr std::string_view kMentionNote = " names a file that may run, ";
constexpr std::string_view kDormantNote = "a branch that neither an install nor an import takes";

}  // namespace pkgward
