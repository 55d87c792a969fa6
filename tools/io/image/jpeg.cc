#include <turbojpeg.h>

#include <algorithm>
#include <memory>
#include <new>

#include "graph/base/check.h"
#include "tools/io/image/codecs.h"
#include "tools/io/image/exif.h"

namespace flatrun::io {
namespace {

// In place. The library converts neither inks nor the grey of a lossless file.
template <class Sample>
void convert_to_rgba(std::span<Sample> samples, TJPF format, unsigned white) {
  for (std::size_t pixel = samples.size() / 4; pixel-- > 0;) {
    const std::span rgba = samples.subspan(4 * pixel, 4);
    if (format == TJPF_GRAY) std::ranges::fill(rgba, Sample{samples[pixel]});
    // Inks are stored inverted, as Photoshop writes them, so each is the share of light that it lets through.
    for (Sample& light : rgba.first(format == TJPF_CMYK ? 3 : 0)) {
      light = static_cast<Sample>((unsigned{light} * rgba[3] + white / 2) / white);
    }
    rgba[3] = static_cast<Sample>(white);
  }
}

}  // namespace

Image decode_jpeg(graph::Bytes bytes) {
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
  const int bits = tj3Get(decoder, TJPARAM_PRECISION);
  const int colours = tj3Get(decoder, TJPARAM_COLORSPACE);
  const bool has_inks = colours == TJCS_CMYK || colours == TJCS_YCCK;
  const bool is_lossless = tj3Get(decoder, TJPARAM_LOSSLESS) == 1;
  const TJPF format = has_inks ? TJPF_CMYK : is_lossless && colours == TJCS_GRAY ? TJPF_GRAY : TJPF_RGBA;
  Image image = make_image(height, width, bits, bytes.size());
  void* samples = image.pixels.data();
  if (bits <= 8) {
    check(tj3Decompress8(decoder, content, bytes.size(), static_cast<unsigned char*>(samples), 0, format));
    if (has_inks || is_lossless) convert_to_rgba(image.pixels.values<std::uint8_t>(), format, image.white);
  } else {
    check(bits <= 12
              ? tj3Decompress12(decoder, content, bytes.size(), static_cast<std::int16_t*>(samples), 0, format)
              : tj3Decompress16(decoder, content, bytes.size(), static_cast<std::uint16_t*>(samples), 0, format));
    if (has_inks || is_lossless) convert_to_rgba(image.pixels.values<std::uint16_t>(), format, image.white);
  }
  image.pixels = upright(image.pixels, exif_of_jpeg(graph::as_text(bytes)));
  return image;
}

}  // namespace flatrun::io
