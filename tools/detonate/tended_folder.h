#pragma once

#include "tools/sandbox/posix.h"
#include "tools/sandbox/process.h"

namespace pkgward {

// A scratch folder that is removed even if this process is killed: a helper in its own session waits for this process
// to end, then deletes the folder.
class TendedFolder {
 public:
  TendedFolder()
      : janitor_({"/usr/bin/setsid", "/bin/sh", "-c", kRemoval, "janitor", scratch_.path().parent_path()},
                 {"PATH=/usr/bin:/bin"}, {alive_.reader.get()}) {}

  std::filesystem::path path() const { return canonical(scratch_.path()); }

 private:
  // It retries, since a dying sandbox may still be writing.
  static constexpr const char* kRemoval =
      R"(exec >/dev/null 2>&1; read -r _; for _ in 1 2 3; do rm -rf "$1" && exit; chmod -R u+rwX "$1"; sleep 1; done)";

  Pipe alive_;
  ScratchFolder scratch_;
  ChildProcess janitor_;
};

}  // namespace pkgward
