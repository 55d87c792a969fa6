#pragma once

#include <memory>

#include "kernels/cuda/status.h"
#include "kernels/gpu/device.h"

namespace flatrun::kernels::cuda {

// A CUDA stream. Its recordings are CUDA graphs.
class Queue final : public gpu::Queue {
 public:
  explicit Queue(int ordinal);

  void copy(void* to, const void* from, std::size_t size) override;
  void launch(int kind, const void* job, const gpu::Grid& grid, const gpu::Operands& operands) override;
  Recording record(const std::function<void()>& work) override;
  void wait() override;

  int ordinal() const { return ordinal_; }
  cudaStream_t stream() const { return stream_.get(); }
  // Threads may not share a cuDNN handle. It is made on first use, which is never within a recording.
  cudnnHandle_t cudnn();

 private:
  int ordinal_;
  std::shared_ptr<CUstream_st> stream_;
  std::shared_ptr<cudnnContext> cudnn_;
};

// For the current device.
std::shared_ptr<cudnnContext> make_cudnn_handle(int ordinal);

}  // namespace flatrun::kernels::cuda
