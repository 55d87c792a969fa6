#include "kernels/gpu/adapted_input.h"

#include "kernels/gpu/accelerator.h"

namespace flatrun::kernels::gpu {

AdaptedInput::AdaptedInput(const Request& request, int input, const Shape& shape, const Ints& strides, DType dtype,
                           Kernel& kernel)
    : input_(input) {
  const TensorType& given = request.inputs[input];
  const jobs::View view(shape, strides);
  if (dtype == given.dtype && view.is_identity()) return;
  if (const ops::Constant* constant = request.constant(input)) {
    constant_ = request.accelerator->resident(*constant, ops::digest_of(shape, strides, dtype), [&](const Tensor& x) {
      return Tensor::from_strided(x.dtype(), shape, strides, x.data()).to(dtype);
    });
    kernel.absorbed.push_back(input);
    return;
  }
  copy_to_scratch(given.dtype, {dtype, shape}, {shape, {row_major_strides(shape)}, {strides}}, kernel);
}

AdaptedInput::AdaptedInput(const Request& request, int input, const ops::Pad& pad, DType dtype, Kernel& kernel)
    : input_(input) {
  const TensorType& given = request.inputs[input];
  const TensorType padded{dtype, pad.infer({given, {given.dtype, {}}}).shape};
  if (padded == given) return;
  if (padded.shape != given.shape) {
    clear_ = Call(jobs::Clear{}, ceil_divide(static_cast<Int>(byte_size(padded)), sizeof(jobs::Quad)));
  }
  copy_to_scratch(given.dtype, padded, middle_of(pad, given.shape, padded.shape), kernel);
}

void AdaptedInput::copy_to_scratch(DType from, const TensorType& type, const PlacedCopy& copy, Kernel& kernel) {
  scratch_at_ = reserve_scratch(kernel, byte_size(type));
  copy_ = dispatch_float(from, [&]<class From> {
    return Call(
        jobs::Cast<From>{type.dtype, {copy.shape, copy.to.strides, copy.to.offset}, {copy.shape, copy.from.strides}},
        element_count(copy.shape));
  });
}

const void* AdaptedInput::operator()(const Context& context) const {
  if (!scratch_at_) return constant_ ? constant_.get() : context.input(input_);
  const std::byte* adapted = context.scratch + *scratch_at_;
  clear_(context, {adapted});
  copy_(context, {adapted, context.input(input_)});
  return adapted;
}

DType operand_dtype(const Request& request) {
  const bool narrows = request.accelerator->precision() == Precision::kFloat16 && request.dtype() == DType::kFloat32;
  return narrows ? DType::kFloat16 : request.dtype();
}

bool allows_tf32(const Request& request) {
  return request.accelerator->precision() != Precision::kFloat32 && request.dtype() == DType::kFloat32;
}

}  // namespace flatrun::kernels::gpu
