#pragma once

#include <cstddef>
#include <optional>

#include "graph/graph.h"
#include "graph/tensor/memory_budget.h"
#include "ops/lists/tensor_list.h"

namespace flatrun::ops {

// One use of an op on lists, during a run and with all its inputs live. The executor implements it.
//
// An input or a result is a tensor, a list, or nothing: an empty optional. A tensor may also be the handle of a list,
// which is then shared by all who hold the handle. Whatever takes an input throws if that is missing.
class ListCall {
 public:
  virtual const graph::Node& node() const = 0;
  virtual std::optional<DType> declared_dtype(std::size_t output) const = 0;

  // What the op allocates, or keeps in a list, counts against this.
  virtual const MemoryBudget& memory() const = 0;

  std::size_t input_count() const { return node().inputs.size(); }
  bool has_input(std::size_t input) const { return input < input_count() && node().inputs[input] != graph::kNone; }

  virtual bool has_list(std::size_t input) const = 0;
  virtual bool is_nothing(std::size_t input) const = 0;
  virtual bool is_constant(std::size_t input) const = 0;

  // Each throws if the input is something else. Write to a list only through a handle.
  virtual TensorList& list(std::size_t input) const = 0;
  virtual Tensor tensor(std::size_t input) const = 0;
  Ints integers(std::size_t input) const;
  Int integer(std::size_t input) const;

  // These set the first result, unless they say otherwise.
  virtual void give(Tensor tensor, std::size_t output) = 0;
  void give(Tensor tensor) { give(std::move(tensor), 0); }
  virtual void give(TensorList list) = 0;
  virtual void give_handle(Tensor handle, TensorList list) = 0;
  virtual void give_nothing() = 0;
  virtual void give_input(std::size_t input) = 0;

 protected:
  ~ListCall() = default;
};

}  // namespace flatrun::ops
