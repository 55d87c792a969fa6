// A tensor's elements as JSON. It has no numbers for "NaN", "Infinity" and "-Infinity", so they are these strings.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "flatrun/tensor.h"
#include "tools/io/json/view.h"

namespace flatrun::io {

Shape read_json_shape(const JsonView& sizes);

// Throws unless `data` is flat with the shape's number of elements, or nested as the shape says.
void require_json_shape(const JsonView& data, const Shape& shape);

// For data that has passed require_json_shape. It allocates only the result. `dtype_name` is what messages call the
// dtype.
Tensor read_json_elements(const JsonView& data, const TensorType& type, std::string_view dtype_name);

// A number, nested arrays, or an object with "data" and maybe "shape". Without a dtype it gets the one of bool, int64,
// float64 and string that its elements need.
Tensor read_json_tensor(const JsonView& json, std::optional<DType> dtype);

// In quotes and escaped. It replaces what is not UTF-8.
std::string json_string(std::string_view content);

// Throws if it has a string that is not UTF-8.
void require_fits_json(const Tensor& tensor);

// `pass_on`, if given, is called whenever `json` is long, and must empty it.
enum class Nesting : bool { kFlat, kNested };
void append_json_elements(const Tensor& tensor, Nesting nesting, std::string& json,
                          const std::function<void()>& pass_on = nullptr);

}  // namespace flatrun::io
