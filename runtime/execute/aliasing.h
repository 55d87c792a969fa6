// For writing results into tensors that the caller supplies.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "flatrun/tensor.h"

namespace flatrun::runtime {

// Finds which tensors share memory with another, in n log n time. Used again, it allocates nothing.
class OverlapFinder {
 public:
  // The indices of the outputs that overlap an input or another output. Valid until the next call.
  std::span<const std::size_t> find(std::span<const Tensor> outputs, std::span<const Tensor> inputs = {});

 private:
  struct Range {
    std::uintptr_t begin;
    std::uintptr_t end;
    std::size_t index;  // the inputs come after the outputs
  };

  std::vector<Range> ranges_;
  std::vector<std::size_t> found_;
};

// Both must have one type.
void copy_elements(const Tensor& from, Tensor& to);

}  // namespace flatrun::runtime
