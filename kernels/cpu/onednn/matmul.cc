#include "kernels/cpu/onednn/kernels.h"
#include "kernels/cpu/onednn/product.h"

namespace flatrun::kernels::cpu::onednn {
namespace {

Layout operand_layout(Shape shape, std::size_t rank, bool transposed) {
  shape = join(Shape(rank - shape.size(), 1), shape);
  Ints strides = row_major_strides(shape);
  if (transposed) {
    std::swap(shape.end()[-1], shape.end()[-2]);
    std::swap(strides.end()[-1], strides.end()[-2]);
  }
  return strided(shape, strides);
}

std::optional<Kernel> matmul(const ops::MatMul& primitive, const Request& request) {
  if (!suits(request)) return std::nullopt;
  const auto attributes = product_attributes(primitive.epilogue, primitive.scale);
  if (!attributes) return std::nullopt;

  // Many matrices times one are a single, taller product.
  Shape a = request.shape(0);
  Shape c = request.result().shape;
  const bool one_matrix = request.shape(1).size() == 2 && (!primitive.transpose_a || a.size() == 2);
  if (one_matrix && a.size() > 2) {
    a = {element_count(a) / a.back(), a.back()};
    c = {a[0], c.back()};
  }
  const Layout b = operand_layout(request.shape(1), c.size(), primitive.transpose_b);
  const bool packs = one_matrix && request.constant(1) != nullptr;
  const Layout bias = primitive.epilogue.bias ? operand_layout({c.back()}, c.size(), false) : Layout();

  const Int depth = request.shape(0).end()[primitive.transpose_a ? -2 : -1];
  const int tasks = task_count(static_cast<double>(element_count(c)) * static_cast<double>(depth), request.threads);
  const auto description = [&] {
    const MakingScope scope(tasks);
    return dnnl::matmul::primitive_desc(engine(), operand_layout(a, c.size(), primitive.transpose_a),
                                        packs ? any_layout(b.get_dims()) : b, bias, row_major(c), *attributes,
                                        /*allow_empty=*/true);
  }();
  if (!description) return std::nullopt;
  return product_kernel(description, tasks, b, ops::Primitive(primitive).digest(), primitive.epilogue, request);
}

}  // namespace

void add_matmul(KernelTable& table) { table.add(matmul); }

}  // namespace flatrun::kernels::cpu::onednn
