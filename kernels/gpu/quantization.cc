#include "kernels/gpu/call.h"
#include "kernels/gpu/families.h"
#include "kernels/gpu/windows.h"

namespace flatrun::kernels::gpu {
namespace {

using enum ops::IntegerProduct::Input;

template <class From>
Call conversion(const Request& request) {
  const Shape& shape = request.shape(0);
  const auto view = [&](int input) { return jobs::View(shape, broadcast_strides(request.shape(input), shape)); };
  return {jobs::Conversion<From>{view(1), view(2), flip_of(request.inputs[2].dtype)}, element_count(shape)};
}

Kernel quantize(const ops::Quantize& /*primitive*/, const Request& request) {
  return {kernel_name("quantize"), conversion<float>(request)};
}

Kernel dequantize(const ops::Dequantize& /*primitive*/, const Request& request) {
  return {kernel_name("dequantize"), conversion<Byte>(request)};
}

std::optional<Kernel> integer_product(const ops::IntegerProduct& primitive, const Request& request) {
  if (primitive.groups != 1 || !suits(primitive.window, request.shape(kX))) return std::nullopt;
  const jobs::IntegerProduct job{.window = window_job(primitive.window, request),
                                 .depth = static_cast<Index>(request.shape(kX).back()),
                                 .columns = request.result().shape.back(),
                                 .x_flip = flip_of(request.inputs[kX].dtype),
                                 .weight_flip = flip_of(request.inputs[kWeights].dtype),
                                 .has_one_weight_zero = request.shape(kWeightZeros)[0] == 1,
                                 .has_residual = request.inputs.size() > kResidual,
                                 .dtype = primitive.dtype,
                                 .activation = primitive.activation,
                                 .result_scale = primitive.result_scale,
                                 .result_zero = static_cast<Byte>(primitive.result_zero)};
  return Kernel{kernel_name("direct_integer_product"), Call(job, element_count(request.result().shape))};
}

}  // namespace

void add_quantization(KernelTable& table) {
  table.add(quantize);
  table.add(dequantize);
  table.add(integer_product);
}

}  // namespace flatrun::kernels::gpu
