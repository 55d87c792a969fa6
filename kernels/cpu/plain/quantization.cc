#include "ops/primitives/quantization.h"

#include <algorithm>

#include "graph/tensor/loop_nest.h"
#include "kernels/cpu/plain/kernels.h"
#include "kernels/quantized_formulas.h"

namespace flatrun::kernels::cpu::plain {
namespace {

using ops::IntegerProduct;
using enum IntegerProduct::Input;

template <class From, class To>
Kernel conversion(std::string name, To (*formula)(From, float, Byte, Byte), const Request& request) {
  const Shape& shape = request.shape(0);
  const LoopNest<2> nest(shape,
                         {broadcast_strides(request.shape(1), shape), broadcast_strides(request.shape(2), shape)});
  return {std::move(name), [=, flip = flip_of(request.inputs[2].dtype)](const Context& context) {
            context.threads.for_ranges(nest.size(), 4, [&](Int begin, Int end) {
              nest.for_each(begin, end, [&](Int i, auto at) {
                context.output<To>()[i] = formula(context.input<From>(0)[i], context.input<float>(1)[at[0]],
                                                  context.input<Byte>(2)[at[1]], flip);
              });
            });
          }};
}

Kernel quantize(const ops::Quantize& /*primitive*/, const Request& request) {
  return conversion("plain:quantize", quantized, request);
}

Kernel dequantize(const ops::Dequantize& /*primitive*/, const Request& request) {
  return conversion("plain:dequantize", dequantized, request);
}

// One row of the result at a time.
class ProductRows {
 public:
  ProductRows(const IntegerProduct& primitive, const Request& request)
      : primitive_(primitive),
        x_(request.shape(kX)),
        result_(request.result().shape),
        taps_(x_.back() == 0 ? 0 : element_count(primitive.window.size)),
        zero_step_(request.shape(kWeightZeros)[0] == 1 ? 0 : 1),
        x_flip_(flip_of(request.inputs[kX].dtype)),
        weight_flip_(flip_of(request.inputs[kWeights].dtype)) {}

  void sum(const Context& context, Int row, std::int32_t* sums) const {
    const Int depth = x_.back() / primitive_.groups;
    const Int columns = result_.back();
    const Int group_columns = columns / primitive_.groups;
    const Byte* zeros = context.input<Byte>(kWeightZeros);
    std::fill_n(sums, columns, 0);
    for (Int tap = 0; tap < taps_; ++tap) {
      const std::optional<Int> pixel = pixel_under(row, tap);
      for (Int k = 0; pixel && k < x_.back(); ++k) {
        const int x = centred(context.input<Byte>(kX)[*pixel * x_.back() + k], *context.input<Byte>(kZero), x_flip_);
        const Byte* weights = context.input<Byte>(kWeights) + (tap * depth + k % depth) * columns;
        const Int first = k / depth * group_columns;
        for (Int c = first; c < first + group_columns; ++c) {
          sums[c] += x * centred(weights[c], zeros[c * zero_step_], weight_flip_);
        }
      }
    }
  }

  void scale(const Context& context, Int row, const std::int32_t* sums, float* y) const {
    const Int columns = result_.back();
    for (Int c = 0; c < columns; ++c) {
      y[c] = static_cast<float>(sums[c]) * context.input<float>(kScales)[c] + context.input<float>(kBias)[c];
      if (context.inputs.size() > kResidual) y[c] += context.input<float>(kResidual)[row * columns + c];
    }
    const auto& [op, alpha, beta] = primitive_.activation;
    unary_row(op, DType::kFloat32)(y, y, columns, alpha, beta);
  }

 private:
  // Empty in the padding.
  std::optional<Int> pixel_under(Int position, Int tap) const {
    const ops::Window& window = primitive_.window;
    Int pixel = 0;
    Int stride = 1;
    for (Int axis = std::ssize(window.size) - 1; axis >= 0; --axis) {
      const Int coordinate = position % result_[axis + 1] * window.strides[axis] - window.before[axis] +
                             tap % window.size[axis] * window.dilations[axis];
      if (coordinate < 0 || coordinate >= x_[axis + 1]) return std::nullopt;
      pixel += coordinate * stride;
      stride *= x_[axis + 1];
      position /= result_[axis + 1];
      tap /= window.size[axis];
    }
    return pixel + position * stride;
  }

  IntegerProduct primitive_;
  Shape x_;
  Shape result_;
  Int taps_;
  Int zero_step_;
  Byte x_flip_;
  Byte weight_flip_;
};

Kernel integer_product(const IntegerProduct& primitive, const Request& request) {
  const ProductRows product(primitive, request);
  const Int columns = request.result().shape.back();
  const Int rows = element_count(request.result().shape) / columns;
  const auto do_row = [=](const Context& context, Int row, Int part) {
    if (primitive.dtype == DType::kInt32) return product.sum(context, row, context.output<int>() + row * columns);
    auto* sums = context.scratch_as<std::int32_t>() + 2 * part * columns;
    product.sum(context, row, sums);
    if (primitive.dtype == DType::kFloat32) {
      return product.scale(context, row, sums, context.output<float>() + row * columns);
    }
    float* reals = context.scratch_as<float>() + (2 * part + 1) * columns;
    product.scale(context, row, sums, reals);
    std::transform(reals, reals + columns, context.output<Byte>() + row * columns, [&](float y) {
      return quantized(y, primitive.result_scale, static_cast<Byte>(primitive.result_zero), flip_of(primitive.dtype));
    });
  };
  const auto run = [=, cost = element_count(request.shape(kWeights))](const Context& context) {
    context.threads.for_parts(rows, cost, [&](Int begin, Int end, Int part) {
      for (Int row = begin; row < end; ++row) do_row(context, row, part);
    });
  };
  return {"plain:integer_product", run, byte_size({DType::kInt32, {request.threads, 2, columns}})};
}

}  // namespace

void add_quantization(KernelTable& table) {
  table.add(quantize);
  table.add(dequantize);
  table.add(integer_product);
}

}  // namespace flatrun::kernels::cpu::plain
