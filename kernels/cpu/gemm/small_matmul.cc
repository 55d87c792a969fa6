// Small products whose right factor is packed in each run. oneDNN generates code for each shape, which takes as long
// as hundreds of them, and their shapes often depend on a length.
#include "kernels/cpu/gemm/blocked_gemm.h"
#include "kernels/cpu/simd/kernels.h"

namespace flatrun::kernels::cpu::simd {
namespace {

constexpr double kMostMultiplications = 1 << 23;  // for one matrix

std::optional<Kernel> small_matmul(const ops::MatMul& primitive, const Request& request) {
  const Shape& a = request.shape(0);
  const Shape& b = request.shape(1);
  const Int rows = a.end()[-2];
  const Int depth = a.back();
  const Int columns = request.result().shape.back();
  const double multiplications = static_cast<double>(rows * depth) * static_cast<double>(columns);
  // Fewer rows would not repay the packing, and fewer columns would be mostly padding.
  if (request.dtype() != DType::kFloat32 || primitive.transpose_a || std::min(rows, columns) < kTileRows ||
      depth == 0 || multiplications > kMostMultiplications) {
    return std::nullopt;
  }
  const Shape batch = batch_of(request.result().shape);
  const LoopNest<2> matrices(batch, {broadcast_strides(batch_of(a), batch), broadcast_strides(batch_of(b), batch)});
  // Threads share out the matrices or, if those are too few, the parts of each.
  const bool shares_matrices = matrices.size() >= request.threads;
  const Product product(Product::Rows::dense(rows, depth), columns, columns, primitive.epilogue.activation,
                        primitive.scale, shares_matrices ? 1 : request.threads);
  const Int panel_floats = depth * padded_columns(product.panels());

  Kernel kernel = weighted_kernel(kernel_name("small_matmul"), primitive.epilogue);
  kernel.absorbed.clear();
  kernel.scratch_bytes = panel_floats * sizeof(float) * (shares_matrices ? request.threads : 1);
  kernel.run = [=, stride = b.back()](const Context& context) {
    const auto multiply = [&](Int begin, Int end, Int part) {
      float* packed = context.scratch_as<float>() + part * panel_floats;
      matrices.for_each(begin, end, [&](Int index, auto at) {
        for (const Panel& panel : product.panels()) {
          pack_panel(panel, depth, context.input<float>(1) + at[1] * depth * columns, stride, primitive.transpose_b,
                     packed + panel.first * depth);
        }
        Buffers data = Buffers::of(context, primitive.epilogue).from(index * rows * columns);
        data.x += at[0] * rows * depth;
        product.run(data, packed, context.threads);
      });
    };
    if (!shares_matrices) return multiply(0, matrices.size(), 0);
    context.threads.for_parts(matrices.size(), rows * panel_floats / 8, multiply);
  };
  return kernel;
}

}  // namespace

void add_small_matmul(KernelTable& table) { table.add(small_matmul); }

}  // namespace flatrun::kernels::cpu::simd
