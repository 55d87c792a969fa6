#include "kernels/cpu/quantized/epilogue.h"

#include <array>

#include "kernels/cpu/quantized/kernels.h"

namespace flatrun::kernels::cpu::quantized {

using ops::IntegerProduct;
using enum IntegerProduct::Input;

Epilogue::Operands Epilogue::Operands::of(const Context& context) {
  const auto floats = [&](std::size_t input) {
    return input < context.inputs.size() ? context.input<float>(input) : nullptr;
  };
  return {floats(kScales), floats(kBias), floats(kResidual), context.output()};
}

Epilogue::Epilogue(const IntegerProduct& primitive, const Request& request)
    : columns_(request.result().shape.back()),
      dtype_(primitive.dtype),
      activation_(primitive.activation),
      grid_{primitive.result_scale, static_cast<Byte>(primitive.result_zero), flip_of(dtype_)} {}

void Epilogue::finish(const Operands& data, Int top, Int left, const Sums& sums) const {
  const Int corner = top * columns_ + left;
  const auto result = [&]<class T>(T /*element*/) { return Rows<T>{static_cast<T*>(data.y) + corner, columns_}; };
  if (dtype_ == DType::kInt32) return convert_.store_sums(sums, result(std::int32_t{}));

  Scaling scaling{data.scales + left, data.bias + left, {}, activation_.clipping().low, activation_.clipping().high};
  if (data.residual != nullptr) scaling.residual = {data.residual + corner, columns_};
  if (!activation_.has_rest()) {
    if (dtype_ == DType::kFloat32) return convert_.store_scaled(sums, scaling, result(float{}));
    if (convert_.try_requantizing(sums, scaling, grid_, result(Byte{}))) return;
  }

  // The rows are joined, since an activation is slow on short ones.
  alignas(64) std::array<float, kMostRows * kWidestPanel> reals;
  convert_.store_scaled(sums, scaling, {reals.data(), sums.columns});
  activation_.apply_rest(reals.data(), sums.rows, sums.columns, sums.columns);
  if (dtype_ == DType::kFloat32) {
    convert_.copy({reals.data(), sums.columns}, sums.rows, sums.columns, result(float{}));
  } else {
    convert_.quantize({reals.data(), sums.columns}, sums.rows, sums.columns, grid_, result(Byte{}));
  }
}

Kernel product_kernel(std::string_view work, const IntegerProduct& primitive, const Request& request,
                      std::function<void(const Context&)> run, std::size_t scratch_bytes) {
  Kernel kernel{kernel_name(work), std::move(run), scratch_bytes};
  kernel.absorbed = {kWeights, kWeightZeros};
  if (request.inputs.size() > kResidual && primitive.dtype == DType::kFloat32) kernel.overwritable = {kResidual};
  return kernel;
}

}  // namespace flatrun::kernels::cpu::quantized
