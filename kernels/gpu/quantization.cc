#include "kernels/gpu/call.h"
#include "kernels/gpu/families.h"

namespace flatrun::kernels::gpu {
namespace {

using ops::Byte;
using enum ops::IntegerProduct::Input;

template <class From>
Call conversion(const Request& request) {
  const Shape& shape = request.shape(0);
  const auto view = [&](int input) { return jobs::View(shape, broadcast_strides(request.shape(input), shape)); };
  return {jobs::Conversion<From>{view(1), view(2), ops::flip_of(request.inputs[2].dtype)}, element_count(shape)};
}

Kernel quantize(const ops::Quantize& /*primitive*/, const Request& request) {
  return {kernel_name("quantize"), conversion<float>(request)};
}

Kernel dequantize(const ops::Dequantize& /*primitive*/, const Request& request) {
  return {kernel_name("dequantize"), conversion<Byte>(request)};
}

// Empty if a job cannot address it.
std::optional<jobs::Window> window_job(const ops::Window& window, const Request& request) {
  if (window.size.size() > jobs::Window::kAxes) return std::nullopt;
  jobs::Window job;
  for (std::size_t i = 0; i < window.size.size(); ++i) {
    const Int extent = request.shape(kX)[i + 1];
    if (extent + window.before[i] + window.after[i] > kMostElements) return std::nullopt;
    job.axes.at(jobs::Window::kAxes - window.size.size() + i) = {.extent = static_cast<Index>(extent),
                                                                 .positions = request.result().shape[i + 1],
                                                                 .size = static_cast<Index>(window.size[i]),
                                                                 .stride = static_cast<Index>(window.strides[i]),
                                                                 .dilation = window.dilations[i],
                                                                 .before = static_cast<Index>(window.before[i])};
  }
  return job;
}

std::optional<Kernel> integer_product(const ops::IntegerProduct& primitive, const Request& request) {
  const std::optional<jobs::Window> window = window_job(primitive.window, request);
  if (!window) return std::nullopt;
  const jobs::IntegerProduct job{.window = *window,
                                 .depth = static_cast<Index>(request.shape(kX).back()),
                                 .columns = request.result().shape.back(),
                                 .x_flip = ops::flip_of(request.inputs[kX].dtype),
                                 .weight_flip = ops::flip_of(request.inputs[kWeights].dtype),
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
