#pragma once

#include <memory>

#include "graph/tensor/memory_budget.h"

namespace flatrun::runtime {

// Memory for results that are a little larger in each run, such as a cache that the caller carries. The heap often
// returns their pages to the system between runs, and faulting them in again costs more than filling them. A result may
// outlive the pool, and be freed on any thread.
class ResultPool {
 public:
  ResultPool();

  Tensor tensor(const TensorType& type, const MemoryBudget& memory);

 private:
  class Blocks;

  std::shared_ptr<Blocks> blocks_;
};

}  // namespace flatrun::runtime
