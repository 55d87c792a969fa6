// libpng's simplified interface would change the values of images that state a gamma, so this uses the classic one.
#include <png.h>

#include <algorithm>
#include <bit>
#include <csetjmp>
#include <cstring>
#include <new>
#include <string>

#include "graph/base/check.h"
#include "tools/io/image/codecs.h"
#include "tools/io/image/exif.h"

namespace flatrun::io {
namespace {

class PngReader {
 public:
  explicit PngReader(graph::Bytes bytes)
      : rest_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, give_up, ignore)),
        info_(png_create_info_struct(png_)) {}
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Image read() {
    if (info_ == nullptr) throw std::bad_alloc();
    const std::size_t file_size = rest_.size();
    guarded([&] {
      png_set_read_fn(png_, this, supply);
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);  // text and profiles are not unpacked
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT, reinterpret_cast<png_const_bytep>("eXIf"), 1);
      png_read_info(png_, info_);
    });
    const Int height = png_get_image_height(png_, info_);
    const int bits = std::max<int>(png_get_bit_depth(png_, info_), 8);
    Image image = make_image(height, png_get_image_width(png_, info_), bits, file_size);
    auto* first = static_cast<png_bytep>(image.pixels.data());
    const std::size_t row_bytes = image.pixels.byte_size() / height;
    guarded([&] {
      png_set_expand(png_);
      if (std::endian::native == std::endian::little) png_set_swap(png_);
      png_set_gray_to_rgb(png_);
      png_set_add_alpha(png_, image.white, PNG_FILLER_AFTER);
      const int passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
      for (Int row = 0; row < passes * height; ++row) png_read_row(png_, first + row % height * row_bytes, nullptr);
      png_read_end(png_, info_);  // the Exif data may follow the pixels
    });
    image.pixels = upright(image.pixels, exif());
    return image;
  }

 private:
  std::string_view exif() const {
    png_bytep content = nullptr;
    png_uint_32 size = 0;
    png_get_eXIf_1(png_, info_, &size, &content);
    return {reinterpret_cast<const char*>(content), size};
  }

  // libpng fails by jumping back here, so `calls` must own nothing.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) {  // NOLINT(modernize-avoid-setjmp-longjmp)
      fail(ErrorKind::kInvalidFile, "a truncated or corrupt PNG image: {}", failure_);
    }
    calls();
  }

  static void give_up(png_structp png, png_const_charp message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->failure_ = message;
    png_longjmp(png, 1);
  }

  static void ignore(png_structp /*png*/, png_const_charp /*warning*/) {}

  static void supply(png_structp png, png_bytep to, std::size_t size) {
    graph::Bytes& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
    if (size > rest.size()) png_error(png, "it ends early");
    std::memcpy(to, rest.data(), size);
    rest = rest.subspan(size);
  }

  graph::Bytes rest_;
  std::string failure_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

Image decode_png(graph::Bytes bytes) { return PngReader(bytes).read(); }

}  // namespace flatrun::io
