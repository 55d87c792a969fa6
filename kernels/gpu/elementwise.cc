#include "kernels/gpu/elementwise.h"

#include "kernels/gpu/families.h"

namespace flatrun::kernels::gpu {
namespace {

jobs::View broadcast_view(const Shape& from, const Shape& to) { return {to, broadcast_strides(from, to)}; }

jobs::View input_view(const Request& request, int input) {
  return broadcast_view(request.shape(input), request.result().shape);
}

Call chain_call(const ops::Chain& chain, const ops::Types& inputs, const TensorType& result) {
  return dispatch_number(as_number(result.dtype), [&]<class T> {
    jobs::Chain<T> job{.count = static_cast<Index>(element_count(result.shape))};
    job.items = static_cast<Index>(ceil_divide(job.count, jobs::Chain<T>::kWidth));
    for (const auto& link : chain.links)
      job.links.at(job.length++) = {link.function, link.op, link.swapped, link.operand};
    for (int i = 0; const TensorType& input : inputs) job.views.at(i++) = broadcast_view(input.shape, result.shape);
    return Call(job, job.items);
  });
}

Kernel chain(const ops::Chain& primitive, const Request& request) {
  return {.name = kernel_name(primitive.describe()),
          .run = chain_call(primitive, request.inputs, request.result()),
          .overwritable = request.full_size_inputs()};
}

Kernel unary(const ops::Unary& primitive, const Request& request) { return chain({{{primitive}}}, request); }

Kernel binary(const ops::Binary& primitive, const Request& request) {
  if (!is_comparison(primitive.op)) return chain({{{.op = primitive.op, .operand = 1}}}, request);
  return {kernel_name(name_of(primitive.op)), dispatch_number(as_number(request.dtype()), [&]<class T> {
            return Call(jobs::Compare<T>{primitive.op, input_view(request, 0), input_view(request, 1)},
                        element_count(request.result().shape));
          })};
}

Kernel select(const ops::Select& /*primitive*/, const Request& request) {
  const Call call = dispatch_word(size_of(request.result().dtype), [&]<class Word> {
    return Call(jobs::Select<Word>{input_view(request, 0), input_view(request, 1), input_view(request, 2)},
                element_count(request.result().shape));
  });
  return {.name = kernel_name("select"), .run = call, .overwritable = request.full_size_inputs()};
}

Kernel cast(const ops::Cast& primitive, const Request& request) {
  return {kernel_name("cast"), dispatch_any(request.dtype(), [&]<class From> {
            return Call(jobs::Cast<From>{primitive.dtype}, element_count(request.shape(0)));
          })};
}

}  // namespace

EpilogueCall::EpilogueCall(const ops::Epilogue& epilogue, const ops::Epilogue& fused, const TensorType& result)
    : epilogue_(epilogue) {
  ops::Chain rest;
  if (epilogue.bias && !fused.bias) rest.links.push_back({.operand = 1});
  if (epilogue.residual && !fused.residual) rest.links.push_back({.operand = 2});
  if (epilogue.has_activation() && !fused.has_activation()) rest.links.push_back({epilogue.activation});
  if (!rest.links.empty()) chain_ = chain_call(rest, {result, {result.dtype, {result.shape.back()}}, result}, result);
}

void EpilogueCall::operator()(const Context& context) const {
  chain_(context, {context.output(), context.output(), bias(context), residual(context)});
}

const void* EpilogueCall::bias(const Context& context) const {
  return epilogue_.bias ? context.input(ops::Epilogue::kBiasInput) : nullptr;
}

const void* EpilogueCall::residual(const Context& context) const {
  return epilogue_.residual ? context.input(epilogue_.residual_input()) : nullptr;
}

void add_elementwise(KernelTable& table) {
  table.add(chain);
  table.add(unary);
  table.add(binary);
  table.add(select);
  table.add(cast);
}

}  // namespace flatrun::kernels::gpu
