#include <algorithm>

#include "graph/base/check.h"
#include "kernels/gpu/call.h"
#include "kernels/gpu/families.h"

namespace flatrun::kernels::gpu {
namespace {

// About what a large GPU runs at once.
constexpr Int kEnoughThreads = 1 << 17;

// Neighbouring threads should read neighbouring elements: of different lines if those lie side by side, else of one.
int team_for(const AxisSplit& x) {
  if (x.inner >= kWarp / 2 || x.extent < kWarp / 2) return 1;
  const bool warps_are_enough = x.outer * x.inner * kWarp >= kEnoughThreads / 4;
  return x.extent < kBlock || (warps_are_enough && x.extent <= 16 * kBlock) ? kWarp : kBlock;
}

template <class Job>
Call for_lines(const Job& job, const AxisSplit& x) {
  const int team = team_for(x);
  return Call(job, x.outer * x.inner, team, team == 1 ? 0 : team * jobs::kFoldBytesPerLane);
}

// Cuts each line of x into `parts`.
Call reduce_call(ops::ReduceOp op, DType dtype, const AxisSplit& x, Int parts, Int mean_of) {
  const Int length = ceil_divide(x.extent, parts);
  return dispatch_number(as_number(dtype), [&]<class T> {
    return for_lines(
        jobs::Reduce<T>{op, jobs::Lines(x), parts, static_cast<Index>(length), static_cast<Index>(mean_of)},
        {x.outer * parts, length, x.inner});
  });
}

// A few long lines would leave most of the device idle.
Int parts_for(const AxisSplit& x) {
  constexpr Int kShortestShare = 64;
  const Int team = team_for(x);
  const Int parts = std::min(x.extent / team / kShortestShare, kEnoughThreads / (x.outer * x.inner * team));
  return parts < 4 ? 1 : ceil_divide(x.extent, ceil_divide(x.extent, parts));
}

std::optional<Kernel> reduce(const ops::Reduce& primitive, const Request& request) {
  const AxisSplit x = split_at(request.shape(0), primitive.first, primitive.last);
  const DType dtype = request.dtype();
  if (dtype == DType::kBool && x.extent == 0) return std::nullopt;  // uint8's highest value is not a bool
  const Int parts = parts_for(x);
  Kernel kernel{kernel_name(text("Reduce{}", name_of(primitive.op)))};
  const Call first = reduce_call(primitive.op, dtype, x, parts, x.extent);
  kernel.run = first;
  if (parts == 1) return kernel;
  const Call second = reduce_call(primitive.op, dtype, {x.outer, parts, x.inner}, 1, 1);
  reserve_scratch(kernel, parts * byte_size(request.result()));
  kernel.run = [=](const Context& context) {
    first(context, {context.scratch, context.input(0)});
    second(context, {context.output(), context.scratch});
  };
  return kernel;
}

Kernel arg_extreme(const ops::ArgExtreme& primitive, const Request& request) {
  const AxisSplit x = split_at(request.shape(0), primitive.axis);
  return {kernel_name("arg_extreme"), dispatch_number(as_number(request.dtype()), [&]<class T> {
            return for_lines(jobs::ArgExtreme<T>{primitive, jobs::Lines(x)}, x);
          })};
}

Kernel scan(const ops::Scan& primitive, const Request& request) {
  const AxisSplit x = split_at(request.shape(0), primitive.axis);
  const Call call =
      dispatch_number(request.dtype(), [&]<class T> { return for_lines(jobs::Scan<T>{primitive, jobs::Lines(x)}, x); });
  return {.name = kernel_name("scan"), .run = call, .overwritable = {0}};
}

Kernel softmax(const ops::Softmax& primitive, const Request& request) {
  const AxisSplit x = split_at(request.shape(0), primitive.axis);
  const Call call = dispatch_float(
      request.dtype(), [&]<class T> { return for_lines(jobs::Softmax<T>{jobs::Lines(x), primitive.log}, x); });
  return {.name = kernel_name("softmax"), .run = call, .overwritable = {0}};
}

Kernel layer_norm(const ops::LayerNorm& primitive, const Request& request) {
  const AxisSplit x = split_at(request.shape(0), std::ssize(request.shape(0)) - 1);
  const Call call = dispatch_float(request.dtype(), [&]<class T> {
    return for_lines(jobs::LayerNorm<T>{static_cast<Index>(x.extent), primitive}, x);
  });
  return {.name = kernel_name("layer_norm"), .run = call, .overwritable = {0}};
}

}  // namespace

void add_reduction(KernelTable& table) {
  table.add(reduce);
  table.add(arg_extreme);
  table.add(scan);
  table.add(softmax);
  table.add(layer_norm);
}

}  // namespace flatrun::kernels::gpu
