#include "kernels/cpu/gemm/blocked_gemm.h"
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
  const Int stride = result_stride(request, primitive.epilogue);
  Product product(Product::Rows::dense(element_count(a) / a.back(), a.back()), columns, stride,
                  primitive.epilogue.activation, primitive.scale, request.threads);
  WeightCache::Block weights = pack_matrix(request, 1, primitive.transpose_b, product.panels());
  Kernel kernel = weighted_kernel(kernel_name("matmul"), primitive.epilogue);
  kernel.heeds_stride = stride != columns;
  kernel.run = [product = std::move(product), weights = std::move(weights),
                epilogue = primitive.epilogue](const Context& context) {
    product.run(Buffers::of(context, epilogue), weights.get(), context.threads);
  };
  return kernel;
}

}  // namespace

void add_matmul(KernelTable& table) { table.add(matmul); }

}  // namespace flatrun::kernels::cpu::simd
