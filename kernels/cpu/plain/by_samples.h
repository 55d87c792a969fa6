// What the recurrent kernels share with their gradients.
#pragma once

#include "kernels/kernel.h"

namespace flatrun::kernels::cpu::plain {

struct RecurrentExtents {
  explicit RecurrentExtents(const Request& request)
      : steps(request.shape(0)[0]),
        batch(request.shape(0)[1]),
        units(request.shape(1)[0]),
        width(request.shape(1)[1]) {}

  Int steps;
  Int batch;
  Int units;
  Int width;  // of all the gates
};

// Samples do not depend on each other, so each thread takes some through all the steps, with
// run(context, first, count). The scratch has the gates of every sample.
template <class T, class Run>
Kernel by_samples(const char* name, const RecurrentExtents& x, const Run& run) {
  const auto run_all = [=](const Context& context) {
    context.threads.for_ranges(
        x.batch, x.steps * x.units * x.width, [&](Int begin, Int end) { run(context, begin, end - begin); },
        ThreadPool::Cut::kNever);
  };
  return {name, run_all, x.batch * x.width * sizeof(T)};
}

}  // namespace flatrun::kernels::cpu::plain
