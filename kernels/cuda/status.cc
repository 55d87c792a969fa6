#include "kernels/cuda/status.h"

#include <array>

#include "graph/check.h"

namespace flatrun::kernels::cuda {
namespace {

ErrorKind kind_of(bool out_of_memory) { return out_of_memory ? ErrorKind::kOutOfMemory : ErrorKind::kDevice; }

}  // namespace

void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // clears it, if the device has survived
  fail(kind_of(status == cudaErrorMemoryAllocation), "CUDA could not {}: {} ({})", action,
       std::string_view(cudaGetErrorString(status)), std::string_view(cudaGetErrorName(status)));
}

void check(cublasStatus_t status, std::string_view action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail(kind_of(status == CUBLAS_STATUS_ALLOC_FAILED), "cuBLASLt could not {}: {} ({})", action,
       std::string_view(cublasLtGetStatusString(status)), std::string_view(cublasLtGetStatusName(status)));
}

void check(cudnnStatus_t status, std::string_view action) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 512> reason{};
  cudnnGetLastErrorString(reason.data(), reason.size());
  fail(kind_of(status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED ||
               status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED),
       "cuDNN could not {}: {} ({})", action, std::string_view(reason.data()),
       std::string_view(cudnnGetErrorString(status)));
}

}  // namespace flatrun::kernels::cuda
