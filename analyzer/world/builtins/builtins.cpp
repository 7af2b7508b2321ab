#include "analyzer/world/builtins/builtins.h"

namespace pkgward {

const NamedBuiltin* find_builtin(std::string_view name) {
  // "keyed." operations act when a key is read, in read_api_key. Calling one does nothing special.
  static constexpr NamedBuiltin kKeyed = {"keyed", [](World&, const Call&) { return Outcome(); }};
  if (name.starts_with("keyed.")) return &kKeyed;
  for (const auto group :
       {text_builtins,    regex_builtins,   number_builtins,      list_builtins,    object_builtins,
        codec_builtins,   crypto_builtins,  async_builtins,       file_builtins,    network_builtins,
        runtime_builtins, command_builtins, shell_state_builtins, windows_builtins, command_line_builtins,
        date_builtins,    helper_builtins,  reflection_builtins,  pickle_builtins,  deserialising_builtins,
        transfer_builtins}) {
    for (const NamedBuiltin& builtin : group()) {
      if (builtin.name == name) return &builtin;
    }
  }
  return nullptr;
}

}  // namespace pkgward
