// The orientation in a picture's Exif data. Cameras store pixels as the sensor has them.
#pragma once

#include <string_view>

#include "flatrun/tensor.h"

namespace flatrun::io {

// The TIFF structure in a JPEG file's Exif segment, or nothing.
std::string_view exif_of_jpeg(std::string_view file);

// Takes [height, width, channels].
Tensor upright(const Tensor& pixels, std::string_view exif);

}  // namespace flatrun::io
