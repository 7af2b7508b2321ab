#include "tools/scan/confinement.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <functional>

#include "tools/scan/spawner.h"

namespace pkgward {
namespace {

enum class Outcome : uint8_t { kSucceeded, kRefused, kUnsupported };

Outcome outcome_in_child(bool (*restrict)(), const std::function<bool()>& probe) {
  const pid_t child = fork();
  if (child == 0)
    _exit(static_cast<int>(!restrict() ? Outcome::kUnsupported : probe() ? Outcome::kSucceeded : Outcome::kRefused));
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_TRUE(WIFEXITED(status));
  return static_cast<Outcome>(WEXITSTATUS(status));
}

void expect_refused_only_under(bool (*restrict)(), const std::function<bool()>& probe) {
  ASSERT_EQ(outcome_in_child([] { return true; }, probe), Outcome::kSucceeded);
  const Outcome confined = outcome_in_child(restrict, probe);
  if (confined == Outcome::kUnsupported) GTEST_SKIP() << "the kernel lacks this feature";
  EXPECT_EQ(confined, Outcome::kRefused);
}

bool reads_a_file() { return open(PKGWARD_SOURCE_DIR "/LICENSE", O_RDONLY) >= 0; }

bool creates_a_file() {
  std::string path = testing::TempDir() + "pkgward-XXXXXX";
  return mkstemp(path.data()) >= 0 && (unlink(path.c_str()), true);
}

bool runs_a_program() { return execl("/bin/true", "true", nullptr) == 0; }

TEST(Landlock, RefusesFilesAndPrograms) {
  for (const auto probe : {reads_a_file, creates_a_file, runs_a_program})
    expect_refused_only_under(restrict_with_landlock, probe);
}

TEST(Seccomp, RefusesFilesAndPrograms) {
  for (const auto probe : {reads_a_file, creates_a_file, runs_a_program})
    expect_refused_only_under(restrict_with_seccomp, probe);
}

TEST(Seccomp, RefusesSockets) {
  for (const int family : {AF_INET, AF_UNIX}) {
    expect_refused_only_under(restrict_with_seccomp, [family] { return socket(family, SOCK_DGRAM, 0) >= 0; });
  }
}

TEST(Seccomp, RefusesNewProcessesAndSignals) {
  expect_refused_only_under(restrict_with_seccomp, [] { return fork() >= 0; });
  expect_refused_only_under(restrict_with_seccomp, [test = getpid()] { return kill(test, 0) == 0; });
}

TEST(Spawner, ChildrenKnowNothingFromAfterItsStart) {
  static std::string secret = "none yet";
  Spawner spawner([](Channel& channel) {
    channel.put(secret);
    channel.flush();
  });
  secret = "read later";
  EXPECT_EQ(spawner.spawn().channel.take_text(), "none yet");
}

TEST(Spawner, TellsHowAChildEnded) {
  Spawner spawner([](Channel&) { raise(SIGUSR1); });
  Spawner::Child child = spawner.spawn();
  EXPECT_THROW(child.channel.take_number(), ChannelClosed);
  EXPECT_EQ(WTERMSIG(spawner.end(child.id).value_or(0)), SIGUSR1);
}

}  // namespace
}  // namespace pkgward
