#pragma once

#include <cstddef>
#include <vector>

#include "ops/program/program.h"

namespace flatrun::runtime {

// Where a value will be copied by a concatenation. Computed right there, it needs no copy.
struct ConcatPart {
  ops::Value whole;  // absent if it is no such part
  std::size_t offset = 0;
  Int stride = 0;  // 0 if it lies there in one piece; otherwise the elements from one row of its last axis to the next
};

// By value. A part with a stride has no other reader, since kernels read only dense tensors.
std::vector<ConcatPart> find_concat_parts(const ops::Program& program);

}  // namespace flatrun::runtime
