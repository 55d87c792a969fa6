#include "kernels/gpu/matmul.h"

#include "kernels/gpu/accelerator.h"
#include "kernels/gpu/adapted_input.h"
#include "kernels/gpu/elementwise.h"
#include "kernels/gpu/families.h"

namespace flatrun::kernels::gpu {
namespace {

Shape matrix_of(const Shape& matrices) { return {matrices.end() - 2, matrices.end()}; }

// A library steps through a batch by one stride, so it takes one matrix, or one for each result.
Shape expanded(const Shape& matrices, const Shape& batch) {
  return element_count(batch_of(matrices)) == 1 ? matrices : join(batch, matrix_of(matrices));
}

// A row-major matrix, read as column-major, is its transpose.
Gemm::Matrix column_major(const Shape& matrices, bool transposed) {
  const Int stride = element_count(batch_of(matrices)) == 1 ? 0 : element_count(matrix_of(matrices));
  return {matrices.back(), matrices.end()[-2], stride, transposed};
}

// The parts of an epilogue that are left to cuBLASLt. Its GELU is an approximation, and its ReLU turns NaN into 0.
ops::Epilogue fusable(const ops::Epilogue& epilogue, const Request& request) {
  if (request.dtype() != DType::kFloat32) return {};
  const bool takes_relu = epilogue.activation.op == ops::UnaryOp::kRelu && allows_tf32(request);
  return {epilogue.bias, epilogue.residual, takes_relu ? epilogue.activation : ops::Unary{}};
}

// Where the line of a factor starts that each element of the result reads, and its step.
template <class Job>
Job::Factor factor_lines(const Shape& matrices, bool transposed, bool is_left, const Shape& result) {
  const bool along_rows = transposed != is_left;
  const Int line_stride = along_rows ? matrices.back() : 1;
  Ints strides = broadcast_strides(matrices, join(batch_of(result), matrix_of(matrices)));
  strides.end()[-2] = is_left ? line_stride : 0;
  strides.end()[-1] = is_left ? 0 : line_stride;
  return {{result, strides}, static_cast<Index>(along_rows ? 1 : matrices.back())};
}

Kernel direct_matmul(const ops::MatMul& primitive, const Request& request) {
  const Shape& a = request.shape(0);
  const Shape& c = request.result().shape;
  const Call product = dispatch_number(request.dtype(), [&]<class T> {
    using Job = jobs::Product<T>;
    return Call(Job{factor_lines<Job>(a, primitive.transpose_a, true, c),
                    factor_lines<Job>(request.shape(1), primitive.transpose_b, false, c),
                    static_cast<Index>(primitive.transpose_a ? a.end()[-2] : a.back()), convert<T>(primitive.scale)},
                element_count(c));
  });
  const EpilogueCall finish(primitive.epilogue, {}, request.result());
  return {kernel_name("direct_matmul"), [=](const Context& context) {
            product(context);
            finish(context);
          }};
}

}  // namespace

std::optional<Kernel> library_matmul(const ops::MatMul& primitive, const Request& request) {
  constexpr Int kLargestBatch = 65535;  // a grid's third extent
  Shape a = request.shape(0);
  const Shape& b = request.shape(1);
  Shape c = request.result().shape;
  if (!is_float(request.dtype()) || element_count(a) == 0) return std::nullopt;
  if (element_count(batch_of(b)) == 1 && !primitive.transpose_a) {  // many matrices times one are a taller product
    a = {element_count(a) / a.back(), a.back()};
    c = {a[0], c.back()};
  }
  const Shape batch = batch_of(c);
  const Shape full_a = expanded(a, batch);
  const Shape full_b = expanded(b, batch);
  if (element_count(batch) > kLargestBatch || !fits(full_a) || !fits(full_b)) return std::nullopt;

  // c = a * b in row-major is transpose(c) = transpose(b) * transpose(a) in column-major.
  Gemm gemm{.a = column_major(full_b, primitive.transpose_b),
            .b = column_major(full_a, primitive.transpose_a),
            .d = column_major(c, false),
            .batch = element_count(batch),
            .dtype = request.dtype(),
            .operand_dtype = operand_dtype(request),
            .tf32 = allows_tf32(request),
            .alpha = primitive.scale};
  for (const ops::Epilogue& fused : {fusable(primitive.epilogue, request), ops::Epilogue{}}) {
    gemm.bias = fused.bias;
    gemm.c = fused.residual;
    gemm.relu = fused.has_activation();
    const std::optional<Routine> routine = request.accelerator->device().prepare(gemm);
    if (!routine) continue;
    Kernel kernel{kernel_name(routine->name)};
    const Call product(*routine, kernel);
    const AdaptedInput left(request, 0, full_a, broadcast_strides(a, full_a), gemm.operand_dtype, kernel);
    const AdaptedInput right(request, 1, full_b, broadcast_strides(b, full_b), gemm.operand_dtype, kernel);
    const EpilogueCall finish(primitive.epilogue, fused, request.result());
    kernel.run = [=](const Context& context) {
      product(context,
              {context.output(), right(context), left(context), finish.bias(context), finish.residual(context)});
      finish(context);
    };
    return kernel;
  }
  return std::nullopt;
}

void add_matmul(KernelTable& table) {
  table.add(library_matmul);
  table.add(direct_matmul);
}

}  // namespace flatrun::kernels::gpu
