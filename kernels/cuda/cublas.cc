#include <cstdint>

#include "graph/tensor/dtype.h"
#include "kernels/cuda/libraries.h"
#include "kernels/cuda/queue.h"
#include "kernels/cuda/scopes.h"

namespace flatrun::kernels::cuda {
namespace {

using gpu::Gemm;

constexpr std::string_view kDescribe = "describe a product";

cudaDataType_t type_of(DType dtype) {
  if (dtype == DType::kFloat16) return CUDA_R_16F;
  return dtype == DType::kFloat64 ? CUDA_R_64F : CUDA_R_32F;
}

// A factor, which has the dtype of the sums.
struct Scalar {
  Scalar(double value, DType dtype)
      : wide(value), narrow(static_cast<float>(value)), is_wide(dtype == DType::kFloat64) {}
  const void* address() const { return is_wide ? static_cast<const void*>(&wide) : &narrow; }

  double wide;
  float narrow;
  bool is_wide;
};

// Each attribute has a type of its own, and the library checks the size.
template <class Value>
void set(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t attribute, Value value) {
  check(cublasLtMatrixLayoutSetAttribute(layout, attribute, &value, sizeof value), kDescribe);
}
template <class Value>
void set(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute, Value value) {
  check(cublasLtMatmulDescSetAttribute(operation, attribute, static_cast<const void*>(&value), sizeof(Value)),
        kDescribe);
}
template <class Value>
void set(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t attribute, Value value) {
  check(cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof value), kDescribe);
}

auto layout_of(const Gemm::Matrix& matrix, DType dtype, Int batch) {
  auto layout = own(kDescribe, cublasLtMatrixLayoutDestroy, cublasLtMatrixLayoutCreate, type_of(dtype), matrix.rows,
                    matrix.columns, matrix.rows);
  if (batch > 1) {
    set<std::int32_t>(layout.get(), CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<std::int32_t>(batch));
    set<std::int64_t>(layout.get(), CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batch_stride);
  }
  return layout;
}

// The bias's address is a part of this, so every launch makes its own.
auto operation_of(const Gemm& gemm, const void* bias) {
  const cublasComputeType_t single =
      gemm.tf32 && gemm.operand_dtype == DType::kFloat32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  auto operation = own(kDescribe, cublasLtMatmulDescDestroy, cublasLtMatmulDescCreate,
                       gemm.dtype == DType::kFloat64 ? CUBLAS_COMPUTE_64F : single, type_of(gemm.dtype));
  set<std::int32_t>(operation.get(), CUBLASLT_MATMUL_DESC_TRANSA, gemm.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  set<std::int32_t>(operation.get(), CUBLASLT_MATMUL_DESC_TRANSB, gemm.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  const cublasLtEpilogue_t with_bias = gemm.relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
  const cublasLtEpilogue_t without = gemm.relu ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT;
  set<std::uint32_t>(operation.get(), CUBLASLT_MATMUL_DESC_EPILOGUE, gemm.bias ? with_bias : without);
  if (gemm.bias) set(operation.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  return operation;
}

// The alignment that every matrix of the batch has.
std::uint32_t alignment_of(const Gemm::Matrix& matrix, DType dtype) {
  const std::size_t steps = matrix.batch_stride * size_of(dtype) | gpu::kDeviceAlignment;
  return static_cast<std::uint32_t>(steps & -steps);
}

auto preference_of(const Gemm& gemm) {
  constexpr std::uint64_t kMostWorkspace = 32 << 20;  // NVIDIA's advice for Hopper
  auto preference = own(kDescribe, cublasLtMatmulPreferenceDestroy, cublasLtMatmulPreferenceCreate);
  set(preference.get(), CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMostWorkspace);
  set(preference.get(), CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(gemm.a, gemm.operand_dtype));
  set(preference.get(), CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(gemm.b, gemm.operand_dtype));
  set(preference.get(), CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(gemm.d, gemm.dtype));
  set(preference.get(), CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(gemm.d, gemm.dtype));
  return preference;
}

}  // namespace

std::optional<gpu::Routine> prepare_gemm(const Gemm& gemm, const std::shared_ptr<cublasLtContext>& handle) {
  const auto a = layout_of(gemm.a, gemm.operand_dtype, gemm.batch);
  const auto b = layout_of(gemm.b, gemm.operand_dtype, gemm.batch);
  const auto d = layout_of(gemm.d, gemm.dtype, gemm.batch);
  // The heuristic looks only at the alignment of the bias's address.
  const auto* aligned = reinterpret_cast<const void*>(gpu::kDeviceAlignment);  // NOLINT(performance-no-int-to-ptr)
  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  const cublasStatus_t status =
      cublasLtMatmulAlgoGetHeuristic(handle.get(), operation_of(gemm, aligned).get(), a.get(), b.get(), d.get(),
                                     d.get(), preference_of(gemm).get(), 1, &best, &found);
  constexpr std::string_view kChoose = "choose an algorithm";
  if (!accepts(status, kChoose) || found == 0 || !accepts(best.state, kChoose)) return std::nullopt;

  const auto launch = [=](gpu::Queue& any_queue, const gpu::Operands& data, void* workspace) {
    const auto& queue = static_cast<const Queue&>(any_queue);
    const DeviceScope scope(queue.ordinal());
    const Scalar alpha(gemm.alpha, gemm.dtype);
    const Scalar beta(gemm.c ? 1 : 0, gemm.dtype);
    check(cublasLtMatmul(handle.get(), operation_of(gemm, data.at<void>(3)).get(), alpha.address(), data.at<void>(1),
                         a.get(), data.at<void>(2), b.get(), beta.address(), data.at<void>(gemm.c ? 4 : 0), d.get(),
                         data.at<void>(0), d.get(), &best.algo, best.workspaceSize == 0 ? nullptr : workspace,
                         best.workspaceSize, queue.stream()),
          "multiply");
  };
  return gpu::Routine{"cublaslt", best.workspaceSize, launch};
}

}  // namespace flatrun::kernels::cuda
