#pragma once

#include "flatrun/tensor.h"
#include "graph/base/file.h"

namespace flatrun::graph {

struct Image {
  Tensor pixels;    // [height, width, 4] of red, green, blue and alpha; uint8, or uint16 for more than 8 bits
  int white = 255;  // the highest value that a sample can have
};

bool is_image(Bytes bytes);

// A PNG or JPEG file, turned upright as its Exif data says.
Image decode_image(Bytes bytes);

}  // namespace flatrun::graph
