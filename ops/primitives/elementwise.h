#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "ops/primitives/primitive.h"

namespace flatrun::ops {

// Each is defined in kernels/formulas.h. The list is a macro so that names and dispatch cannot fall out of step.
// clang-format off
#define FLATRUN_UNARY_OPS(X)                                                                                     \
  X(Identity) X(Abs) X(Negate) X(Sign) X(Floor) X(Ceil) X(Truncate) X(RoundToEven) X(RoundAway)                  \
  X(Sqrt) X(Exp) X(Expm1) X(Log) X(Log1p) X(Erf) X(Erfc)                                                         \
  X(Sin) X(Cos) X(Tan) X(Asin) X(Acos) X(Atan) X(Sinh) X(Cosh) X(Tanh) X(Asinh) X(Acosh) X(Atanh)                \
  X(Sigmoid) X(Softplus) X(Relu) X(Clip) X(LeakyRelu) X(Elu) X(Gelu) X(GeluTanh) X(Silu) X(HardSigmoid)          \
  X(HardSwish) X(ReplaceNan) X(Affine) X(ThresholdedRelu) X(ScaledTanh) X(Softsign)

#define FLATRUN_BINARY_OPS(X)                                                                                    \
  X(Add) X(Subtract) X(Multiply) X(Divide) X(Maximum) X(Minimum) X(Power) X(TruncMod) X(FloorMod) X(Atan2)       \
  X(And) X(Or) X(Xor) X(ShiftLeft) X(ShiftRight) X(Equal) X(NotEqual) X(Less) X(LessEqual)
// clang-format on

#define FLATRUN_ENUMERATOR(name) k##name,
enum class UnaryOp : std::uint8_t { FLATRUN_UNARY_OPS(FLATRUN_ENUMERATOR) };
enum class BinaryOp : std::uint8_t { FLATRUN_BINARY_OPS(FLATRUN_ENUMERATOR) };
#undef FLATRUN_ENUMERATOR

std::string_view name_of(UnaryOp op);
std::string_view name_of(BinaryOp op);

constexpr bool is_comparison(BinaryOp op) { return op >= BinaryOp::kEqual; }
constexpr bool is_bitwise(BinaryOp op) { return op >= BinaryOp::kAnd && op <= BinaryOp::kShiftRight; }

// A function of one float, with up to two parameters.
struct Unary {
  static constexpr std::string_view kName = "unary";
  UnaryOp op = UnaryOp::kIdentity;
  double alpha = 0;
  double beta = 0;

  // If all it does is clip, to what.
  std::optional<std::pair<double, double>> bounds() const;

  TensorType infer(const Types& inputs) const;
};

// Two inputs of one dtype, broadcast as in NumPy. Integers wrap, and dividing one by zero is an error.
struct Binary {
  static constexpr std::string_view kName = "binary";
  BinaryOp op = BinaryOp::kAdd;

  TensorType infer(const Types& inputs) const;
};

// Inputs: a bool condition, the value where it holds, the value elsewhere. All three broadcast.
struct Select {
  static constexpr std::string_view kName = "select";
  static constexpr bool kAnyDType = true;

  static TensorType infer(const Types& inputs);
};

// As Tensor::to.
struct Cast {
  static constexpr std::string_view kName = "cast";
  static constexpr bool kAnyDType = true;
  DType dtype = DType::kFloat32;

  TensorType infer(const Types& inputs) const;
};

}  // namespace flatrun::ops
