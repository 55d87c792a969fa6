#include "graph/base/interruption.h"

#include <utility>

#include "graph/base/check.h"
#include "graph/base/interruption_source.h"

namespace flatrun {
namespace {

constexpr std::int64_t kWorkBetweenChecks = 1 << 20;

struct ThreadState {
  Interruption* interruption = nullptr;
  std::int64_t work_left = kWorkBetweenChecks;
};

thread_local ThreadState this_thread;

}  // namespace

Interruption::Interruption(std::chrono::duration<double> timeout, const std::function<bool()>& is_cancelled)
    : timeout_(timeout), is_cancelled_(is_cancelled) {
  require(timeout.count() >= 0, "the timeout must not be negative");
  if (timeout.count() > 0) start_ = std::chrono::steady_clock::now();
}

Interruption* Interruption::current() { return this_thread.interruption; }

void Interruption::check() {
  if (timeout_.count() > 0 && std::chrono::steady_clock::now() - start_ > timeout_) {
    fail(ErrorKind::kTimeout, "the run exceeded its timeout of {} s", timeout_.count());
  }
  if (is_cancelled_ && !was_cancelled_ && std::this_thread::get_id() == caller_) {
    const Scope none(nullptr);  // the caller's function may use another model
    was_cancelled_ = is_cancelled_();
  }
  if (was_cancelled_) fail(ErrorKind::kCancelled, "the run was cancelled");
}

Interruption::Scope::Scope(Interruption* interruption)
    : outer_(std::exchange(this_thread.interruption, interruption)) {}

Interruption::Scope::~Scope() { this_thread.interruption = outer_; }

void check_interruption() {
  if (Interruption* interruption = this_thread.interruption) interruption->check();
}

void note_work(std::int64_t work) {
  ThreadState& state = this_thread;
  if (work < state.work_left) {
    state.work_left -= work;
    return;
  }
  state.work_left = kWorkBetweenChecks;
  check_interruption();
}

}  // namespace flatrun
