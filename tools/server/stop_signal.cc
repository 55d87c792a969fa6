#include "tools/server/stop_signal.h"

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <latch>
#include <thread>

namespace flatrun::server {
namespace {

sigset_t stop_signals() {
  sigset_t signals{};
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
}

int next_signal() {
  const sigset_t signals = stop_signals();
  int signal = 0;
  sigwait(&signals, &signal);
  return signal;
}

[[noreturn]] void die_of(int signal) {
  const sigset_t signals = stop_signals();
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(signal);
  std::_Exit(128 + signal);  // as a shell would report it
}

}  // namespace

struct StopSignal::State {
  std::atomic<bool> is_serving = false;
  std::latch signalled{1};
};

// These threads log nothing, because that can block.
StopSignal::StopSignal() : state_(std::make_shared<State>()) {
  const sigset_t signals = stop_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([state = state_] {
    next_signal();
    if (!state->is_serving) std::_Exit(0);
    state->signalled.count_down();
    die_of(next_signal());
  }).detach();
  std::thread([state = state_] {
    state->signalled.wait();
    std::this_thread::sleep_for(kTimeToEnd);
    std::_Exit(0);
  }).detach();
}

void StopSignal::start_serving() const { state_->is_serving = true; }

void StopSignal::wait() const { state_->signalled.wait(); }

}  // namespace flatrun::server
