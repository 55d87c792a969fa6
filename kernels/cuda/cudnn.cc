#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "graph/base/check.h"
#include "kernels/cuda/libraries.h"
#include "kernels/cuda/queue.h"
#include "kernels/cuda/scopes.h"

namespace flatrun::kernels::cuda {
namespace {

constexpr std::string_view kDescribe = "describe an operation";

// Of a grid's second and third axes. cuDNN lays the batch along one, and may complain only when it launches.
constexpr Int kLargestExtent = 65535;

// The factors of the result and of what its memory held before.
constexpr float kOne = 1;
constexpr float kZero = 0;

cudnnDataType_t type_of(DType dtype) { return dtype == DType::kFloat16 ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT; }

std::vector<int> ints(const Ints& values) { return {values.begin(), values.end()}; }
int count(const Ints& values) { return static_cast<int>(values.size()); }

bool accepts(cudnnStatus_t status) { return cuda::accepts(status, kDescribe); }

struct Images {
  // cuDNN does not in general support float64 channels-last.
  explicit Images(const gpu::Sliding& window)
      : accepted(window.dtype != DType::kFloat64 && window.image[0] <= kLargestExtent &&
                 describe(image.get(), window.dtype, window.image) &&
                 describe(result.get(), window.dtype, window.result)) {}

  static bool describe(cudnnTensorDescriptor_t tensor, DType dtype, const Shape& shape) {
    const Ints order = join(join({0}, axis_range(2, count(shape))), {1});
    const Ints strides = pick(row_major_strides(pick(shape, order)), inverse_permutation(order));
    return accepts(
        cudnnSetTensorNdDescriptor(tensor, type_of(dtype), count(shape), ints(shape).data(), ints(strides).data()));
  }

  std::shared_ptr<cudnnTensorStruct> image = own(kDescribe, cudnnDestroyTensorDescriptor, cudnnCreateTensorDescriptor);
  std::shared_ptr<cudnnTensorStruct> result = own(kDescribe, cudnnDestroyTensorDescriptor, cudnnCreateTensorDescriptor);
  bool accepted;
};

// Only CUDNN_FMA_MATH rules out TF32. Where that is allowed, the heuristic ranks each algorithm with and without
// tensor cores, and `ranked` says which it meant. Neither may convert float32 to float16.
cudnnMathType_t math_of(const gpu::Convolution& convolution, cudnnMathType_t ranked = CUDNN_TENSOR_OP_MATH) {
  if (!convolution.tf32) return CUDNN_FMA_MATH;
  return ranked == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION ? CUDNN_TENSOR_OP_MATH : ranked;
}

// The others, FFTs and Winograd's, spread one NaN or huge value to results whose windows do not hold it.
bool sums_each_window_alone(cudnnConvolutionFwdAlgo_t algorithm) {
  return algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM ||
         algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM ||
         algorithm == CUDNN_CONVOLUTION_FWD_ALGO_GEMM || algorithm == CUDNN_CONVOLUTION_FWD_ALGO_DIRECT;
}

cudnnPoolingMode_t mode_of(gpu::Pooling::Mode mode) {
  return mode == gpu::Pooling::Mode::kMean ? CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING
                                           : CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING;
}

}  // namespace

std::optional<gpu::Routine> prepare_convolution(const gpu::Convolution& convolution, cudnnHandle_t handle) {
  const gpu::Sliding& window = convolution.window;
  const Images images(window);
  const auto filters = own(kDescribe, cudnnDestroyFilterDescriptor, cudnnCreateFilterDescriptor);
  const auto operation = own(kDescribe, cudnnDestroyConvolutionDescriptor, cudnnCreateConvolutionDescriptor);
  std::array<cudnnConvolutionFwdAlgoPerf_t, 2 * CUDNN_CONVOLUTION_FWD_ALGO_COUNT> ranking{};
  int ranked = 0;
  const bool possible =
      images.accepted &&
      accepts(cudnnSetFilterNdDescriptor(filters.get(), type_of(window.dtype), CUDNN_TENSOR_NHWC,
                                         count(convolution.filters), ints(convolution.filters).data())) &&
      accepts(cudnnSetConvolutionNdDescriptor(operation.get(), count(window.size), ints(window.padding).data(),
                                              ints(window.strides).data(), ints(convolution.dilations).data(),
                                              CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT)) &&
      accepts(cudnnSetConvolutionGroupCount(operation.get(), static_cast<int>(convolution.groups))) &&
      accepts(cudnnSetConvolutionMathType(operation.get(), math_of(convolution))) &&
      accepts(cudnnGetConvolutionForwardAlgorithm_v7(handle, images.image.get(), filters.get(), operation.get(),
                                                     images.result.get(), ranking.size(), &ranked, ranking.data()));
  if (!possible) return std::nullopt;

  constexpr std::size_t kMostWorkspace = std::size_t{1} << 30;
  for (const cudnnConvolutionFwdAlgoPerf_t& choice : std::span(ranking).first(ranked)) {
    std::size_t workspace_bytes = 0;
    if (choice.status != CUDNN_STATUS_SUCCESS || !sums_each_window_alone(choice.algo) ||
        !accepts(cudnnSetConvolutionMathType(operation.get(), math_of(convolution, choice.mathType))) ||
        !accepts(cudnnGetConvolutionForwardWorkspaceSize(handle, images.image.get(), filters.get(), operation.get(),
                                                         images.result.get(), choice.algo, &workspace_bytes)) ||
        workspace_bytes > kMostWorkspace) {
      continue;
    }
    const auto launch = [=](gpu::Queue& any_queue, const gpu::Operands& data, void* workspace) {
      auto& queue = static_cast<Queue&>(any_queue);
      const DeviceScope scope(queue.ordinal());
      check(cudnnConvolutionForward(queue.cudnn(), &kOne, images.image.get(), data.at<void>(1), filters.get(),
                                    data.at<void>(2), operation.get(), choice.algo, workspace, workspace_bytes, &kZero,
                                    images.result.get(), data.at<void>(0)),
            "convolve");
    };
    return gpu::Routine{text("cudnn_conv:{}", static_cast<int>(choice.algo)), workspace_bytes, launch};
  }
  for (const cudnnConvolutionFwdAlgoPerf_t& choice : std::span(ranking).first(ranked)) {
    if (blames_installation(choice.status)) check(choice.status, "choose an algorithm");
  }
  return std::nullopt;
}

std::optional<gpu::Routine> prepare_pooling(const gpu::Pooling& pooling) {
  const gpu::Sliding& window = pooling.window;
  // Pooling has no heuristic to refuse a large window, on which it can fail or be wrong.
  constexpr Int kMostCells = 256;
  if (element_count(window.size) > kMostCells || std::ranges::max(window.image) > kLargestExtent) return std::nullopt;
  const Images images(window);
  const auto operation = own(kDescribe, cudnnDestroyPoolingDescriptor, cudnnCreatePoolingDescriptor);
  if (!images.accepted || !accepts(cudnnSetPoolingNdDescriptor(
                              operation.get(), mode_of(pooling.mode), CUDNN_NOT_PROPAGATE_NAN, count(window.size),
                              ints(window.size).data(), ints(window.padding).data(), ints(window.strides).data()))) {
    return std::nullopt;
  }
  const auto launch = [=](gpu::Queue& any_queue, const gpu::Operands& data, void*) {
    auto& queue = static_cast<Queue&>(any_queue);
    const DeviceScope scope(queue.ordinal());
    check(cudnnPoolingForward(queue.cudnn(), operation.get(), &kOne, images.image.get(), data.at<void>(1), &kZero,
                              images.result.get(), data.at<void>(0)),
          "pool");
  };
  return gpu::Routine{"cudnn_pool", 0, launch};
}

}  // namespace flatrun::kernels::cuda
