#include "ops/onnx/narrow_types.h"

#include <cmath>
#include <limits>

#include "ops/expr/minifloats.h"
#include "ops/primitives/packing.h"

namespace flatrun::ops::onnx {
namespace {

using graph::NarrowType;

const NarrowType& type_attr(const Call& op, std::string_view name) {
  const NarrowType* type = graph::find_narrow_type(op.int_attr(name));
  require(type != nullptr, "'{}' must be a 2-bit, 4-bit or 8-bit float type, found {}", name, op.int_attr(name));
  return *type;
}

Minifloat format_of(const NarrowType& type) {
  using enum Minifloat::Specials;
  switch (type.code) {
    case NarrowType::kFloat8E4M3FN:
      return {4, 3, 7, kLargestIsNan};
    case NarrowType::kFloat8E4M3FNUZ:
      return {4, 3, 8, kMinusZeroIsNan};
    case NarrowType::kFloat8E5M2:
      return {5, 2, 15, kIeee};
    case NarrowType::kFloat8E5M2FNUZ:
      return {5, 2, 16, kMinusZeroIsNan};
    case NarrowType::kFloat4E2M1:
      return {2, 1, 1, kNone};
    default:
      fail(ErrorKind::kUnsupported, "rounding to {} is not supported", type.name);
  }
}

int lowest_of(const NarrowType& type) { return type.held_in == DType::kInt8 ? -(1 << (type.bits - 1)) : 0; }

// The integers of the type that have the low bits of x.
Value wrap_to(const NarrowType& type, Value x) {
  return cast(((x - lowest_of(type)) & ((1 << type.bits) - 1)) + lowest_of(type), type.held_in);
}

// The values of float8e8m0, which is an exponent alone.
Tensor powers_of_two() {
  Tensor table(DType::kFloat32, {256});
  for (int exponent = -127; float& value : table.values<float>()) value = std::ldexp(1.0F, exponent++);
  table.values<float>().back() = std::numeric_limits<float>::quiet_NaN();
  return table;
}

// The value of each code.
Value table_of(const NarrowType& type, Program& program) {
  if (is_integer(type.held_in)) return wrap_to(type, iota(program, Int{1} << type.bits));
  const Tensor values = type.code == NarrowType::kFloat8E8M0 ? powers_of_two() : format_of(type).values();
  return program.constant(values.to(type.held_in));
}

Value unpack(const Call& op) {
  const NarrowType& type = type_attr(op, "type");
  const Shape shape = op.ints_attr("shape");
  const Value bytes = op.input(0);
  require_type(bytes.type(), {DType::kUInt8, {type.packed_bytes(shape)}}, "the packed tensor");
  const Value table = table_of(type, op.program());
  return reshape(emit(Unpack{type.bits, element_count(shape)}, {with_rank(bytes, 2), table}), shape);
}

Value narrow_cast(const Call& op) {
  const NarrowType& type = type_attr(op, "to");
  const Value x = op.input(0);
  op.ignore("round_mode");  // it is for float8e8m0
  if (is_float(type.held_in)) return round_to(type, x, op);
  op.ignore("saturate");  // it is for floats
  return wrap_to(type, cast(is_float(x.dtype()) ? unary(UnaryOp::kRoundToEven, x) : x, DType::kInt64));
}

}  // namespace

const NarrowType* narrow_input_type(const Call& op) {
  return graph::find_narrow_type(op.int_attr(graph::kNarrowInputAttribute, 0));
}

Value saturate_to(const NarrowType& type, Value x) {
  return minimum(maximum(x, lowest_of(type)), lowest_of(type) + (1 << type.bits) - 1);
}

Value round_to(const NarrowType& type, Value x, const Call& op) {
  return cast(round_to(format_of(type), x, op.flag("saturate", true)), type.held_in);
}

// The reader adds these, and saved files hold their names. docs/file-format.md defines them.
void add_narrow_types(Ops& ops) {
  ops.add("flatrun.Unpack", unpack);
  ops.add("flatrun.NarrowCast", narrow_cast);
}

}  // namespace flatrun::ops::onnx
