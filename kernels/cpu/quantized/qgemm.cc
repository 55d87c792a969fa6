// Integer products and convolutions with constant weights, in blocks that fit the caches.
#include <algorithm>
#include <array>

#include "graph/tensor/dtype.h"
#include "kernels/cpu/gemm/epilogue.h"
#include "kernels/cpu/gemm/partition.h"
#include "kernels/cpu/quantized/kernels.h"
#include "kernels/cpu/quantized/requantize.h"
#include "kernels/cpu/quantized/weights.h"

namespace flatrun::kernels::cpu::quantized {
namespace {

using ops::IntegerProduct;
using simd::Range;
using enum IntegerProduct::Input;

constexpr Int kStripRows = 2 * kTileRows;
constexpr Int kMostBlockRows = 20 * kStripRows;

template <class T>
struct alignas(64) StripBuffer : std::array<T, kStripRows * kWidestPanel> {};

class Product {
 public:
  Product(const IntegerProduct& primitive, const Request& request, Image image, const Tiles& tiles)
      : tiles_(tiles),
        image_(std::move(image)),
        weights_(request, image_, tiles),
        rows_(image_.starts().size()),
        columns_(request.result().shape.back()),
        dtype_(primitive.dtype),
        activation_(primitive.activation),
        grid_{primitive.result_scale, static_cast<Byte>(primitive.result_zero), flip_of(dtype_)} {
    // Large weights pass through the cache once for each block of rows, so those are tall.
    const Int row_bytes = weights_.words() * kWordBytes;
    streams_weights_ = row_bytes * columns_ > simd::cache_bytes() / 8;
    const Int fitting = simd::cache_bytes() / 2 / row_bytes / kStripRows * kStripRows;
    block_rows_ = streams_weights_ ? std::clamp(fitting, kStripRows, kMostBlockRows) : 4 * kStripRows;

    const auto weight_bytes = static_cast<double>(row_bytes * columns_);
    const auto rows = static_cast<double>(rows_);
    const double cycles = rows * weight_bytes / static_cast<double>(kWordBytes * tiles.lanes);
    const double shared_bytes = rows * static_cast<double>(row_bytes + columns_ * size_of(dtype_));
    split_ = simd::Split::choose(request.threads,
                                 {rows_, std::ssize(weights_.panels()), cycles, shared_bytes * simd::Split::kRemoteByte,
                                  weight_bytes * simd::Split::kWeightByte});
  }

  void operator()(const Context& context) const {
    const Byte* x = image_.prepare(context);
    const auto do_task = [&](Int task) {
      const auto [rows, panels] = split_.part(task, rows_, std::ssize(weights_.panels()));
      const Int blocks = ceil_divide(rows.size(), block_rows_);
      for (Int block = 0; block < blocks; ++block) run_block(context, x, rows.share(block, blocks, kTileRows), panels);
    };
    split_.tasks() == 1 ? do_task(0) : context.threads.run(split_.tasks(), do_task);
  }

 private:
  void run_block(const Context& context, const Byte* x, Range rows, Range panels) const {
    if (rows.size() == 0) return;
    // These are all written before they are read.
    std::array<Int, kMostBlockRows + kTileRows> starts;
    std::array<std::int32_t, kMostBlockRows + kTileRows> x_sums;
    StripBuffer<std::int32_t> products;
    image_.starts().for_each(rows.begin, rows.end, [&](Int row, auto at) { starts[row - rows.begin] = at[0]; });

    const std::int32_t zero = image_.zero(context);
    Strip strip{
        x, {}, image_.segments(), weights_.ones(), tiles_.lanes, products.data(), reinterpret_cast<std::uintptr_t>(x)};
    const auto multiply_from = [&](Int top) {
      strip.rows = std::span(starts).subspan(top, std::min(kStripRows, rows.size() - top));
      tiles_.multiply(strip);
      return std::ssize(strip.rows);
    };
    const auto depth = static_cast<std::int32_t>(image_.run_length() * std::ssize(image_.segments()));
    for (Int top = 0; weights_.zeros(0) != nullptr && top < rows.size(); top += kStripRows) {
      const Int count = multiply_from(top);
      for (Int row = 0; row < count; ++row) x_sums[top + row] = products[row * tiles_.lanes] - depth * zero;
    }

    for (const auto [first, columns, width] : std::span(weights_.panels()).subspan(panels.begin, panels.size())) {
      note_work(rows.size() * weights_.words() * width / tiles_.lanes);
      strip.panel = weights_.panel(first);
      strip.width = width;
      // The next panel arrives bit by bit, while this one is in use.
      constexpr Int kLine = 64;
      const Int step = ceil_divide(width * kWordBytes, ceil_divide(rows.size(), kTileRows));
      strip.upcoming_step = streams_weights_ && first + width < columns_ ? std::min(step, kLine) : 0;
      for (Int top = 0; top < rows.size(); top += kStripRows) {
        strip.upcoming = reinterpret_cast<std::uintptr_t>(weights_.panel(first + width)) +
                         top / kTileRows * weights_.words() * strip.upcoming_step;
        const Int count = multiply_from(top);
        finish(context, rows.begin + top, first,
               {{products.data(), width},
                count,
                columns,
                zero,
                weights_.sums(first),
                weights_.zeros(first),
                &x_sums[top]});
      }
    }
  }

  void finish(const Context& context, Int top, Int left, const Sums& sums) const {
    const Int corner = top * columns_ + left;
    if (dtype_ == DType::kInt32) return convert_.store_sums(sums, {context.output<std::int32_t>() + corner, columns_});

    Scaling scaling{context.input<float>(kScales) + left,
                    context.input<float>(kBias) + left,
                    {},
                    activation_.clipping().low,
                    activation_.clipping().high};
    if (context.inputs.size() > kResidual) scaling.residual = {context.input<float>(kResidual) + corner, columns_};
    StripBuffer<float> buffer;
    const bool quantizes = ops::is_byte(dtype_);
    const auto reals = quantizes ? Rows{buffer.data(), sums.columns} : Rows{context.output<float>() + corner, columns_};
    convert_.store_scaled(sums, scaling, reals);
    activation_.apply_rest(reals.start, sums.rows, sums.columns, reals.stride);
    if (!quantizes) return;
    convert_.quantize({reals.start, reals.stride}, sums.rows, sums.columns, grid_,
                      {context.output<Byte>() + corner, columns_});
  }

  Tiles tiles_;
  Conversions convert_ = Conversions::best();
  Image image_;
  Weights weights_;
  Int rows_;
  Int columns_;
  DType dtype_;
  simd::Activation activation_;
  Grid grid_;
  bool streams_weights_;
  Int block_rows_;
  simd::Split split_;
};

std::optional<Kernel> integer_product(const IntegerProduct& primitive, const Request& request) {
  if (request.constant(kWeights) == nullptr || request.constant(kWeightZeros) == nullptr ||
      element_count(request.shape(kX)) == 0 || primitive.groups != 1) {
    return std::nullopt;
  }
  const Tiles tiles = Tiles::best();
  const std::optional<Image> image = Image::of(primitive.window, request, tiles);
  if (!image) return std::nullopt;
  Kernel kernel{.name = kernel_name(primitive.window.size.empty() ? "integer_matmul" : "integer_conv"),
                .run = Product(primitive, request, *image, tiles),
                .scratch_bytes = image->scratch_bytes(),
                .absorbed = {kWeights, kWeightZeros}};
  if (request.inputs.size() > kResidual && primitive.dtype == DType::kFloat32) kernel.overwritable = {kResidual};
  return kernel;
}

}  // namespace

void add_product(KernelTable& table) { table.add(integer_product); }

}  // namespace flatrun::kernels::cpu::quantized
