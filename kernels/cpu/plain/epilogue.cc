#include "kernels/cpu/plain/epilogue.h"

#include "graph/tensor/dtype.h"

namespace flatrun::kernels::cpu::plain {

EpilogueRows::EpilogueRows(const ops::Epilogue& epilogue, double scale, const TensorType& result)
    : epilogue_(epilogue),
      scale_(scale),
      columns_(result.shape.back()),
      row_bytes_(columns_ * static_cast<Int>(size_of(result.dtype))),
      add_(binary_row(ops::BinaryOp::kAdd, result.dtype)) {
  if (scale != 1) affine_ = unary_row(ops::UnaryOp::kAffine, result.dtype);
  if (epilogue.has_activation()) activate_ = unary_row(epilogue.activation.op, result.dtype);
}

void EpilogueRows::apply(const Context& context, Int first_row, Int row_count) const {
  for (Int row = first_row; row < first_row + row_count; ++row) {
    std::byte* y = context.output() + row * row_bytes_;
    if (affine_ != nullptr) affine_(y, y, columns_, scale_, 0);
    if (epilogue_.bias) add_(y, 1, context.input(ops::Epilogue::kBiasInput), 1, y, columns_);
    if (epilogue_.residual) add_(y, 1, context.input(epilogue_.residual_input()) + row * row_bytes_, 1, y, columns_);
    if (activate_ != nullptr) activate_(y, y, columns_, epilogue_.activation.alpha, epilogue_.activation.beta);
  }
}

}  // namespace flatrun::kernels::cpu::plain
