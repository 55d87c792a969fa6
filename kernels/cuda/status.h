#pragma once

#include <cublasLt.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <memory>
#include <string_view>

namespace flatrun::kernels::cuda {

// Each throws unless the status is success. `action` completes "could not ...". The device should be current.
void check(cudaError_t status, std::string_view action);
void check(cublasStatus_t status, std::string_view action);
void check(cudnnStatus_t status, std::string_view action);

// The same, but false if the library does not take these arguments, which leaves the node to our own kernel.
bool accepts(cublasStatus_t status, std::string_view action);
bool accepts(cudnnStatus_t status, std::string_view action);

// Whether it says that the driver, the GPU or a library is wrong or missing, and nothing of the arguments.
bool blames_installation(cudnnStatus_t status);

// Calls create(&handle, arguments...), and owns the handle.
template <class Object, class Status, class... Parameters, class... Arguments>
std::shared_ptr<Object> own(std::string_view action, Status (*destroy)(Object*),
                            Status (*create)(Object**, Parameters...), Arguments... arguments) {
  Object* handle = nullptr;
  check(create(&handle, arguments...), action);
  return {handle, destroy};
}

}  // namespace flatrun::kernels::cuda
