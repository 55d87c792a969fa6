// The loop over time of an LSTM or a GRU. The weights are grouped by vectors of units, so a thread can take some units
// through a whole step.
#pragma once

#include <memory>
#include <optional>

#include "kernels/cpu/gemm/partition.h"
#include "kernels/cpu/recurrent/cells.h"
#include "kernels/kernel.h"
#include "ops/primitives/recurrent.h"

namespace flatrun::kernels::cpu::simd {

struct RecurrentShape {
  explicit RecurrentShape(const Request& request);

  Int row_width() const { return groups * group_width; }  // of a sample's products
  Int weight_count() const { return row_width() * units; }

  Int steps;
  Int batch;
  Int units;
  Int gates;
  Int lanes;        // units in a group
  Int groups;       // the last is padded
  Int group_width;  // a vector for each gate
};

// The recurrent weights, in whatever form they are multiplied.
class RecurrentWeights {
 public:
  // A part of products = h * weights. The pointers are to the first sample of the batch.
  struct Task {
    const float* hidden;
    float* products;
    Range samples;
    Range groups;
    int phase;           // 1 for the candidate of a GRU that resets first, else 0
    bool is_backwards;   // going back and forth starts each step with the weights that are still in cache
    std::byte* scratch;  // what `prepare` got
    Int part;            // below the thread count, and not that of a task that runs meanwhile

    Int group(Int index) const { return is_backwards ? groups.end - 1 - index : groups.begin + index; }
  };

  RecurrentWeights() = default;
  RecurrentWeights(const RecurrentWeights&) = delete;
  RecurrentWeights& operator=(const RecurrentWeights&) = delete;
  virtual ~RecurrentWeights() = default;

  virtual std::vector<int> absorbed_inputs() const = 0;
  virtual std::size_t scratch_bytes() const = 0;  // a multiple of a float's size
  // Once in each run, with the start of the context's scratch.
  virtual void prepare(const Context& /*context*/) const {}
  virtual void multiply(const Task& task) const = 0;
};

struct Cell {
  // Empty for attributes that only the plain kernel has.
  static std::optional<Cell> of(const ops::Lstm& lstm);
  static std::optional<Cell> of(const ops::Gru& gru);

  CellFunction advance;
  bool reverse;
  bool reset_first = false;
  float clip = 0;
  bool keeps_memory = false;
};

Kernel recurrent_kernel(std::string name, const Cell& cell, std::shared_ptr<const RecurrentWeights> weights,
                        const Request& request);

}  // namespace flatrun::kernels::cpu::simd
