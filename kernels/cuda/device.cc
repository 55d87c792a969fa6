#include <mutex>

#include "graph/base/check.h"
#include "kernels/cuda/launch.h"
#include "kernels/cuda/libraries.h"
#include "kernels/cuda/queue.h"
#include "kernels/cuda/scopes.h"
#include "kernels/gpu/interface_digest.h"

namespace flatrun::kernels::cuda {
namespace {

// The runtime's own messages do not tell a missing driver from an old one.
void require_suitable(int ordinal) {
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "ask for the driver's version");
  if (driver == 0) fail(ErrorKind::kDevice, "no NVIDIA driver is installed");
  int count = 0;
  check(cudaGetDeviceCount(&count),
        text("find a GPU, with a driver for CUDA {} and a runtime for CUDA {}", driver / 1000, CUDART_VERSION / 1000));
  if (ordinal >= count) fail(ErrorKind::kDevice, "there is no GPU {}: CUDA sees {}", ordinal, count);
  int generation = 0;
  check(cudaDeviceGetAttribute(&generation, cudaDevAttrComputeCapabilityMajor, ordinal), "ask what the GPU is");
  if (generation < 8) fail(ErrorKind::kDevice, "the GPU has compute capability {}, and 8 is needed", generation);
}

class Device final : public gpu::Device {
 public:
  explicit Device(int ordinal) : ordinal_(ordinal) {
    require_suitable(ordinal);
    const DeviceScope scope(ordinal);
    check(set_up_jobs(), "load flatrun's kernels");
    transfers_ = std::make_unique<Queue>(ordinal);
  }

  std::shared_ptr<void> allocate(std::size_t size) override {
    return allocate_with(cudaFree, cudaMalloc, size, "on the GPU");
  }

  std::shared_ptr<void> allocate_pinned(std::size_t size) override {
    return allocate_with(cudaFreeHost, cudaMallocHost, size, "of pinned memory");
  }

  // cudaMemcpy may return before pageable memory has reached the device, and our streams would not wait for it.
  void copy_now(void* to, const void* from, std::size_t size) override {
    const std::scoped_lock lock(transfer_mutex_);
    transfers_->copy(to, from, size);
    transfers_->wait();
  }

  std::unique_ptr<gpu::Queue> make_queue() override { return std::make_unique<Queue>(ordinal_); }

  std::optional<gpu::Routine> prepare(const gpu::Gemm& gemm) override {
    const std::scoped_lock lock(planning_mutex_);
    const DeviceScope scope(ordinal_);
    if (!cublas_) cublas_ = on_device(ordinal_, own("start", cublasLtDestroy, cublasLtCreate));
    return prepare_gemm(gemm, cublas_);
  }

  std::optional<gpu::Routine> prepare(const gpu::Convolution& convolution) override {
    const std::scoped_lock lock(planning_mutex_);
    const DeviceScope scope(ordinal_);
    if (!cudnn_) cudnn_ = make_cudnn_handle(ordinal_);
    return prepare_convolution(convolution, cudnn_.get());
  }

  std::optional<gpu::Routine> prepare(const gpu::Pooling& pooling) override {
    const DeviceScope scope(ordinal_);
    return prepare_pooling(pooling);
  }

 private:
  std::shared_ptr<void> allocate_with(cudaError_t (*release)(void*), cudaError_t (*take)(void**, std::size_t),
                                      std::size_t size, std::string_view where) const {
    const DeviceScope scope(ordinal_);
    std::unique_lock lock(recording_mutex());
    auto memory = own(text("allocate {} bytes {}", size, where), release, take, size);
    lock.unlock();
    return on_device(ordinal_, std::move(memory));
  }

  int ordinal_;
  std::mutex transfer_mutex_;
  std::unique_ptr<Queue> transfers_;
  std::mutex planning_mutex_;
  std::shared_ptr<cublasLtContext> cublas_;  // any thread may launch with it
  std::shared_ptr<cudnnContext> cudnn_;      // for planning alone
};

}  // namespace
}  // namespace flatrun::kernels::cuda

const char* flatrun::kernels::gpu::flatrun_device_interface() { return FLATRUN_GPU_INTERFACE; }

flatrun::kernels::gpu::Device* flatrun::kernels::gpu::flatrun_open_device(int ordinal) {
  return new cuda::Device(ordinal);
}
