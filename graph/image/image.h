#pragma once

#include "flatrun/tensor.h"
#include "graph/file.h"

namespace flatrun::graph {

bool is_image(Bytes bytes);

// A PNG or JPEG file as uint8[height, width, 4]: red, green, blue and alpha. A JPEG is turned upright as its EXIF data
// says.
Tensor decode_image(Bytes bytes);

}  // namespace flatrun::graph
