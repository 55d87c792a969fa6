// Tensors as the Open Inference Protocol writes them: their types, and the bytes that may follow the JSON.
#pragma once

#include <cstddef>
#include <string_view>

#include "flatrun/tensor.h"
#include "tools/server/http/http_message.h"
#include "tools/server/protocols/kserve/json.h"

namespace flatrun::server {

std::string_view datatype_name(DType dtype);  // "FP32"

// From the members "datatype" and "shape".
TensorType read_type(const JsonObject& tensor);

// Throws unless the bytes can hold that many elements, and so bounds what reading them allocates.
void require_binary_size(const TensorType& type, std::string_view bytes);

// For bytes that have passed require_binary_size.
Tensor read_binary_data(const TensorType& type, std::string_view bytes);

std::size_t binary_size(const Tensor& tensor);
void write_binary_data(const Tensor& tensor, const Sink& sink);

}  // namespace flatrun::server
