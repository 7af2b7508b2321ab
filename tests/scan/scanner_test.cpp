#include "tools/scan/scanner.h"

#include <gmock/gmock.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "analyzer/support/text.h"
#include "tools/scan/folder.h"

namespace pkgward {
namespace {

using testing::HasSubstr;
using testing::SizeIs;

std::string process_file(pid_t process, const std::string& name) {
  std::ostringstream text;
  text << std::ifstream("/proc/" + std::to_string(process) + "/" + name).rdbuf();
  return text.str();
}

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  for (const std::string& name : names_in("/proc")) {
    const pid_t process = std::atoi(name.c_str());
    if (process != 0 && contains(process_file(process, "status"), "\nPPid:\t" + std::to_string(parent) + "\n")) {
      children.push_back(process);
    }
  }
  return children;
}

class Workers : public testing::Test {
 protected:
  static pid_t spawner() { return children_of(getpid()).at(0); }
  static std::vector<pid_t> workers() { return children_of(spawner()); }

  static void signal_and_await(pid_t process, int signal, std::string_view state) {
    kill(process, signal);
    while (!contains(process_file(process, "status"), state)) std::this_thread::yield();
  }

  const ScanJob job_{.input = "sample", .path = PKGWARD_SOURCE_DIR "/corpus/always-blocks"};
  const Analyzer analyzer_;
};

TEST_F(Workers, StartOnlyAsNeededAndEndWithTheScanner) {
  {
    Scanner scanner(analyzer_, 8);
    EXPECT_THAT(workers(), SizeIs(0));
    for (int i = 0; i < 3; ++i) EXPECT_EQ(scanner.scan(job_).error, "");
    EXPECT_THAT(workers(), SizeIs(1));
  }
  EXPECT_THAT(children_of(getpid()), SizeIs(0));
}

TEST_F(Workers, HoldNoEnvironmentAndNoInheritedDescriptor) {
  const std::ifstream inherited(PKGWARD_SOURCE_DIR "/LICENSE");
  Scanner scanner(analyzer_, 1);
  scanner.scan(job_);
  const pid_t worker = workers().at(0);
  const std::string environment = process_file(worker, "environ");
  EXPECT_FALSE(environment.empty());
  EXPECT_EQ(environment.find_first_not_of('\0'), std::string::npos);
  EXPECT_THAT(names_in("/proc/" + std::to_string(worker) + "/fd"), SizeIs(4));  // the standard three and its channel
  EXPECT_THAT(process_file(worker, "status"), HasSubstr("Seccomp:\t2"));
}

TEST_F(Workers, OneThatDiedIdleCostsNothing) {
  Scanner scanner(analyzer_, 1);
  scanner.scan(job_);
  const pid_t worker = workers().at(0);
  signal_and_await(worker, SIGKILL, "Threads:\t1\n");
  signal_and_await(worker, 0, "(zombie)");
  EXPECT_EQ(scanner.scan(job_).error, "");
}

}  // namespace
}  // namespace pkgward
