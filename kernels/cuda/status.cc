#include "kernels/cuda/status.h"

#include <array>
#include <string>

#include "graph/base/check.h"
#include "kernels/gpu/device.h"

namespace flatrun::kernels::cuda {
namespace {

// Those of which driver_types.h says that "the process must be terminated and relaunched".
bool is_always_fatal(cudaError_t status) {
  switch (status) {
    case cudaErrorContained:
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorTensorMemoryLeak:
    case cudaErrorMpsClientTerminated:
    case cudaErrorExternalDevice:
      return true;
    default:
      return false;
  }
}

// Faults of the hardware, of which it does not say whether they last.
bool may_be_fatal(cudaError_t status) {
  return status == cudaErrorECCUncorrectable || status == cudaErrorNvlinkUncorrectable || status == cudaErrorUnknown;
}

std::string describe(cudaError_t status) {
  return text("{} ({})", std::string_view(cudaGetErrorString(status)), std::string_view(cudaGetErrorName(status)));
}

// For a failure that may have been fatal. If it was, CUDA now fails even to look at a stream that has had no work.
void throw_if_lasting(const std::string& failure) {
  const cudaError_t status = cudaStreamQuery(cudaStreamPerThread);
  cudaGetLastError();
  if (is_always_fatal(status) || may_be_fatal(status)) throw gpu::FatalError(text("{}; {}", failure, describe(status)));
}

[[noreturn]] void throw_passing(const std::string& failure, bool out_of_memory) {
  throw Error(out_of_memory ? ErrorKind::kOutOfMemory : ErrorKind::kDevice, failure);
}

}  // namespace

void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // clears it, if the device has survived
  std::string failure = text("CUDA could not {}: {}", action, describe(status));
  if (is_always_fatal(status)) throw gpu::FatalError(failure);
  if (may_be_fatal(status)) throw_if_lasting(failure);
  if (status == cudaErrorInitializationError) failure += "; one cause is a fork after any library had started CUDA";
  throw_passing(failure, status == cudaErrorMemoryAllocation);
}

void check(cublasStatus_t status, std::string_view action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string failure =
      text("cuBLASLt could not {}: {} ({})", action, std::string_view(cublasLtGetStatusString(status)),
           std::string_view(cublasLtGetStatusName(status)));
  throw_if_lasting(failure);
  throw_passing(failure, status == CUBLAS_STATUS_ALLOC_FAILED);
}

void check(cudnnStatus_t status, std::string_view action) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 512> reason{};
  cudnnGetLastErrorString(reason.data(), reason.size());
  const std::string failure = text("cuDNN could not {}: {} ({})", action, std::string_view(reason.data()),
                                   std::string_view(cudnnGetErrorString(status)));
  throw_if_lasting(failure);
  throw_passing(failure, status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED ||
                             status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED);
}

bool accepts(cublasStatus_t status, std::string_view action) {
  // "Invalid" is also its answer to some valid requests, such as a bias on a matrix with one row.
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE) return false;
  check(status, action);
  return true;
}

bool accepts(cudnnStatus_t status, std::string_view action) {
  const int category = CUDNN_STATUS_CATEGORY(status);
  const bool refused = category == CUDNN_STATUS_NOT_SUPPORTED || category == CUDNN_STATUS_BAD_PARAM;
  if (refused && !blames_installation(status)) return false;
  check(status, action);
  return true;
}

bool blames_installation(cudnnStatus_t status) {
  switch (status) {
    case CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH:
    case CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED:
    case CUDNN_STATUS_LICENSE_ERROR:
    case CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER:
    case CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDART:
    case CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH:
    case CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING:
    case CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE:
      return true;
    default:
      return false;
  }
}

}  // namespace flatrun::kernels::cuda
