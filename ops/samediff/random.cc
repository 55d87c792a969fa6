// The named random ops.
#include "ops/primitives/random.h"

#include "ops/samediff/call.h"
#include "ops/samediff/gradients.h"

namespace flatrun::ops::samediff {
namespace {

// The float32 numbers in [0, 1) that libnd4j's dropout ops draw for a seed. They depend on nothing else, which is how
// a gradient op finds the mask of its forward op.
Value dropout_noise(Program& program, const Shape& shape, std::uint32_t seed) {
  constexpr std::uint32_t kRoot = 3019;
  const std::uint32_t node = seed == 0 ? 1298567341 : seed;
  const Value counter = cast(iota(program, element_count(shape)), DType::kUInt32) + 2;
  const Value a = kRoot | (counter * (node + 24243287));
  const Value b = node ^ (counter * (a + 723829));
  const Value mixed = (a ^ b) * 0x9e3779bb;
  const Value bits = (binary(BinaryOp::kShiftLeft, mixed, 5) | binary(BinaryOp::kShiftRight, mixed, 27)) * 5;
  return reshape(cast(binary(BinaryOp::kShiftRight, bits, 9), DType::kFloat32) * 0x1p-23, shape);
}

// Which elements of input 0 are kept. A noise shape shares each decision along the axes that it broadcasts over.
Value kept(const Call& op, Value noise_shape) {
  const Value x = op.input(0);
  const double probability = op.float_arg(0);
  require_float(x.type());
  require(probability > 0 && probability <= 1, "the probability of keeping must lie in (0, 1], found {}", probability);
  const Shape shape = noise_shape ? noise_shape.read_ints() : x.shape();
  require(broadcasts_to(shape, x.shape()), "the noise shape {} does not broadcast to {}", shape, x.shape());
  return dropout_noise(op.program(), shape, static_cast<std::uint32_t>(op.int_arg(0))) < probability;
}

Value incoming_gradient(const Call& op) { return checked_gradient(op.input(1), op.input(0).type()); }

Value dropout(const Call& op) { return where(kept(op, op.optional_input(1)), op.input(0) / op.float_arg(0), 0); }

Value dropout_bp(const Call& op) {
  return where(kept(op, op.optional_input(2)), incoming_gradient(op) / op.float_arg(0), 0);
}

// Of a * x + b where x is kept, and a constant elsewhere. The op takes a noise shape but is defined to ignore it.
Value alpha_dropout_bp(const Call& op) { return where(kept(op, Value()), incoming_gradient(op) * op.float_arg(1), 0); }

Value random_shuffle(const Call& op) {
  const Value x = op.input(0);
  if (x.rank() == 0 || x.size() == 0) return x;
  return gather(x, op.program().emit(Permutation{x.extent(0)}, {})[0], 0);
}

// The result is only there to be asked for or depended on, which is what makes the op run.
Value set_seed(const Call& op) {
  const Value seed = op.int_args().empty() ? op.input(0) : int64s(op.program(), {op.int_arg(0)});
  return cast(emit(Seed{}, {cast(reshape(seed, {}), DType::kInt64)}), DType::kFloat32);
}

}  // namespace

void add_random(Ops& ops) {
  ops.add("dropout", dropout);
  ops.add("dropout_bp", dropout_bp);
  ops.add("alpha_dropout_bp", alpha_dropout_bp);
  ops.add("random_shuffle", random_shuffle);
  ops.add("get_seed", [](const Call& op) { return op.program().emit(Seed{}, {}); });
  ops.add("set_seed", set_seed);
}

}  // namespace flatrun::ops::samediff
