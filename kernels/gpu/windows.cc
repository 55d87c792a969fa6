// Convolution and pooling.
#include "kernels/gpu/windows.h"

#include <algorithm>
#include <cmath>

#include "kernels/gpu/accelerator.h"
#include "kernels/gpu/adapted_input.h"
#include "kernels/gpu/elementwise.h"
#include "kernels/gpu/families.h"
#include "kernels/gpu/matmul.h"

namespace flatrun::kernels::gpu {
namespace {

using ops::PoolOp;

// The padding that is the same on both sides, and what is left over, as a Pad of the image.
struct SplitPadding {
  SplitPadding(const ops::Window& window, const Shape& image) : even(window.before) {
    rest.before = rest.after = Ints(image.size(), 0);
    for (std::size_t axis = 0; axis < even.size(); ++axis) {
      // Cells after the last window do not matter.
      const auto room = [&](const Ints& after) {
        return image[axis + 1] + window.before[axis] + after[axis] - window.span(axis);
      };
      if (room(window.before) >= 0 &&
          room(window.before) / window.strides[axis] == room(window.after) / window.strides[axis]) {
        continue;
      }
      even[axis] = std::min(window.before[axis], window.after[axis]);
      rest.before[axis + 1] = window.before[axis] - even[axis];
      rest.after[axis + 1] = window.after[axis] - even[axis];
    }
  }

  Ints even;
  ops::Pad rest;
};

// Libraries want two spatial axes at least.
Ints with_two_axes(const Ints& list, Int filler) { return list.size() == 1 ? Ints{filler, list[0]} : list; }

Shape channels_second(const Shape& image) {
  return join({image[0], image.back()}, with_two_axes(ops::spatial_extents(image), 1));
}

Sliding sliding(DType dtype, const Shape& image, const Shape& result, const ops::Window& window, const Ints& padding) {
  return {dtype,
          channels_second(image),
          channels_second(result),
          with_two_axes(window.size, 1),
          with_two_axes(window.strides, 1),
          with_two_axes(padding, 0)};
}

// The axes of the weights [filters, channels, window...] in another order.
AdaptedInput reordered_weights(const Request& request, const Ints& order, DType dtype, Kernel& kernel) {
  const Shape& weights = request.shape(1);
  return {request, 1, pick(weights, order), pick(row_major_strides(weights), order), dtype, kernel};
}

AdaptedInput filters_last(const Request& request, Kernel& kernel) {
  return reordered_weights(request, join(axis_range(2, std::ssize(request.shape(1))), {1, 0}), request.dtype(), kernel);
}

Call direct_call(const ops::Conv& primitive, const Request& request, bool only_for_nan) {
  const Int filters = request.result().shape.back();
  return dispatch_float(request.dtype(), [&]<class T> {
    return Call(
        jobs::Conv<T>{window_job(primitive.window, request), static_cast<Index>(request.shape(0).back()),
                      static_cast<Index>(request.shape(1)[1]), filters, filters / primitive.groups, only_for_nan},
        element_count(request.result().shape));
  });
}

// A library multiplies padding like any zeros, which gives NaN with a weight that is not finite.
bool may_spoil_borders(const ops::Conv& primitive, const Request& request) {
  if (!primitive.skips_padding || !primitive.window.has_padding()) return false;
  if (request.constant(1) == nullptr) return true;
  const Tensor weights = request.constant(1)->load().to(DType::kFloat32);
  return !std::ranges::all_of(weights.values<float>(), [](float weight) { return std::isfinite(weight); });
}

std::optional<Kernel> pointwise_conv(const ops::Conv& primitive, const Request& request) {
  if (!primitive.is_pointwise()) return std::nullopt;
  const ops::Types inputs{request.inputs[0], {request.dtype(), pick(request.shape(1), {0, 1})}};
  return library_matmul({.transpose_b = true, .epilogue = primitive.epilogue}, request.with_inputs(inputs));
}

std::optional<Kernel> depthwise_conv(const ops::Conv& primitive, const Request& request) {
  const Int channels = request.shape(0).back();
  if (request.dtype() != DType::kFloat32 || !suits(primitive.window, request.shape(0)) || channels % 4 != 0 ||
      primitive.groups != channels || request.result().shape.back() != channels) {
    return std::nullopt;
  }
  const ops::Epilogue& epilogue = primitive.epilogue;
  jobs::Depthwise job{window_job(primitive.window, request), channels / 4, epilogue.bias};
  ops::Epilogue fused{.bias = epilogue.bias};
  if (const auto bounds = epilogue.activation.bounds(); bounds && !epilogue.residual) {
    job.low = static_cast<float>(bounds->first);
    job.high = static_cast<float>(bounds->second);
    fused.activation = epilogue.activation;
  }
  Kernel kernel{kernel_name("depthwise_conv")};
  const AdaptedInput weights = filters_last(request, kernel);
  const Call convolve(job, element_count(request.result().shape) / 4);
  const EpilogueCall finish(epilogue, fused, request.result());
  kernel.run = [=](const Context& context) {
    convolve(context, {context.output(), context.input(0), weights(context), finish.bias(context)});
    finish(context);
  };
  return kernel;
}

std::optional<Kernel> library_conv(const ops::Conv& primitive, const Request& request) {
  const ops::Window& window = primitive.window;
  if (!suits(window, request.shape(0))) return std::nullopt;
  const DType dtype = operand_dtype(request);
  const Shape& result = request.result().shape;
  const SplitPadding padding(window, request.shape(0));
  const Shape padded = padding.rest.infer({request.inputs[0], {request.dtype(), {}}}).shape;
  const std::optional<Routine> routine = request.accelerator->device().prepare(
      Convolution{sliding(dtype, padded, result, window, padding.even),
                  join(pick(request.shape(1), {0, 1}), with_two_axes(window.size, 1)),
                  with_two_axes(window.dilations, 1), primitive.groups, allows_tf32(request)});
  if (!routine) return std::nullopt;

  Kernel kernel{kernel_name(routine->name)};
  const Call convolve(*routine, kernel);
  const AdaptedInput image(request, 0, padding.rest, dtype, kernel);
  const AdaptedInput weights =
      reordered_weights(request, join(join({0}, axis_range(2, std::ssize(result))), {1}), dtype, kernel);
  // cuDNN's result has the dtype of its operands.
  const bool narrow = dtype != request.dtype();
  const std::size_t narrow_at = reserve_scratch(kernel, narrow ? byte_size({dtype, result}) : 0);
  const Call widen(jobs::Cast<Float16>{DType::kFloat32}, element_count(result));
  std::optional<AdaptedInput> direct_weights;
  Call mend;
  if (may_spoil_borders(primitive, request)) {
    direct_weights = filters_last(request, kernel);
    mend = direct_call(primitive, request, true);
  }
  const EpilogueCall finish(primitive.epilogue, {}, request.result());
  kernel.run = [=](const Context& context) {
    convolve(context, {narrow ? context.scratch + narrow_at : context.output(), image(context), weights(context)});
    if (narrow) widen(context, {context.output(), context.scratch + narrow_at});
    if (direct_weights) mend(context, {context.output(), context.input(0), (*direct_weights)(context)});
    finish(context);
  };
  return kernel;
}

std::optional<Kernel> direct_conv(const ops::Conv& primitive, const Request& request) {
  if (!suits(primitive.window, request.shape(0))) return std::nullopt;
  Kernel kernel{kernel_name("direct_conv")};
  const AdaptedInput weights = filters_last(request, kernel);
  const Call convolve = direct_call(primitive, request, false);
  const EpilogueCall finish(primitive.epilogue, {}, request.result());
  kernel.run = [=](const Context& context) {
    convolve(context, {context.output(), context.input(0), weights(context)});
    finish(context);
  };
  return kernel;
}

std::optional<Kernel> library_pool(const ops::Pool& primitive, const Request& request) {
  const ops::Window& window = primitive.window;
  const bool is_mean = primitive.op == PoolOp::kMean || primitive.op == PoolOp::kPaddedMean;
  if (!suits(window, request.shape(0)) || !is_mean || window.before != window.after) return std::nullopt;
  for (std::size_t axis = 0; axis < window.size.size(); ++axis) {
    const bool overhangs = !primitive.overhang.empty() && primitive.overhang[axis] != 0;
    if (overhangs || window.dilations[axis] != 1 || window.before[axis] >= window.size[axis]) return std::nullopt;
  }
  Pooling pooling{sliding(request.dtype(), request.shape(0), request.result().shape, window, window.before)};
  if (primitive.op == PoolOp::kPaddedMean) pooling.mode = Pooling::Mode::kPaddedMean;
  const std::optional<Routine> routine = request.accelerator->device().prepare(pooling);
  if (!routine) return std::nullopt;
  Kernel kernel{kernel_name(routine->name)};
  kernel.run = Call(*routine, kernel);
  return kernel;
}

std::optional<Kernel> max_pool(const ops::Pool& primitive, const Request& request) {
  const Int channels = request.shape(0).back();
  if (primitive.op != PoolOp::kMax || request.dtype() != DType::kFloat32 || channels % 4 != 0 ||
      !suits(primitive.window, request.shape(0))) {
    return std::nullopt;
  }
  return Kernel{kernel_name("max_pool"), Call(jobs::MaxPool{window_job(primitive.window, request), channels / 4},
                                              element_count(request.result().shape) / 4)};
}

std::optional<Kernel> direct_pool(const ops::Pool& primitive, const Request& request) {
  if (!suits(primitive.window, request.shape(0))) return std::nullopt;
  const jobs::Window window = window_job(primitive.window, request, &primitive);
  return Kernel{kernel_name("direct_pool"), dispatch_float(request.dtype(), [&]<class T> {
                  return Call(jobs::Pool<T>{primitive.op, window, request.shape(0).back()},
                              element_count(request.result().shape));
                })};
}

}  // namespace

bool suits(const ops::Window& window, const Shape& image) {
  Shape padded = image;
  for (std::size_t axis = 0; axis < window.size.size(); ++axis)
    padded[axis + 1] += window.before[axis] + window.after[axis];
  return window.size.size() <= jobs::Window::kAxes && element_count(image) > 0 && fits(padded);
}

jobs::Window window_job(const ops::Window& window, const Request& request, const ops::Pool* pool) {
  jobs::Window job;
  for (std::size_t i = 0; i < window.size.size(); ++i) {
    const Int extent = request.shape(0)[i + 1];
    job.axes.at(jobs::Window::kAxes - window.size.size() + i) = {
        .extent = static_cast<Index>(extent),
        .padded_end = static_cast<Index>(pool == nullptr ? 0 : pool->padded_end(i, extent)),
        .positions = request.result().shape[i + 1],
        .size = static_cast<Index>(window.size[i]),
        .stride = static_cast<Index>(window.strides[i]),
        .dilation = window.dilations[i],
        .before = static_cast<Index>(window.before[i])};
  }
  return job;
}

void add_windows(KernelTable& table) {
  table.add(pointwise_conv);
  table.add(depthwise_conv);
  table.add(library_conv);
  table.add(direct_conv);
  table.add(max_pool);
  table.add(library_pool);
  table.add(direct_pool);
}

}  // namespace flatrun::kernels::gpu
