#pragma once

#include "graph/tensor/shape.h"
#include "tools/io/image/image.h"

namespace flatrun::io {

// Room for the pixels, unless there are more than the limit or than a file of that size can describe.
Image make_image(Int height, Int width, int bits, std::size_t file_size);

Image decode_png(graph::Bytes bytes);
Image decode_jpeg(graph::Bytes bytes);

}  // namespace flatrun::io
