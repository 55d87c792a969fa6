// Conversion between dtypes, as Tensor::to describes it.
#pragma once

#include <optional>

#include "flatrun/tensor.h"
#include "graph/tensor/shape.h"

namespace flatrun {

using CastFunction = void (*)(const void* from, void* to, Int count);

CastFunction cast_function(DType from, DType to);

// The first element that converting changed. A float that was only rounded to another finite float does not count.
std::optional<std::size_t> first_changed(const Tensor& before, const Tensor& after);

// Converts a value that a caller feeds, and throws if that changes an element.
Tensor convert_faithfully(const Tensor& tensor, DType dtype);

}  // namespace flatrun
