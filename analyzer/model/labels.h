#pragma once

#include <string_view>

// The labels that the evaluator gives by itself. rules/models/labels.toml declares them with all the others.
namespace pkgward::label {

constexpr std::string_view kConcealed = "concealed";
constexpr std::string_view kEscapes = "concealed.escapes";
constexpr std::string_view kInvisible = "concealed.invisible";
constexpr std::string_view kWhitespace = "concealed.whitespace";
constexpr std::string_view kReversed = "concealed.reversed";
constexpr std::string_view kCharacterCodes = "concealed.character-codes";
constexpr std::string_view kDataFile = "packaged.data-file";
constexpr std::string_view kUnfinished = "unfinished";
constexpr std::string_view kLookalike = "concealed.lookalike";
constexpr std::string_view kSourceFile = "packaged.source-file";
constexpr std::string_view kSearched = "host.searched";
constexpr std::string_view kAddressField = "address-field";
constexpr std::string_view kHostFile = "host.file";
constexpr std::string_view kBase64 = "concealed.base64";
constexpr std::string_view kHostVariable = "host.variable";
constexpr std::string_view kHostOutput = "host.output";
constexpr std::string_view kRemoteLine = "line.remote";
constexpr std::string_view kRandom = "host.random";
constexpr std::string_view kCaller = "caller";
constexpr std::string_view kCommandLine = "caller.command-line";
constexpr std::string_view kApproximated = "approximated";
constexpr std::string_view kRelayed = "relayed";
constexpr std::string_view kLostText = "approximated.text";
constexpr std::string_view kLostData = "approximated.data";
constexpr std::string_view kPresumed = "presumed";
constexpr std::string_view kConditional = "conditional";
constexpr std::string_view kVariant = "variant";
constexpr std::string_view kPathField = "path-field";
constexpr std::string_view kInterpreter = "interpreter";
constexpr std::string_view kLogin = "login";
constexpr std::string_view kAnswerUsed = "answer-used";
constexpr std::string_view kRequest = "request";
constexpr std::string_view kAttempt = "probe.attempt";
constexpr std::string_view kDate = "probe.date";
constexpr std::string_view kTiming = "probe.timing";
constexpr std::string_view kEncrypted = "concealed.encrypted";
constexpr std::string_view kPlatform = "host.platform";
constexpr std::string_view kResponse = "network.response";
constexpr std::string_view kQuoted = "network.quoted";
constexpr std::string_view kEncoded = "packaged.encoded";
constexpr std::string_view kSocket = "network.response.socket";
constexpr std::string_view kEnvironment = "environment.all";
constexpr std::string_view kVariableNames = "environment.names";
constexpr std::string_view kPicked = "environment.picked";
constexpr std::string_view kProbe = "probe";
constexpr std::string_view kDelay = "probe.delay";
constexpr std::string_view kPrompt = "probe.prompt";
constexpr std::string_view kCondition = "condition";
constexpr std::string_view kVariableCondition = "condition.variable";
constexpr std::string_view kFileCondition = "condition.file";
constexpr std::string_view kDigest = "check.digest";
constexpr std::string_view kIntercepted = "argument.intercepted";
constexpr std::string_view kConstructorWalk = "escape.constructor-walk";

// Stored fingerprints and behaviour digests know some labels only as the one above them.
constexpr std::string_view as_stored(std::string_view label) {
  for (const std::string_view refined :
       {"argument.secret.typed", "credential.file.model-service.hub", "credential.variable.analytics",
        "personal.screen.keys", "probe.debugger.options", "probe.user.id"}) {
    if (label == refined) return label.substr(0, label.rfind('.'));
  }
  return label;
}

}  // namespace pkgward::label
