// Tensors as the Open Inference Protocol writes them: their types, and the bytes that may follow the JSON.
#pragma once

#include <string>
#include <string_view>

#include "flatrun/tensor.h"
#include "tools/server/json.h"

namespace flatrun::server {

std::string_view datatype_name(DType dtype);  // "FP32"

// From the members "datatype" and "shape".
TensorType read_type(const Json& tensor);

// Checks the number of elements before it allocates.
Tensor read_binary_data(const TensorType& type, std::string_view bytes);

void append_binary_data(const Tensor& tensor, std::string& bytes);

}  // namespace flatrun::server
