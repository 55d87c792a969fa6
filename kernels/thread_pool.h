#pragma once

#include <algorithm>
#include <memory>

#include "graph/base/interruption.h"
#include "graph/tensor/shape.h"

namespace flatrun::kernels {

// The threads under every kernel, oneDNN's included. The caller works too, so a pool of n has n - 1 workers. They
// spin briefly between jobs and then sleep. A caller that finds the pool busy does its job alone rather than wait.
class ThreadPool {
 public:
  static constexpr int kMostThreads = 1024;

  // kNever is for a range that works better on many items at once. It must then call note_work.
  enum class Cut : bool { kIfLong, kNever };

  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // The process's one pool of this size. 0 means usable_cpus().
  static std::shared_ptr<ThreadPool> shared(int threads);

  int size() const { return size_; }

  // Whether this thread is inside a task.
  static bool in_task();

  // Calls task(0) ... task(count - 1), and rethrows the first exception once all have ended. The caller's
  // Interruption is checked between tasks, and is also that of the workers.
  template <class Task>
  void run(Int count, const Task& task) {
    run_erased(count, &task, [](const void* erased, Int index) { (*static_cast<const Task*>(erased))(index); });
  }

  // Covers [0, count) with calls of range(begin, end, part), where part < size() and one part's calls come in turn.
  // `cost` is roughly the simple operations per item. It keeps small jobs on the calling thread, and cuts long ones
  // into calls between which they can be interrupted. A range whose single items can be long calls note_work.
  template <class Range>
  void for_parts(Int count, Int cost, const Range& range, Cut cut = Cut::kIfLong) {
    const double work = static_cast<double>(count) * static_cast<double>(cost);
    if (work < 2 * kWorthAThread) return range(Int{0}, count, Int{0});
    for_parts_erased(count, work, cut, &range, [](const void* erased, Int begin, Int end, Int part) {
      (*static_cast<const Range*>(erased))(begin, end, part);
    });
  }

  // The same with range(begin, end).
  template <class Range>
  void for_ranges(Int count, Int cost, const Range& range, Cut cut = Cut::kIfLong) {
    for_parts(count, cost, [&](Int begin, Int end, Int) { range(begin, end); }, cut);
  }

 private:
  class Workers;
  using Call = void (*)(const void* task, Int index);
  using RangeCall = void (*)(const void* range, Int begin, Int end, Int part);

  static constexpr double kWorthAThread = 1 << 14;

  void run_erased(Int count, const void* task, Call call);
  void for_parts_erased(Int count, double work, Cut cut, const void* range, RangeCall call);

  int size_;
  std::unique_ptr<Workers> workers_;
};

}  // namespace flatrun::kernels
