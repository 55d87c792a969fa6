// A tensor's elements as JSON. It has no numbers for "NaN", "Infinity" and "-Infinity", so they are these strings.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "flatrun/tensor.h"
#include "graph/json/document.h"

namespace flatrun::graph {

Shape read_json_shape(const Json& extents);

// `data` is flat, or nested as the shape says. Its size is checked before anything is allocated.
// `dtype_name` is what messages call the dtype.
Tensor read_json_elements(const Json& data, const TensorType& type, std::string_view dtype_name);

// A number, nested arrays, or an object with "data" and maybe "shape". Without a dtype it gets the one of bool, int64,
// float64 and string that its elements need.
Tensor read_json_tensor(const Json& json, std::optional<DType> dtype);

enum class Nesting : bool { kFlat, kNested };
void append_json_elements(const Tensor& tensor, Nesting nesting, std::string& json);

}  // namespace flatrun::graph
