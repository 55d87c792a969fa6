// Dropout, shuffling and the model's seed.
#include "ops/primitives/random.h"

#include "ops/samediff/call.h"
#include "ops/samediff/draws.h"
#include "ops/samediff/gradients.h"

namespace flatrun::ops::samediff {
namespace {

// random_ties.cc gives a gradient op the result of its dropout as a property. One that has no dropout in its graph
// draws the masks that its seed would give a dropout.
Value gradient_key(const Call& op) {
  if (const graph::Attribute* dropout = op.node().attribute("dropout"); dropout != nullptr && !dropout->ints.empty()) {
    return op.program().emit(RepeatedKey{dropout->ints[0]}, {})[0];
  }
  require(op.int_arg(0, 0) != 0, "its mask is unknown: put its dropout in the same graph, or give both one seed");
  return seeded_sampler(op).key();
}

// Bool argument 0 says that float argument 0 is instead the probability of dropping.
double keep_probability(const Call& op) {
  const double probability = op.bool_arg(0, false) ? 1 - op.float_arg(0) : op.float_arg(0);
  require(probability > 0 && probability <= 1, "the probability of keeping must lie in (0, 1], found {}", probability);
  return probability;
}

// Which elements of input 0 are kept. A noise shape shares each decision along the axes that it broadcasts over.
Value kept(const Call& op, Value key, Value noise_shape) {
  const Value x = op.input(0);
  require_float(x.type());
  const Shape shape = noise_shape ? noise_shape.read_ints() : x.shape();
  require(broadcasts_to(shape, x.shape()), "the noise shape {} does not broadcast to {}", shape, x.shape());
  return dropout_mask(key, shape, keep_probability(op));
}

Value incoming_gradient(const Call& op) { return checked_gradient(op.input(1), op.input(0).type()); }

Value dropout(const Call& op) {
  const Value mask = kept(op, dropout_key(op), op.optional_input(1));
  return where(mask, op.input(0) / keep_probability(op), 0);
}

Value dropout_bp(const Call& op) {
  const Value mask = kept(op, gradient_key(op), op.optional_input(2));
  return where(mask, incoming_gradient(op) / keep_probability(op), 0);
}

// Of a * x + b where x is kept, and a constant elsewhere. That op has no noise shape, so the one here is ignored.
Value alpha_dropout_bp(const Call& op) {
  const Value mask = kept(op, gradient_key(op), Value());
  return where(mask, incoming_gradient(op) * op.float_arg(1), 0);
}

Value random_shuffle(const Call& op) {
  const Value x = op.input(0);
  if (x.rank() == 0 || x.size() == 0) return x;
  return gather(x, emit(Permutation{x.extent(0)}, {Sampler(op.program()).key()}), 0);
}

// The result is only there to be asked for or waited for.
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
