#include "graph/base/fork.h"

#include <pthread.h>

#include <chrono>
#include <thread>

#include "graph/base/interruption.h"

namespace flatrun {
namespace {

constexpr auto kPause = std::chrono::microseconds(200);

// The number of threads that hold a guard, plus kFork for each fork that is under way.
constexpr int kFork = 1 << 20;
std::atomic<int> gate = 0;
thread_local int guards_held = 0;
int generation = 0;

void enter_gate() {
  if (guards_held++ > 0) return;
  while (gate.fetch_add(1, std::memory_order_acquire) >= kFork) {
    --gate;
    while (gate >= kFork) std::this_thread::sleep_for(kPause);
  }
}

void leave_gate() {
  if (--guards_held == 0) gate.fetch_sub(1, std::memory_order_release);
}

int own_share() { return guards_held > 0 ? 1 : 0; }

void before_fork() {
  gate += kFork;
  while (gate % kFork > own_share()) std::this_thread::sleep_for(kPause);
}

void in_parent() { gate -= kFork; }

void in_child() {
  gate = own_share();
  ++generation;
}

[[maybe_unused]] const int watching = pthread_atfork(before_fork, in_parent, in_child);

}  // namespace

int process_generation() { return generation; }

ForkGuard::ForkGuard() { enter_gate(); }
ForkGuard::~ForkGuard() { leave_gate(); }

void ForkSafeMutex::lock() {
  enter_gate();
  mutex_.lock();
}

void ForkSafeMutex::unlock() {
  mutex_.unlock();
  leave_gate();
}

void Turn::lock() {
  while (taken_in_.exchange(generation) == generation) {
    check_interruption();
    std::this_thread::sleep_for(kPause);
  }
}

void Turn::unlock() { taken_in_ = kFree; }

}  // namespace flatrun
