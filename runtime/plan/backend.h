#pragma once

#include <memory>

#include "flatrun/model.h"
#include "graph/tensor/memory_budget.h"
#include "kernels/kernel.h"
#include "kernels/thread_pool.h"
#include "kernels/weight_cache.h"
#include "ops/program/program.h"
#include "runtime/plan/arena_pool.h"

namespace flatrun::runtime {

// What a model is planned for and runs on.
struct Backend {
  explicit Backend(const ModelOptions& options);

  // Folds constants with this backend's kernels.
  ops::Evaluator evaluator() const;

  bool optimize;
  const kernels::KernelTable& kernels;
  std::shared_ptr<kernels::ThreadPool> threads;
  MemoryBudget memory;
  std::unique_ptr<kernels::WeightCache> weights;
  std::unique_ptr<ArenaPool> arenas = std::make_unique<ArenaPool>();
  std::shared_ptr<kernels::RandomState> random;
  std::shared_ptr<kernels::gpu::Accelerator> accelerator;  // null on the CPU
  Precision precision;
};

}  // namespace flatrun::runtime
