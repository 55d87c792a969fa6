// Tensors as the Open Inference Protocol writes them: in JSON, or as bytes that follow it.
#pragma once

#include <string>
#include <string_view>

#include "flatrun/tensor.h"
#include "tools/server/json.h"

namespace flatrun::server {

std::string_view datatype_name(DType dtype);  // "FP32"

// From the members "datatype" and "shape".
TensorType read_type(const Json& tensor);

// Both check the number of elements before they allocate. `data` is flat, or nested as the shape says.
Tensor read_json_data(const TensorType& type, const Json& data);
Tensor read_binary_data(const TensorType& type, std::string_view bytes);

// A flat array. JSON has no numbers for "NaN", "Infinity" and "-Infinity", so they are these strings.
void append_json_data(const Tensor& tensor, std::string& text);
void append_binary_data(const Tensor& tensor, std::string& bytes);

}  // namespace flatrun::server
