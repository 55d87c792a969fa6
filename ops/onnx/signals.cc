// Fourier transforms and what goes with them. A signal's last axis holds its real part, and perhaps an imaginary one.
#include <bit>
#include <cmath>
#include <numbers>

#include "ops/onnx/operands.h"
#include "ops/primitives/fourier.h"

namespace flatrun::ops::onnx {
namespace {

// The real signal of this length whose spectrum starts with `first_half`. The rest mirrors it, conjugated.
Value real_inverse(Value first_half, Int length) {
  const Value half = with_extent(with_extent(first_half, -1, 2), -2, length / 2 + 1);
  const Value conjugator = cast(int64s(half.program(), {1, -1}), half.dtype());
  const Value mirrored = flip(slice(half, -2, 1, (length - 1) / 2), {-2}) * conjugator;
  return slice(emit(Fourier{.inverse = true}, {concat({half, mirrored}, -2)}), -1, 0, 1);
}

Value dft(const Call& op) {
  const Value x = op.input(0);
  require(x.extent(-1) == 1 || x.extent(-1) == 2,
          "the signal's last axis must have size 1 (real) or 2 (complex), found {}", x.shape());
  const Int axis = x.axis(op.opset() < 20 ? op.int_attr("axis", 1) : op.has_input(2) ? op.input(2).read_int() : -2);
  require(axis < x.rank() - 1, "the last axis holds the real and imaginary parts, and cannot be transformed");
  const Fourier fourier{.inverse = op.flag("inverse"), .one_sided = op.flag("onesided")};
  const bool gives_reals = fourier.inverse && fourier.one_sided;
  const Int whole_length = gives_reals ? 2 * (x.extent(axis) - 1) : x.extent(axis);
  const Int length = op.has_input(1) ? op.input(1).read_int() : whole_length;
  require(length > 0, "the length must be positive, found {}", length);
  const Value signals = move_axis(x, axis, -2);
  const Value y = gives_reals ? real_inverse(signals, length) : emit(fourier, {with_extent(signals, -2, length)});
  return move_axis(y, -2, axis);
}

// PyTorch exports a phase as a formula that gives -pi, and not pi, for a negative number whose imaginary part is 0.
// Vocoders read the phase of the first bin, and work in ONNX Runtime since its rounding error there has the sign that
// gives pi, at any length but a power of two. This gives that bin an error of the same sign, far below rounding.
Value with_first_phase_of_pi(Value spectra) {
  const Value real = slice(slice(spectra, -2, 0, 1), -1, 0, 1);
  const Value first = concat({real, real * -0x1p-60}, -1);
  return concat({first, slice(spectra, -2, 1, spectra.extent(-2) - 1)}, -2);
}

// Inputs: the signals, the step between frames, a window and the length of a frame. The last two are optional.
Value stft(const Call& op) {
  // PyTorch's exporters leave out the last axis of a real signal.
  const Value x = op.input(0).rank() == 2 ? unsqueeze(op.input(0), {-1}) : op.input(0);
  require(x.rank() == 3, "the signal must have shape [batch, length, 1 or 2], found {}", x.shape());
  const Int step = op.input(1).read_int();
  const Value window = op.optional_input(2);
  const Int length = op.has_input(3) ? op.input(3).read_int() : window ? window.size() : x.extent(1);
  require(step > 0, "the step must be positive, found {}", step);
  require(length > 0 && length <= x.extent(1), "a frame must have 1 to {} samples, found {}", x.extent(1), length);
  const Value starts = iota(op.program(), (x.extent(1) - length) / step + 1) * step;
  Value frames = gather(x, unsqueeze(starts, {1}) + iota(op.program(), length), 1);
  if (window) {
    require_type(window.type(), {x.dtype(), {length}}, "the window");
    frames = frames * unsqueeze(window, {1});
  }
  const Value spectra = emit(Fourier{.one_sided = op.flag("onesided", true)}, {frames});
  const bool is_real = x.extent(-1) == 1;
  return is_real && !std::has_single_bit(static_cast<std::uint64_t>(length)) ? with_first_phase_of_pi(spectra)
                                                                             : spectra;
}

Value counting(const Call& op, Int count) {
  require(count >= 0, "a size must not be negative, found {}", count);
  return cast(iota(op.program(), count), DType::kFloat64);
}

Value in_output_dtype(const Call& op, Value x) { return cast(x, dtype_attr(op, "output_datatype", DType::kFloat32)); }

// a - b cos(t) + c cos(2 t), as t goes once around.
Value cosine_window(const Call& op, double a, double b, double c) {
  const Value positions = counting(op, op.input(0).read_int());
  const Value t = positions * (2 * std::numbers::pi) / (positions.size() - (op.flag("periodic", true) ? 0 : 1));
  return in_output_dtype(op, a - b * unary(UnaryOp::kCos, t) + c * unary(UnaryOp::kCos, 2 * t));
}

Value hamming_window(const Call& op) {
  if (op.opset() < 29) return cosine_window(op, 25.0 / 46, 21.0 / 46, 0);
  return cosine_window(op, op.float_attr("alpha", 0.54F), op.float_attr("beta", 0.46F), 0);
}

// [frequency bins, bands]. Each band is a triangle from the peak of the band before it to the peak of the next.
Value mel_weight_matrix(const Call& op) {
  const Int bands = op.input(0).read_int();
  const Int length = op.input(1).read_int();
  const Int sample_rate = op.input(2).read_int();
  const double lowest = op.input(3).read_float();
  const double highest = op.input(4).read_float();
  require(bands > 0 && length > 0 && sample_rate > 0,
          "the number of bands, the length and the sample rate must be positive, found {}, {} and {}", bands, length,
          sample_rate);
  require(lowest >= 0 && lowest <= highest, "{} to {} Hz is not a range of frequencies", lowest, highest);

  // Mels are proportional to ln(1 + hertz / kKnee). As ONNX defines them, the edges stop one step short of the highest.
  constexpr double kKnee = 700;
  const Value steps = counting(op, checked_add(bands, 2));
  const double step = (std::log1p(highest / kKnee) - std::log1p(lowest / kKnee)) / static_cast<double>(steps.size());
  const Value hertz = (kKnee + lowest) * exp(steps * step) - kKnee;
  const Value edges = floor(hertz * checked_add(length, 1) / sample_rate);
  const Value left = slice(edges, 0, 0, bands);
  const Value peak = slice(edges, 0, 1, bands);
  const Value right = slice(edges, 0, 2, bands);
  const Value bin = unsqueeze(counting(op, length / 2 + 1), {1});
  const Value slopes = where(bin < peak, (bin - left) / (peak - left), (right - bin) / (right - peak));
  return in_output_dtype(op, where(equal(bin, peak), 1, relu(slopes)));
}

}  // namespace

void add_signals(Ops& ops) {
  ops.add("DFT", dft);
  ops.add("STFT", stft);
  ops.add("HannWindow", [](const Call& op) { return cosine_window(op, 0.5, 0.5, 0); });
  ops.add("HammingWindow", hamming_window);
  ops.add("BlackmanWindow", [](const Call& op) { return cosine_window(op, 0.42, 0.5, 0.08); });
  ops.add("MelWeightMatrix", mel_weight_matrix);
}

}  // namespace flatrun::ops::onnx
