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

}  // namespace flatrun::kernels::cuda
