// How a Program computes on 16-bit floats: in float32, and within one op without rounding between the steps. Each step
// also emits its rounded result, and pruning drops the form that nothing reads. The optimiser then skips the rounding
// between ops too (runtime/passes/low_precision/half_precision.cc).
#include <algorithm>

#include "graph/tensor/dtype.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/movement.h"
#include "ops/primitives/reinterpret.h"
#include "ops/program/program.h"

namespace flatrun::ops {
namespace {

// Folding keeps no record for a small constant. This one tells the optimiser that a number has only 16 bits.
void note_widening(Value wide, Value half) {
  Constant noted = *wide.definition().constant;
  noted.folded = Cast{wide.dtype()};
  noted.sources = {half.definition().constant};
  wide.definition().constant = std::make_shared<const Constant>(std::move(noted));
}

}  // namespace

Value Program::keep_rounded(Value x) {
  if (!is_half(x.dtype())) return x;
  if (x.is_constant()) {
    x.definition().was_read = true;  // the copy has no history
    return define(x.definition().constant);
  }
  // A reshape that changes nothing costs nothing, and marks the rounding for the optimiser.
  return append(Reshape{x.shape()}, {x}, {x.type()})[0];
}

// x itself, unless this op has computed it more precisely.
Value Program::unrounded(Value x) const {
  if (!unrounded_) return x;
  const auto found = unrounded_->find(x.definition().id);
  return found == unrounded_->end() ? x : found->second;
}

Value Program::convert(Value x, DType dtype) {
  const Value source = unrounded(x);
  if (!source.is(x) && dtype == DType::kFloat32) return source;
  const Value y = append(Cast{dtype}, {source}, {{dtype, x.shape()}})[0];
  if (y.is_constant() && y.size() == 1 && is_half(source.dtype())) note_widening(y, source);
  if (unrounded_ && is_half(dtype)) {
    const bool is_wide = source.dtype() == DType::kFloat32;
    unrounded_->emplace(y.definition().id, is_wide ? source : convert(source, DType::kFloat32));
  }
  return y;
}

Values Program::emit_widened(const Primitive& primitive, const Values& operands) {
  Values wide;
  for (const Value x : operands) wide.push_back(is_half(x.dtype()) ? convert(x, DType::kFloat32) : x);
  return emit(primitive, wide);
}

Values Program::emit_on_halves(const Primitive& primitive, const Values& operands, const Types& results) {
  if (const auto* cast = primitive.as<Cast>()) return {convert(operands[0], cast->dtype)};
  const auto is_stored = [&](Value x) { return unrounded(x).is(x); };

  if (primitive.takes_any_dtype()) {
    Values moved = append(primitive, operands, results);
    if (unrounded_ && primitive.as<Reinterpret>() == nullptr && !std::ranges::all_of(operands, is_stored)) {
      unrounded_->emplace(moved[0].definition().id, emit_widened(primitive, operands)[0]);
    }
    return moved;
  }

  // A stored 0.1 must equal the number 0.1, so what is compared with stored numbers is rounded as they are.
  const auto* binary = primitive.as<Binary>();
  if (binary != nullptr && is_comparison(binary->op) && std::ranges::any_of(operands, is_stored)) {
    const auto is_zero = [](Value x) { return x.known_scalar() == 0; };
    const bool tests_sign_or_nan = operands[0].is(operands[1]) || std::ranges::any_of(operands, is_zero);
    const auto widen = [&](Value x) {
      return append(Cast{DType::kFloat32}, {tests_sign_or_nan ? x : keep_rounded(x)},
                    {{DType::kFloat32, x.shape()}})[0];
    };
    return emit(primitive, {widen(operands[0]), widen(operands[1])});
  }

  const DType half = std::ranges::find_if(operands, is_half, &Value::dtype)->dtype();
  Values computed = emit_widened(primitive, operands);
  for (Value& y : computed) {
    if (y.dtype() == DType::kFloat32) y = convert(y, half);
  }
  return computed;
}

}  // namespace flatrun::ops
