// The .npy format, in memory.
#pragma once

#include <string>

#include "flatrun/tensor.h"
#include "graph/base/file.h"

namespace flatrun::graph {

bool is_npy(Bytes bytes);

Tensor decode_npy(Bytes bytes);

std::string encode_npy(const Tensor& tensor);

}  // namespace flatrun::graph
