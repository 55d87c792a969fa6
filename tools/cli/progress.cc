#include "tools/cli/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

namespace flatrun::cli {

constexpr const char* kClearLine = "\r\x1b[K";

ProgressBar::ProgressBar(std::int64_t total, std::string items)
    : total_(total), items_(std::move(items)), visible_(isatty(STDERR_FILENO) == 1) {}

ProgressBar::~ProgressBar() {
  if (visible_) std::fputs(kClearLine, stderr);
}

void ProgressBar::show(std::int64_t done) {
  constexpr std::size_t kWidth = 30;
  const Clock::time_point now = Clock::now();
  if (!visible_ || done == 0 || now < next_drawing_) return;
  next_drawing_ = now + std::chrono::milliseconds(100);
  const double share = static_cast<double>(done) / static_cast<double>(total_);
  const double seconds_left = std::chrono::duration<double>(now - start_).count() * (1 / share - 1);
  fmt::print(stderr, "{}[{:<{}}] {} of {} {}, {:.0f} s left", kClearLine,
             std::string(static_cast<std::size_t>(share * kWidth), '#'), kWidth, done, total_, items_, seconds_left);
}

}  // namespace flatrun::cli
