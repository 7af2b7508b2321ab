#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/sandbox/boundary.h"

namespace pkgward {

// Builds a bubblewrap command line. bubblewrap has no default policy, so these options define the whole boundary.
class BubblewrapCall {
 public:
  // Starts with new namespaces of every kind, and an empty root.
  explicit BubblewrapCall(const Profile& profile);

  void add(std::initializer_list<std::string> options) { options_.insert(options_.end(), options); }
  // Passes a descriptor to bubblewrap, and returns its number there.
  std::string pass(Descriptor file);
  void add_file(const std::string& path, std::string_view bytes);
  // Mounts below `root` all the files that a command with the profile may see.
  void add_view(const std::string& root);
  SandboxLaunch finish(const std::vector<std::string>& command);

 private:
  void add_system(const std::string& root);
  void add_mount(const Mount& mount, const std::string& root);

  const Profile& profile_;
  std::vector<std::string> options_;
  SandboxLaunch launch_;
};

// All the variables of a command with this profile.
std::map<std::string, std::string> confined_environment(const Profile& profile);
// What to tell the user when a launch ended with `output` before it started the command.
std::string explain_setup_failure(std::string_view output);

}  // namespace pkgward
