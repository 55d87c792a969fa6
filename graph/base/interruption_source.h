// Apart from interruption.h, which most files include, since <chrono> is slow to compile.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "graph/base/interruption.h"

namespace flatrun {

// What may end one call early. It is made on the calling thread, the only one that asks `is_cancelled`.
class Interruption {
 public:
  // A timeout of 0 is none. `is_cancelled` may be empty, and must outlive this.
  Interruption(std::chrono::duration<double> timeout, const std::function<bool()>& is_cancelled);

  // The one that this thread works under, or null.
  static Interruption* current();

  // Throws kTimeout or kCancelled if the call should end.
  void check();

  // Puts this thread under an interruption, or under none.
  class Scope {
   public:
    explicit Scope(Interruption* interruption);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Interruption* outer_;
  };

 private:
  std::chrono::duration<double> timeout_;
  std::chrono::steady_clock::time_point start_;
  const std::function<bool()>& is_cancelled_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::atomic<bool> was_cancelled_ = false;
};

}  // namespace flatrun
