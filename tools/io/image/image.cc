#include "tools/io/image/image.h"

#include "graph/base/check.h"
#include "tools/io/image/codecs.h"

namespace flatrun::io {
namespace {

bool is_png(graph::Bytes bytes) { return graph::as_text(bytes).starts_with("\x89PNG"); }

}  // namespace

bool is_image(graph::Bytes bytes) { return is_png(bytes) || graph::as_text(bytes).starts_with("\xFF\xD8\xFF"); }

Image decode_image(graph::Bytes bytes) { return is_png(bytes) ? decode_png(bytes) : decode_jpeg(bytes); }

Image make_image(Int height, Int width, int bits, std::size_t file_size) {
  constexpr Int kMostPixels = Int{1} << 27;
  constexpr std::size_t kMostPixelsPerByte = std::size_t{8} * 1032;  // at one bit each, and deflate's best ratio
  require_supported(height * width <= kMostPixels, "{} by {} pixels pass the limit of {}", width, height, kMostPixels);
  require_intact(std::cmp_less_equal(height * width, file_size * kMostPixelsPerByte),
                 "the file is too short for {} by {} pixels", width, height);
  return {Tensor(bits <= 8 ? DType::kUInt8 : DType::kUInt16, {height, width, 4}), (1 << bits) - 1};
}

}  // namespace flatrun::io
