#include "kernels/cpu/plain/decoder_layers.h"

#include <algorithm>
#include <cmath>

#include "graph/tensor/convert_element.h"
#include "graph/tensor/loop_nest.h"
#include "kernels/cpu/loops/pacing.h"
#include "kernels/cpu/plain/kernels.h"

namespace flatrun::kernels::cpu::plain {
namespace {

float rounded(float x, DType dtype) {
  if (dtype == DType::kFloat16) return convert<float>(convert<Float16>(x));
  return dtype == DType::kBFloat16 ? convert<float>(convert<BFloat16>(x)) : x;
}

void rotary_row(const float* x, const float* cos, const float* sin, float* y, Int count, bool interleaved) {
  Pace pace;
  for (Int i = 0; i < count; ++i, pace.note(4)) {
    y[i] = x[i] * cos[i] + x[interleaved ? i ^ 1 : (i + count / 2) % count] * sin[i];
  }
}

Shape without_last(const Shape& shape) { return {shape.begin(), shape.end() - 1}; }

Kernel rms_norm(const ops::RmsNorm& primitive, const Request& request) {
  return rms_norm_kernel("plain:rms_norm", rms_row, primitive, request);
}

Kernel rotary(const ops::Rotary& primitive, const Request& request) {
  return rotary_kernel("plain:rotary", rotary_row, primitive, request);
}

Kernel gate(const ops::Gate& primitive, const Request& request) {
  return gate_kernel("plain:gate", {unary_row, binary_row}, primitive, request);
}

}  // namespace

void rms_row(const float* x, const float* scale, float* y, Int count, const ops::RmsNorm& norm) {
  Pace pace;
  double squares = 0;
  for (Int i = 0; i < count; ++i, pace.note(4)) squares += x[i] * x[i];
  const double root = std::sqrt(squares / static_cast<double>(count) + norm.epsilon);
  for (Int i = 0; i < count; ++i, pace.note(16)) {
    y[i] = rounded(static_cast<float>(x[i] / root), norm.rounding) * (scale == nullptr ? 1 : scale[i]);
  }
}

Kernel rms_norm_kernel(std::string name, RmsRow row, const ops::RmsNorm& norm, const Request& request) {
  const Int length = request.shape(0).back();
  const auto run = [=, rows = element_count(request.shape(0)) / length](const Context& context) {
    const float* scale = context.inputs.size() > 1 ? context.input<float>(1) : nullptr;
    context.threads.for_ranges(rows, 2 * length, [&](Int begin, Int end) {
      for (Int at = begin * length; at < end * length; at += length) {
        row(context.input<float>(0) + at, scale, context.output<float>() + at, length, norm);
      }
    });
  };
  return {.name = std::move(name), .run = run, .overwritable = {0}};
}

Kernel rotary_kernel(std::string name, RotaryRow row, const ops::Rotary& rotary, const Request& request) {
  using enum ops::Rotary::Input;
  const Int depth = rotary.shape.back();
  const Int turning = request.shape(kCos).back();
  const Shape leading = without_last(rotary.shape);
  const LoopNest<2> heads(
      leading, {without_last(rotary.strides), broadcast_strides(without_last(request.shape(kCos)), leading)});
  const auto run = [=, offset = rotary.offset, interleaved = rotary.interleaved](const Context& context) {
    context.threads.for_ranges(heads.size(), 2 * depth, [&](Int begin, Int end) {
      heads.for_each(begin, end, [&](Int head, const auto& at) {
        const float* x = context.input<float>(kX) + offset + at[0];
        float* y = context.output<float>() + head * depth;
        const Int angles = at[1] * turning;
        row(x, context.input<float>(kCos) + angles, context.input<float>(kSin) + angles, y, turning, interleaved);
        std::copy(x + turning, x + depth, y + turning);
      });
    });
  };
  return {.name = std::move(name), .run = run};
}

Kernel gate_kernel(std::string name, const RowFinder& rows, const ops::Gate& gate, const Request& request) {
  constexpr Int kStretch = 1024;  // stays in the first-level cache between the two functions
  const UnaryRow activate = rows.unary(gate.activation.op, DType::kFloat32);
  const BinaryRow multiply = rows.binary(ops::BinaryOp::kMultiply, DType::kFloat32);
  const Int width = request.result().shape.back();
  const Int gates = gate.activates_second ? width : 0;
  const auto run = [=, size = element_count(request.result().shape)](const Context& context) {
    context.threads.for_ranges(size, 4, [&](Int begin, Int end) {
      Pace pace;
      for (Int at = begin, count = 0; at < end; at += count, pace.note(4 * count)) {
        count = std::min({kStretch, width - at % width, end - at});
        const float* x = context.input<float>(0) + at + at / width * width;
        float* y = context.output<float>() + at;
        activate(x + gates, y, count, gate.activation.alpha, gate.activation.beta);
        multiply(y, 1, x + width - gates, 1, y, count);
      }
    });
  };
  return {.name = std::move(name), .run = run};
}

void add_decoder_layers(KernelTable& table) {
  table.add(rms_norm);
  table.add(rotary);
  table.add(gate);
}

}  // namespace flatrun::kernels::cpu::plain
