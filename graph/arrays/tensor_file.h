#pragma once

#include <optional>

#include "flatrun/tensor.h"
#include "graph/base/file.h"

namespace flatrun::graph {

// Reads a NumPy array, an ND4J array or an ONNX tensor, told apart by content. Nothing if it is none of them.
// An archive of just one array counts as that array.
std::optional<Tensor> decode_tensor(const SharedFile& file);

}  // namespace flatrun::graph
