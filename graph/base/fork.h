// A fork copies one thread. These keep the child from waiting for what another thread held at that moment.
#pragma once

#include <atomic>
#include <mutex>

namespace flatrun {

// Rises in the child of each fork.
int process_generation();

// A fork waits until none of these exists. So keep one briefly, and call none of the host's code meanwhile.
// A function's static needs one too, since a child would wait for ever for a half-made one.
class ForkGuard {
 public:
  ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();
};

// For short sections. Holding it is also holding a ForkGuard, so a child finds it free and its data whole.
class ForkSafeMutex {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
};

// For long work that should be done once, by whoever comes first. It guards no data: a child finds it free even if
// the work was under way. Waiting for it can be interrupted.
class Turn {
 public:
  void lock();
  void unlock();

 private:
  static constexpr int kFree = -1;

  std::atomic<int> taken_in_ = kFree;  // the generation of its holder
};

}  // namespace flatrun
