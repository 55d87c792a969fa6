#pragma once

#include <memory>
#include <span>
#include <vector>

#include "flatrun/tensor_io.h"
#include "runtime/c_api/tensor.h"

namespace flatrun::c_api {

// The tensors of a run, as the C++ API takes them.
class Bindings {
 public:
  Bindings(const flatrun_binding* given_inputs, std::size_t input_count, flatrun_binding* given_outputs,
           std::size_t output_count);

  // The C++ API replaces an empty tensor instead of refusing it.
  void require_given_types() const;

  // Gives the results to the caller.
  void hand_over() noexcept;

  NamedTensors inputs;
  NamedTensors outputs;

 private:
  std::span<flatrun_binding> given_;
  std::vector<std::unique_ptr<flatrun_tensor>> made_;  // by output, where none is given
};

}  // namespace flatrun::c_api
