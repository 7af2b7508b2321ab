#include "tools/sandbox/restriction.h"

#include <fstream>

#include "analyzer/support/text.h"

namespace pkgward {

std::string namespace_restriction(const std::filesystem::path& root) {
  const auto read = [&](const char* path) {
    std::ifstream file(root / path);
    std::string text;
    std::getline(file, text, '\0');
    return std::string(trim(text));
  };
  if (read("proc/sys/user/max_user_namespaces") == "0") {
    return "The sysctl user.max_user_namespaces is 0. To allow the sandbox: sysctl -w user.max_user_namespaces=15000";
  }
  if (read("proc/sys/kernel/unprivileged_userns_clone") == "0") {
    return "The sysctl kernel.unprivileged_userns_clone is 0. To allow the sandbox: sysctl -w "
           "kernel.unprivileged_userns_clone=1";
  }
  // Containers are checked first: one shows the host's AppArmor setting too, but that cannot be changed from inside.
  std::error_code unreadable;
  if (exists(root / ".dockerenv", unreadable) || exists(root / "run/.containerenv", unreadable)) {
    std::string options;
    if (contains(read("proc/self/status"), "Seccomp:\t2")) options += " --security-opt seccomp=unconfined";
    if (contains(read("proc/self/attr/current"), "(enforce)")) options += " --security-opt apparmor=unconfined";
    if (contains(read("proc/self/mounts"), " /proc/sys ")) options += " --security-opt systempaths=unconfined";
    if (!options.empty()) return "This container's defaults forbid the sandbox. Start it with" + options;
  }
  if (read("proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1") {
    return "AppArmor restricts user namespaces (kernel.apparmor_restrict_unprivileged_userns is 1). To allow them for "
           "bubblewrap alone, as root: echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, "
           "}' > /etc/apparmor.d/bwrap && apparmor_parser -r /etc/apparmor.d/bwrap";
  }
  return "";
}

}  // namespace pkgward
