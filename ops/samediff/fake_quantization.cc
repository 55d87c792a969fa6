// TensorFlow's fake quantisation: floats are rounded to the values that a few bits could hold, and stay floats.
#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"

namespace flatrun::ops::samediff {
namespace {

// The range is nudged to have 0 among its values. Integer argument 0 is the number of bits, and bool argument 0 leaves
// the lowest code unused.
Value quantized(const Call& op, Value min, Value max) {
  const Value x = widened_float(op.input(0));
  const Int bits = op.int_arg(0, 8);
  require(bits >= 2 && bits <= 16, "the number of bits must be 2 to 16, found {}", bits);
  const double first_code = op.bool_arg(0, false) ? 1 : 0;
  const double last_code = (1 << bits) - 1;
  min = cast(min, x.dtype());
  const Value step = (cast(max, x.dtype()) - min) / (last_code - first_code);
  const Value zero_code = unary(UnaryOp::kRoundAway, clip(first_code - min / step, first_code, last_code));
  const Value low = (first_code - zero_code) * step;
  const Value high = (last_code - zero_code) * step;
  return cast(floor((minimum(maximum(x, low), high) - low) / step + 0.5) * step + low, op.input(0).dtype());
}

// The range is two inputs or two float arguments.
Value per_tensor(const Call& op) {
  const auto bound = [&](std::size_t side) {
    if (!op.has_input(1)) return scalar(op.program(), DType::kFloat64, op.float_arg(side));
    return one_number(op.input(1 + side), "a bound");
  };
  return quantized(op, bound(0), bound(1));
}

Value per_channel(const Call& op) {
  const auto bounds = [&](std::size_t side) {
    const Value given = op.input(1 + side);
    const Int channels = op.input(0).extent(-1);
    require(given.size() == channels, "each of {} channels needs a bound, found {}", channels, given.shape());
    return flatten(given);
  };
  return quantized(op, bounds(0), bounds(1));
}

}  // namespace

void add_fake_quantization(Ops& ops) {
  ops.add({"fake_quant_with_min_max_vars", "fake_quant_with_min_max_args"}, per_tensor);
  ops.add({"fake_quant_with_min_max_vars_per_channel", "fake_quant_with_min_max_args_per_channel"}, per_channel);
}

}  // namespace flatrun::ops::samediff
