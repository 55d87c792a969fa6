#include "tools/io/image/exif.h"

#include <utility>

#include "graph/tensor/dtype.h"
#include "graph/tensor/shape.h"

namespace flatrun::io {
namespace {

using namespace std::string_view_literals;

// 0 past the end.
std::size_t number_at(std::string_view bytes, std::size_t at, std::size_t size, bool big_endian = true) {
  std::size_t value = 0;
  for (std::size_t i = 0; i < size && at + size <= bytes.size(); ++i) {
    value = value << 8 | static_cast<unsigned char>(bytes[at + (big_endian ? i : size - 1 - i)]);
  }
  return value;
}

// From 1, for upright, to 8.
std::size_t orientation_of(std::string_view tiff) {
  constexpr std::size_t kOrientationTag = 0x112;
  constexpr std::size_t kLong = 4;  // the type that some writers give it in place of a short
  constexpr std::size_t kEntrySize = 12;
  const auto number = [&](std::size_t at, std::size_t size) {
    return number_at(tiff, at, size, tiff.starts_with("MM"));
  };
  const std::size_t directory = number(4, 4);
  for (std::size_t i = 0; i < number(directory, 2); ++i) {
    const std::size_t entry = directory + 2 + i * kEntrySize;
    if (number(entry, 2) == kOrientationTag) return number(entry + 8, number(entry + 2, 2) == kLong ? 4 : 2);
  }
  return 1;
}

}  // namespace

// Up to the first scan, segments have a marker and a length.
std::string_view exif_of_jpeg(std::string_view file) {
  constexpr std::size_t kExifMarker = 0xFFE1;
  constexpr std::size_t kScanMarker = 0xFFDA;
  constexpr std::size_t kPadding = 0xFFFF;
  constexpr std::string_view kSignature = "Exif\0\0"sv;
  for (std::size_t at = 2; at + 4 <= file.size() && number_at(file, at, 2) != kScanMarker;) {
    const std::size_t marker = number_at(file, at, 2);
    const std::size_t length = number_at(file, at + 2, 2);
    const std::string_view content = file.substr(at + 4, length);
    if (marker == kExifMarker && content.starts_with(kSignature)) return content.substr(kSignature.size());
    at += marker == kPadding ? 1 : 2 + length;
  }
  return {};
}

Tensor upright(const Tensor& pixels, std::string_view exif) {
  const std::size_t orientation = orientation_of(exif);
  if (orientation < 2 || orientation > 8) return pixels;
  Shape shape = pixels.shape();
  Ints strides = row_major_strides(shape);
  if (orientation >= 5) {
    std::swap(shape[0], shape[1]);
    std::swap(strides[0], strides[1]);
  }
  const auto* start = static_cast<const std::byte*>(pixels.data());
  const auto flip = [&](int axis) {
    start += (shape[axis] - 1) * strides[axis] * static_cast<Int>(size_of(pixels.dtype()));
    strides[axis] = -strides[axis];
  };
  const std::size_t mirroring = (orientation - 1) % 4;
  if (mirroring == 1 || mirroring == 2) flip(1);
  if (mirroring >= 2) flip(0);
  return Tensor::from_strided(pixels.dtype(), shape, strides, start);
}

}  // namespace flatrun::io
