#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace flatrun::cli {

// Draws on standard error if that is a terminal, and clears its line when it goes.
class ProgressBar {
 public:
  // `items` says what is counted.
  ProgressBar(std::int64_t total, std::string items);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(std::int64_t done);

 private:
  using Clock = std::chrono::steady_clock;

  std::int64_t total_;
  std::string items_;
  bool visible_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_drawing_ = start_;
};

}  // namespace flatrun::cli
