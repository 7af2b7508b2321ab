#include "analyzer/flow/builtins/builtins.h"

namespace pkgward {

Builtin find_builtin(std::string_view name) {
  // What these mean lies in read_key; a call of one is nothing special.
  if (name == "keyed.environment" || name == "keyed.modules") return [](Evaluator&, const Call&) { return Outcome(); };
  for (const auto group :
       {text_builtins, regex_builtins, number_builtins, list_builtins, object_builtins, codec_builtins, crypto_builtins,
        async_builtins, file_builtins, network_builtins, runtime_builtins, command_builtins}) {
    for (const NamedBuiltin& builtin : group()) {
      if (builtin.name == name) return builtin.run;
    }
  }
  return nullptr;
}

}  // namespace pkgward
