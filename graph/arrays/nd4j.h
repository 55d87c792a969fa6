// The arrays that Nd4j.write and Nd4j.saveBinary make.
#pragma once

#include "flatrun/tensor.h"
#include "graph/base/file.h"

namespace flatrun::graph {

bool is_nd4j_array(Bytes bytes);

Tensor decode_nd4j_array(Bytes bytes);

}  // namespace flatrun::graph
