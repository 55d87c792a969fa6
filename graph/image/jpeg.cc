#include <turbojpeg.h>

#include <algorithm>
#include <memory>
#include <new>

#include "graph/check.h"
#include "graph/image/codecs.h"

namespace flatrun::graph {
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

// The TIFF structure in the EXIF segment, or nothing. Segments have a marker and a length.
std::string_view exif_of(std::string_view file) {
  constexpr std::size_t kExifMarker = 0xFFE1;
  constexpr std::string_view kSignature = "Exif\0\0"sv;
  for (std::size_t at = 2; number_at(file, at, 2) >= 0xFFE0 && at + 4 <= file.size();
       at += 2 + number_at(file, at + 2, 2)) {
    const std::string_view content = file.substr(at + 4, number_at(file, at + 2, 2));
    if (number_at(file, at, 2) == kExifMarker && content.starts_with(kSignature))
      return content.substr(kSignature.size());
  }
  return {};
}

// From 1, for upright, to 8.
std::size_t orientation_of(std::string_view tiff) {
  constexpr std::size_t kOrientationTag = 0x112;
  constexpr std::size_t kEntrySize = 12;
  const auto number = [&](std::size_t at, std::size_t size) {
    return number_at(tiff, at, size, tiff.starts_with("MM"));
  };
  const std::size_t directory = number(4, 4);
  for (std::size_t i = 0; i < number(directory, 2); ++i) {
    const std::size_t entry = directory + 2 + i * kEntrySize;
    if (number(entry, 2) == kOrientationTag) return number(entry + 8, 2);
  }
  return 1;
}

// Cameras store pixels as the sensor has them.
Tensor upright(const Tensor& pixels, std::size_t orientation) {
  if (orientation < 2 || orientation > 8) return pixels;
  Shape shape = pixels.shape();
  Ints strides = row_major_strides(shape);
  if (orientation >= 5) {
    std::swap(shape[0], shape[1]);
    std::swap(strides[0], strides[1]);
  }
  const auto* start = static_cast<const std::byte*>(pixels.data());
  const auto flip = [&](int axis) {
    start += (shape[axis] - 1) * strides[axis];
    strides[axis] = -strides[axis];
  };
  const std::size_t mirroring = (orientation - 1) % 4;
  if (mirroring == 1 || mirroring == 2) flip(1);
  if (mirroring >= 2) flip(0);
  return Tensor::from_strided(DType::kUInt8, shape, strides, start);
}

}  // namespace

Tensor decode_jpeg(Bytes bytes) {
  const std::unique_ptr<void, void (*)(tjhandle)> owner(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
  tjhandle decoder = owner.get();
  if (decoder == nullptr) throw std::bad_alloc();
  const auto check = [&](int status) {
    require_intact(status == 0, "cannot read the JPEG image: {}", tj3GetErrorStr(decoder));
  };
  check(tj3Set(decoder, TJPARAM_STOPONWARNING, 1));  // or what is missing would be grey
  check(tj3Set(decoder, TJPARAM_SCANLIMIT, 100));    // each scan goes over the whole image
  const auto* content = reinterpret_cast<const unsigned char*>(bytes.data());
  check(tj3DecompressHeader(decoder, content, bytes.size()));
  const Int height = tj3Get(decoder, TJPARAM_JPEGHEIGHT);
  const Int width = tj3Get(decoder, TJPARAM_JPEGWIDTH);
  require_intact(height > 0 && width > 0, "the JPEG file has no image");
  Tensor pixels = make_pixels(height, width, bytes.size());
  check(tj3Decompress8(decoder, content, bytes.size(), static_cast<unsigned char*>(pixels.data()), 0, TJPF_RGBA));
  return upright(pixels, orientation_of(exif_of(as_text(bytes))));
}

}  // namespace flatrun::graph
