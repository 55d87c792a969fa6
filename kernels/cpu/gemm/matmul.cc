#include "kernels/cpu/gemm/blocked_gemm.h"
#include "kernels/cpu/gemm/packed_weights.h"
#include "kernels/cpu/gemm/swept_product.h"
#include "kernels/cpu/simd/kernels.h"

namespace flatrun::kernels::cpu::simd {
namespace {

// Any number of rows times one constant matrix.
std::optional<Kernel> matmul(const ops::MatMul& primitive, const Request& request) {
  const Shape& a = request.shape(0);
  const Int columns = request.result().shape.back();
  if (!has_constant_weights(request) || primitive.transpose_a ||
      element_count(request.shape(1)) != a.back() * columns) {
    return std::nullopt;
  }
  const Int count = element_count(a);
  const bool in_pairs = multiplies_pairs(request, a.back());
  const WeightOrder order = primitive.transpose_b ? WeightOrder::kTransposed : WeightOrder::kMatrix;
  PackedWeights weights = in_pairs ? PackedWeights::in_pairs(request, order) : PackedWeights::exact(request, order);
  const Int stride = result_stride(request, primitive.epilogue);
  Kernel kernel = weighted_kernel(kernel_name(in_pairs ? "bf16_matmul" : "matmul"), primitive.epilogue);
  kernel.heeds_stride = stride != columns;
  if (!in_pairs && SweptProduct::suits(count / a.back(), a.back(), columns)) {
    kernel.run = SweptProduct(primitive, request, std::move(weights));
    return kernel;
  }
  Product product(Product::Rows::dense(count / a.back(), in_pairs ? a.back() / 2 : a.back()), columns, stride,
                  primitive.epilogue.activation, primitive.scale, request.threads, weights.data.has_halves());
  if (in_pairs) kernel.scratch_bytes = count * sizeof(Half);
  kernel.run = [product = std::move(product), weights = std::move(weights), epilogue = primitive.epilogue, in_pairs,
                count](const Context& context) {
    Buffers data = Buffers::of(context, epilogue);
    if (in_pairs) data.x = round_to_pairs(data.x, count, context.scratch, context.threads);
    product.run(data, weights.data, context.threads);
  };
  return kernel;
}

}  // namespace

void add_matmul(KernelTable& table) { table.add(matmul); }

}  // namespace flatrun::kernels::cpu::simd
