#pragma once

#include "flatrun/tensor.h"
#include "graph/file.h"
#include "graph/shape.h"

namespace flatrun::graph {

// Room for the pixels, unless there are more than the limit or than a file of that size can describe.
Tensor make_pixels(Int height, Int width, std::size_t file_size);

Tensor decode_png(Bytes bytes);
Tensor decode_jpeg(Bytes bytes);

}  // namespace flatrun::graph
