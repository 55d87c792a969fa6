// What becomes of each status of CUDA and its libraries. This needs the toolkit, and no GPU.
#include "kernels/cuda/status.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <functional>
#include <string>

#include "kernels/gpu/device.h"

namespace flatrun::kernels::cuda {
namespace {

std::string outcome_of(const std::function<bool()>& call) try {
  return call() ? "accepted" : "declined";
} catch (const gpu::FatalError&) {
  return "fatal";
} catch (const Error& error) {
  return error.kind() == ErrorKind::kDevice ? "error" : "out of memory";
}

std::string outcome_in_cuda(int status) {
  return outcome_of([&] {
    check(static_cast<cudaError_t>(status), "work");
    return true;
  });
}

template <class Status>
std::string outcome_of_asking(Status status) {
  return outcome_of([&] { return accepts(status, "work"); });
}

}  // namespace

TEST_CASE("the errors after which CUDA asks for a new process are fatal") {
  CHECK(outcome_in_cuda(GENERATE(226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911)) == "fatal");
}

TEST_CASE("other errors of CUDA pass") {
  CHECK(outcome_in_cuda(cudaSuccess) == "accepted");
  CHECK(outcome_in_cuda(cudaErrorMemoryAllocation) == "out of memory");
  for (const int status : {cudaErrorInvalidValue, cudaErrorLaunchOutOfResources, cudaErrorNoDevice, cudaErrorUnknown}) {
    CHECK(outcome_in_cuda(status) == "error");
  }
}

TEST_CASE("cuDNN may decline a shape, but a faulty installation is an error") {
  const int status = GENERATE(range(3000, 3015));
  CAPTURE(status);
  CHECK(outcome_of_asking(static_cast<cudnnStatus_t>(status)) ==
        (status >= 3005 && status <= 3009 ? "error" : "declined"));
}

TEST_CASE("so may cuBLASLt") {
  CHECK(outcome_of_asking(CUBLAS_STATUS_SUCCESS) == "accepted");
  CHECK(outcome_of_asking(CUBLAS_STATUS_NOT_SUPPORTED) == "declined");
  for (const auto status : {CUBLAS_STATUS_NOT_INITIALIZED, CUBLAS_STATUS_ARCH_MISMATCH, CUBLAS_STATUS_LICENSE_ERROR}) {
    CHECK(outcome_of_asking(status) == "error");
  }
}

}  // namespace flatrun::kernels::cuda
