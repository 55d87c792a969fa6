// As gpu::Device::prepare, on the current device.
#pragma once

#include <memory>
#include <optional>

#include "kernels/cuda/status.h"
#include "kernels/gpu/device.h"

namespace flatrun::kernels::cuda {

std::optional<gpu::Routine> prepare_gemm(const gpu::Gemm& gemm, const std::shared_ptr<cublasLtContext>& handle);
std::optional<gpu::Routine> prepare_convolution(const gpu::Convolution& convolution, cudnnHandle_t handle);
std::optional<gpu::Routine> prepare_pooling(const gpu::Pooling& pooling);

// The factors that both libraries take, which have the dtype of the sums.
struct Scalar {
  Scalar(double value, DType dtype)
      : wide(value), narrow(static_cast<float>(value)), is_wide(dtype == DType::kFloat64) {}
  const void* address() const { return is_wide ? static_cast<const void*>(&wide) : &narrow; }

  double wide;
  float narrow;
  bool is_wide;
};

}  // namespace flatrun::kernels::cuda
