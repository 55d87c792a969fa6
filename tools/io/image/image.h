#pragma once

#include "flatrun/tensor.h"
#include "graph/base/file.h"

namespace flatrun::io {

struct Image {
  Tensor pixels;    // [height, width, 4] of red, green, blue and alpha; uint8, or uint16 for more than 8 bits
  int white = 255;  // the highest value that a sample can have
};

bool is_image(graph::Bytes bytes);

// A PNG or JPEG file, turned upright as its Exif data says.
Image decode_image(graph::Bytes bytes);

}  // namespace flatrun::io
