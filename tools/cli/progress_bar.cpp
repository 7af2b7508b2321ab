#include "tools/cli/progress_bar.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

namespace pkgward {
namespace {

constexpr std::chrono::milliseconds kBarDelay{400};
constexpr std::chrono::milliseconds kBarInterval{80};
constexpr size_t kBarCells = 30;

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace

ProgressBar::ProgressBar() : enabled_(can_redraw()), next_(std::chrono::steady_clock::now() + kBarDelay) {}

void ProgressBar::update(size_t done, size_t total) {
  if (!enabled_ || total == 0) return;
  const std::lock_guard lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (now < next_) return;
  next_ = now + kBarInterval;
  const std::string filled(std::min(done, total) * kBarCells / total, '#');
  std::cerr << fmt::format("\rScanning [{:<{}}] {}/{}\x1b[K", filled, kBarCells, done, total) << std::flush;
  shown_ = true;
}

std::unique_lock<std::mutex> ProgressBar::clear() {
  std::unique_lock lock(mutex_);
  if (shown_) std::cerr << "\r\x1b[K" << std::flush;
  shown_ = false;
  return lock;
}

}  // namespace pkgward
