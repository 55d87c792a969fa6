// 3 x 3 convolution of bytes with a quarter of the multiplications, and the very sums of the direct method. A block of
// tiles is transformed, multiplied point by point with the transformed filters, and transformed back, within the cache.
#include <algorithm>
#include <array>
#include <cmath>

#include "graph/base/integers.h"
#include "kernels/cpu/conv/geometry.h"
#include "kernels/cpu/gemm/partition.h"
#include "kernels/cpu/integer_winograd/filters.h"
#include "kernels/cpu/integer_winograd/kernels.h"
#include "kernels/cpu/integer_winograd/transforms.h"
#include "kernels/cpu/quantized/epilogue.h"
#include "kernels/cpu/quantized/kernels.h"

namespace flatrun::kernels::cpu::integer_winograd {
namespace {

using ops::IntegerProduct;
using simd::Geometry;
using simd::Range;
using enum IntegerProduct::Input;

constexpr Int kLine = 64;  // bytes. A spare one between points keeps them out of one another's cache sets
constexpr Int kPairsAtOnce = 64;
constexpr Int kLeastBlockTiles = 18;  // since the filters are transformed anew for each block
constexpr Int kMostBlockTiles = 54;
constexpr Int kMostTilesInARun = 8;

// Rough cycles for each point of a vector.
constexpr double kCyclesOfImage = 3;
constexpr double kCyclesOfFilters = 2;
constexpr double kCyclesOfResult = 3;

Int count_tiles(const Geometry& image) {
  return image.batch * ceil_divide(image.down.positions, kSide) * ceil_divide(image.across.positions, kSide);
}

class Convolution {
 public:
  Convolution(const IntegerProduct& primitive, const Request& request, const Geometry& image, Filters filters)
      : image_(image),
        filters_(std::move(filters)),
        epilogue_(primitive, request),
        flip_(flip_of(request.dtype())),
        columns_(request.result().shape.back()),
        panels_(ceil_divide(columns_, transforms_.width)),
        tiles_down_(ceil_divide(image.down.positions, kSide)),
        tiles_across_(ceil_divide(image.across.positions, kSide)),
        split_(simd::Split::choose(request.threads, work())) {
    const Int width = transforms_.width;
    const Int tile_bytes = kPoints * (2 * image.channels + 4 * width);
    block_tiles_ = std::clamp(simd::cache_bytes() / 2 / tile_bytes, kLeastBlockTiles, kMostBlockTiles);
    const auto stride = [](Int bytes, Int size) {
      return (static_cast<Int>(round_up(bytes, 2 * kLine)) + kLine) / size;
    };
    const Int most_tiles = std::min(block_tiles_, count_tiles(image));
    image_stride_ = stride(most_tiles * image.channels * 2, 2);
    filter_stride_ = stride(std::min(kPairsAtOnce, image.channels / 2) * width * 4, 2);
    result_stride_ = stride(most_tiles * width * 4, 4);
  }

  std::size_t scratch_bytes() const { return split_.tasks() * task_bytes(); }

  void operator()(const Context& context) const {
    context.threads.run(split_.tasks(), [&](Int task) {
      const auto [tiles, panels] = split_.part(task, count_tiles(image_), panels_);
      const Scratch scratch = scratch_at(context.scratch + task * task_bytes());
      std::fill_n(scratch.padding, image_.channels, *context.input<Byte>(kZero));
      const Int blocks = ceil_divide(tiles.size(), block_tiles_);
      for (Int block = 0; block < blocks; ++block) run_block(context, tiles.share(block, blocks), panels, scratch);
    });
  }

 private:
  struct Scratch {
    std::int16_t* image;    // [points, tiles, channels]
    std::int16_t* filters;  // [points, pairs, width, 2]
    std::int32_t* results;  // [points, tiles, width]
    std::int32_t* sums;     // [kSide, the pixels of a run of tiles, width]
    Byte* padding;          // a pixel of zero points
  };

  // The first result of a tile. Tiles count row by row, through the batch.
  struct Corner {
    Int sample;
    Int y;
    Int x;
  };

  Int sums_stride() const { return kMostTilesInARun * kSide * transforms_.width; }

  Int task_bytes() const {
    return kPoints * (2 * image_stride_ + 2 * filter_stride_ + 4 * result_stride_) + 4 * kSide * sums_stride() +
           static_cast<Int>(round_up(image_.channels, kLine));
  }

  Scratch scratch_at(std::byte* start) const {
    Scratch scratch{reinterpret_cast<std::int16_t*>(start)};
    scratch.filters = scratch.image + kPoints * image_stride_;
    scratch.results = reinterpret_cast<std::int32_t*>(scratch.filters + kPoints * filter_stride_);
    scratch.sums = scratch.results + kPoints * result_stride_;
    scratch.padding = reinterpret_cast<Byte*>(scratch.sums + kSide * sums_stride());
    return scratch;
  }

  simd::Split::Work work() const {
    const auto tiles = static_cast<double>(count_tiles(image_));
    const double vectors = static_cast<double>(kPoints * image_.channels) / static_cast<double>(transforms_.width);
    const auto columns = static_cast<double>(columns_);
    const double image_bytes = tiles * static_cast<double>(kSide * kSide * (image_.channels + columns_));
    return {count_tiles(image_), panels_, tiles * vectors * columns / 2,
            tiles * vectors * kCyclesOfImage / 2 + image_bytes * simd::Split::kRemoteByte,
            vectors * columns * kCyclesOfFilters};
  }

  Corner corner_of(Int tile) const {
    const Int row = tile / tiles_across_;
    return {row / tiles_down_, row % tiles_down_ * kSide, tile % tiles_across_ * kSide};
  }

  void transform_tile(const Context& context, Corner corner, const Byte* padding, std::int16_t* points) const {
    const auto& [batch, down, across, channels] = image_;
    const Byte* sample = context.input<Byte>(kX) + corner.sample * down.extent * across.extent * channels;
    std::array<const Byte*, kPoints> pixels;
    for (Int i = 0, y = down.origin(corner.y); i < kSpan; ++i, ++y) {
      for (Int j = 0, x = across.origin(corner.x); j < kSpan; ++j, ++x) {
        const bool is_inside = y >= 0 && y < down.extent && x >= 0 && x < across.extent;
        pixels[i * kSpan + j] = is_inside ? sample + (y * across.extent + x) * channels : padding;
      }
    }
    transforms_.image(pixels.data(), channels, *padding, flip_, points, image_stride_);
  }

  void multiply(Int tiles, Int panel, const Scratch& scratch) const {
    for (Int first = 0; first < image_.channels / 2; first += kPairsAtOnce) {
      const Int pairs = std::min(kPairsAtOnce, image_.channels / 2 - first);
      transforms_.filters(filters_.taps(panel, first), filters_.zeros(panel), pairs, scratch.filters, filter_stride_);
      transforms_.multiply({.image = scratch.image + 2 * first,
                            .image_stride = image_stride_,
                            .tile_stride = image_.channels,
                            .filters = scratch.filters,
                            .filter_stride = filter_stride_,
                            .results = scratch.results,
                            .result_stride = result_stride_,
                            .tiles = tiles,
                            .pairs = pairs,
                            .accumulates = first > 0,
                            .upcoming = filters_.taps(panel, first + pairs)});
      note_work(kPoints * pairs * tiles);
    }
  }

  // Tiles that lie side by side are finished together, since the epilogue is faster on long rows.
  void finish(const Context& context, Range tiles, Int panel, const Scratch& scratch) const {
    const auto& [batch, down, across, channels] = image_;
    const Int width = transforms_.width;
    const quantized::Epilogue::Operands operands = quantized::Epilogue::Operands::of(context);
    const std::int32_t* results = scratch.results;
    for (Int tile = tiles.begin, count = 0; tile < tiles.end; tile += count) {
      const auto [sample, top, left] = corner_of(tile);
      count = std::min({kMostTilesInARun, tiles.end - tile, tiles_across_ - left / kSide});
      for (Int i = 0; i < count; ++i, results += width) {
        transforms_.result(results, result_stride_, scratch.sums + i * kSide * width, sums_stride(), width);
      }
      for (Int y = top; y < std::min(top + kSide, down.positions); ++y) {
        epilogue_.finish(operands, (sample * down.positions + y) * across.positions + left, panel * width,
                         {{scratch.sums + (y - top) * sums_stride(), width},
                          std::min(count * kSide, across.positions - left),
                          std::min(width, columns_ - panel * width)});
      }
    }
  }

  void run_block(const Context& context, Range tiles, Range panels, const Scratch& scratch) const {
    for (Int i = 0; i < tiles.size(); ++i) {
      transform_tile(context, corner_of(tiles.begin + i), scratch.padding, scratch.image + i * image_.channels);
    }
    for (Int panel = panels.begin; panel < panels.end; ++panel) {
      multiply(tiles.size(), panel, scratch);
      finish(context, tiles, panel, scratch);
    }
  }

  Transforms transforms_ = Transforms::best();
  Geometry image_;
  Filters filters_;
  quantized::Epilogue epilogue_;
  Byte flip_;
  Int columns_;
  Int panels_;
  Int tiles_down_;
  Int tiles_across_;
  simd::Split split_;
  Int block_tiles_;
  Int image_stride_;  // from point to point, in elements
  Int filter_stride_;
  Int result_stride_;
};

// By the cycles for each vector of channels. With VNNI, bytes multiply twice as fast as 16-bit terms.
bool beats_direct_method(const Geometry& image, Int columns, const Transforms& transforms) {
  const double cycles_of_terms = transforms.has_vnni ? 0.53 : 0.68;
  const double cycles_of_bytes = transforms.has_vnni ? 0.27 : 0.47;
  const auto tiles = static_cast<double>(count_tiles(image));
  const auto pixels = static_cast<double>(image.batch * image.down.positions * image.across.positions);
  const auto padded = static_cast<double>(round_up(columns, transforms.width));
  const double of_a_tile =
      kCyclesOfImage + padded * (cycles_of_terms + 2 * kCyclesOfResult / static_cast<double>(image.channels));
  const double of_filters = std::ceil(tiles / kLeastBlockTiles) * padded * kCyclesOfFilters;
  return kPoints * (tiles * of_a_tile + of_filters) < kTaps * pixels * static_cast<double>(columns) * cycles_of_bytes;
}

std::optional<Kernel> integer_conv(const IntegerProduct& primitive, const Request& request) {
  const ops::Window& window = primitive.window;
  if (window.size != Ints{3, 3} || window.strides != Ints{1, 1} || window.dilations != Ints{1, 1} ||
      primitive.groups != 1 || request.constant(kWeights) == nullptr || request.constant(kWeightZeros) == nullptr) {
    return std::nullopt;
  }
  const Transforms transforms = Transforms::best();
  const std::optional<Geometry> image = Geometry::of(window, request.shape(kX));
  if (!image || image->channels < transforms.width || image->channels % 2 != 0 ||
      kTaps * image->channels > IntegerProduct::kSafeDepth ||
      !beats_direct_method(*image, request.result().shape.back(), transforms)) {
    return std::nullopt;
  }
  std::optional<Filters> filters = Filters::pack(request, transforms.width);
  if (!filters) return std::nullopt;

  const Convolution convolution(primitive, request, *image, *std::move(filters));
  return quantized::product_kernel("integer_winograd", primitive, request, convolution, convolution.scratch_bytes());
}

}  // namespace

void add_all(KernelTable& table) { table.add(integer_conv); }

}  // namespace flatrun::kernels::cpu::integer_winograd
