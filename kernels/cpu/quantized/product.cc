#include "kernels/cpu/quantized/product.h"

#include <algorithm>
#include <array>
#include <utility>

#include "graph/tensor/dtype.h"
#include "kernels/cpu/quantized/kernels.h"

namespace flatrun::kernels::cpu::quantized {
namespace {

using ops::IntegerProduct;
using simd::Range;
using enum IntegerProduct::Input;

constexpr Int kRowUnit = 12;  // whole tiles of any height
constexpr Int kStripRows = 8 * kRowUnit;
constexpr Int kMostBlockRows = 3 * kStripRows;

template <class T>
struct alignas(64) StripBuffer : std::array<T, kStripRows * kWidestPanel> {};

std::optional<Kernel> integer_product(const IntegerProduct& primitive, const Request& request) {
  const std::optional<Product> product = Product::of(primitive, request);
  if (!product) return std::nullopt;
  Kernel kernel{.name = kernel_name(primitive.window.size.empty() ? "integer_matmul" : "integer_conv"),
                .run = *product,
                .scratch_bytes = product->scratch_bytes(),
                .absorbed = {kWeights, kWeightZeros}};
  if (request.inputs.size() > kResidual && primitive.dtype == DType::kFloat32) kernel.overwritable = {kResidual};
  return kernel;
}

}  // namespace

std::optional<Product> Product::of(const IntegerProduct& primitive, const Request& request) {
  if (request.constant(kWeights) == nullptr || request.constant(kWeightZeros) == nullptr ||
      element_count(request.shape(kX)) == 0) {
    return std::nullopt;
  }
  std::optional<Image> image = Image::of(primitive, request);
  if (!image || std::ssize(image->offsets()) > kMostSteps) return std::nullopt;
  return Product(primitive, request, *std::move(image));
}

Product::Product(const IntegerProduct& primitive, const Request& request, Image image)
    : image_(std::move(image)),
      weights_(request, primitive.groups, image_, tiles_),
      rows_(image_.starts().size()),
      columns_(request.result().shape.back()),
      group_depth_(request.shape(kX).back() / primitive.groups),
      group_panels_(std::ssize(panels()) / primitive.groups),
      dtype_(primitive.dtype),
      activation_(primitive.activation),
      grid_{primitive.result_scale, static_cast<Byte>(primitive.result_zero), flip_of(dtype_)} {
  // Large weights pass through the cache once for each block of rows, so those are tall.
  const Int column_bytes = std::ssize(image_.offsets()) * kWordBytes;
  streams_weights_ = column_bytes * columns_ > simd::cache_bytes() / 8;
  const Int row_bytes = ceil_divide(element_count(request.shape(kX)), rows_);  // windows share their pixels
  const Int fitting = simd::cache_bytes() / 2 / row_bytes / kRowUnit * kRowUnit;
  block_rows_ = streams_weights_ ? std::clamp(fitting, 4 * kRowUnit, kMostBlockRows) : kStripRows;

  const auto weight_bytes = static_cast<double>(column_bytes * columns_);
  const auto rows = static_cast<double>(rows_);
  const double cycles = rows * weight_bytes / static_cast<double>(kWordBytes * tiles_.lanes);
  const double shared_bytes = rows * static_cast<double>(row_bytes + columns_ * size_of(dtype_));
  split_ = simd::Split::choose(request.threads,
                               {rows_, std::ssize(panels()), cycles, shared_bytes * simd::Split::kRemoteByte,
                                weight_bytes * simd::Split::kWeightByte});
}

void Product::operator()(const Context& context) const {
  const auto floats = [&](std::size_t input) {
    return input < context.inputs.size() ? context.input<float>(input) : nullptr;
  };
  const Operands data{image_.prepare(context), image_.zero(context), floats(kScales),
                      floats(kBias),           floats(kResidual),    context.output()};
  const auto do_task = [&](Int task) {
    const auto [rows, part] = split_.part(task, rows_, std::ssize(panels()));
    run(data, rows, part);
  };
  split_.tasks() == 1 ? do_task(0) : context.threads.run(split_.tasks(), do_task);
}

void Product::run(const Operands& data, Range rows, Range panels) const {
  const Int units = ceil_divide(rows.size(), kRowUnit);
  const Int blocks = ceil_divide(rows.size(), block_rows_);
  const auto edge = [&](Int block) { return std::min(rows.begin + units * block / blocks * kRowUnit, rows.end); };
  for (Int block = 0; block < blocks; ++block) run_block(data, {edge(block), edge(block + 1)}, panels);
}

void Product::run_block(const Operands& data, Range rows, Range panels) const {
  // These are all written before they are read.
  std::array<Int, kMostBlockRows> starts;
  std::array<std::int32_t, kMostBlockRows> x_sums;
  StripBuffer<std::int32_t> sums;
  image_.starts().for_each(rows.begin, rows.end, [&](Int row, auto at) { starts[row - rows.begin] = at[0]; });

  Strip strip{.offsets = image_.offsets().data(), .zero = data.zero, .sums = sums.data()};
  const Byte* summed = nullptr;
  Int activated = weights_.panels()[panels.begin].first;
  for (Int index = panels.begin; index < panels.end; ++index) {
    const auto [first, columns, width] = weights_.panels()[index];
    note_work(rows.size() * std::ssize(image_.offsets()) * tiles_.most_vectors);
    strip.x = data.x + index / group_panels_ * group_depth_;
    strip.panel = &weights_.packed(index);
    if (strip.panel->zeros != nullptr && std::exchange(summed, strip.x) != strip.x) {
      for (Int row = 0; row < rows.size(); ++row) x_sums[row] = image_.centred_sum(strip.x + starts[row], data.zero);
    }
    aim_prefetching(strip, index + 1, rows.size());
    for (Int top = 0; top < rows.size(); top += kStripRows) {
      strip.rows = std::span(starts).subspan(top, std::min(kStripRows, rows.size() - top));
      strip.centred_x_sums = &x_sums[top];
      tiles_.multiply(strip);
      finish(data, rows.begin + top, first, {{sums.data(), width}, std::ssize(strip.rows), columns});
    }

    // An activation is slow on rows as short as a panel's.
    constexpr Int kActivatedAtOnce = 128;
    const Int pending = first + columns - activated;
    if (dtype_ == DType::kFloat32 && (pending >= kActivatedAtOnce || index + 1 == panels.end)) {
      activation_.apply_rest(static_cast<float*>(data.y) + rows.begin * columns_ + activated, rows.size(), pending,
                             columns_);
      activated += pending;
    }
  }
}

// The next panel arrives bit by bit, while this one is in use.
void Product::aim_prefetching(Strip& strip, Int next_panel, Int rows) const {
  constexpr Int kLine = 64;
  strip.upcoming = reinterpret_cast<std::uintptr_t>(strip.panel->words);
  strip.upcoming_step = 0;
  if (!streams_weights_ || next_panel == std::ssize(panels())) return;
  const auto next = reinterpret_cast<std::uintptr_t>(weights_.packed(next_panel).words);
  const auto bytes = static_cast<Int>(next - std::exchange(strip.upcoming, next));
  const Int steps = std::ssize(image_.offsets()) * ceil_divide(rows, tiles_.rows);
  strip.upcoming_step = std::min(ceil_divide(bytes, steps), kLine);
}

void Product::finish(const Operands& data, Int top, Int left, const Sums& sums) const {
  const Int corner = top * columns_ + left;
  if (dtype_ == DType::kInt32)
    return convert_.store_sums(sums, {static_cast<std::int32_t*>(data.y) + corner, columns_});

  Scaling scaling{data.scales + left, data.bias + left, {}, activation_.clipping().low, activation_.clipping().high};
  if (data.residual != nullptr) scaling.residual = {data.residual + corner, columns_};
  if (dtype_ == DType::kFloat32) {
    return convert_.store_scaled(sums, scaling, {static_cast<float*>(data.y) + corner, columns_});
  }

  const Rows<Byte> y{static_cast<Byte*>(data.y) + corner, columns_};
  if (!activation_.has_rest() && convert_.try_requantizing(sums, scaling, grid_, y)) return;
  StripBuffer<float> reals;
  convert_.store_scaled(sums, scaling, {reals.data(), sums.columns});
  activation_.apply_rest(reals.data(), sums.rows, sums.columns, sums.columns);
  convert_.quantize({reals.data(), sums.columns}, sums.rows, sums.columns, grid_, y);
}

void add_product(KernelTable& table) { table.add(integer_product); }

}  // namespace flatrun::kernels::cpu::quantized
