#include "runtime/lengths/formulas.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/tensor/dtype.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/indexing.h"
#include "ops/primitives/movement.h"
#include "ops/primitives/reduction.h"

namespace flatrun::runtime {
namespace {

constexpr Int kMostElements = 1024;  // enough for the positions of a piece of a prompt

// The size below which the dtype has every whole number, and a sum or product that passes it cannot come back unseen.
std::optional<double> exact_range(DType dtype) {
  switch (dtype) {
    case DType::kBool:
    case DType::kInt64:
      return std::numeric_limits<double>::infinity();
    case DType::kFloat64:
      return 0x1p53;
    case DType::kInt32:
      return 0x1p31;
    case DType::kFloat32:
      return 0x1p24;
    default:
      return std::nullopt;
  }
}

std::optional<Ints> whole_numbers(ops::Value value) {
  const std::optional<double> range = exact_range(value.dtype());
  if (!value.is_constant() || !range || value.size() > kMostElements) return std::nullopt;
  const Tensor tensor = value.definition().constant->load();
  if (value.dtype() != DType::kInt64) {
    const auto is_whole = [&](double x) { return std::abs(x) < *range && x == std::trunc(x); };
    const Tensor floats = tensor.to(DType::kFloat64);
    if (!std::ranges::all_of(floats.values<double>(), is_whole)) return std::nullopt;
  }
  const Tensor ints = tensor.to(DType::kInt64);
  return Ints(ints.values<Int>().begin(), ints.values<Int>().end());
}

int degree_of(const Formulas& formulas) {
  int degree = 0;
  for (const Polynomial& formula : formulas) degree = std::max(degree, formula.degree());
  return degree;
}

// Whether `test` holds for each element of `a` with each of `b`, which covers any way that they broadcast.
template <class Test>
bool for_all_pairs(const Formulas& a, const Formulas& b, const Test& test) {
  return std::ranges::all_of(
      a, [&](const Polynomial& x) { return std::ranges::all_of(b, [&](const Polynomial& y) { return test(x, y); }); });
}

bool binary_keeps_polynomials(ops::BinaryOp op, const Formulas& a, const Formulas& b, Int least, Int most) {
  using enum ops::BinaryOp;
  if (op == kAdd || op == kSubtract) return true;
  if (op == kMultiply) return degree_of(a) + degree_of(b) <= 2;
  if (op == kDivide) {
    return for_all_pairs(a, b, [](const Polynomial& x, const Polynomial& y) {
      const Int divisor = y.constant;
      return y.degree() == 0 && divisor > 0 && x.constant % divisor == 0 && x.linear % divisor == 0 &&
             x.quadratic % divisor == 0;
    });
  }
  if (!is_comparison(op) && op != kMaximum && op != kMinimum) return false;
  return for_all_pairs(a, b, [&](const Polynomial& x, const Polynomial& y) {
    // A number that is this large stands for "no bound", and is far from every size.
    const auto bounded = [](Int number) { return std::clamp(number, -(Int{1} << 61), Int{1} << 61); };
    const Polynomial difference{bounded(x.constant) - bounded(y.constant), x.linear - y.linear,
                                x.quadratic - y.quadratic};
    return difference.keeps_its_sign(least, most);
  });
}

}  // namespace

std::optional<Formulas> fit_formulas(const Samples<Int>& lengths, const Samples<ops::Value>& constants) {
  Samples<Ints> numbers;
  for (std::size_t sample = 0; sample < numbers.size(); ++sample) {
    std::optional<Ints> whole = whole_numbers(constants[sample]);
    if (!whole || constants[sample].type() != constants[0].type()) return std::nullopt;
    numbers[sample] = std::move(*whole);
  }
  Formulas formulas;
  for (std::size_t i = 0; i < numbers[0].size(); ++i) {
    const std::optional<Polynomial> formula = Polynomial::fit(lengths, {numbers[0][i], numbers[1][i], numbers[2][i]});
    if (!formula) return std::nullopt;
    formulas.push_back(*formula);
  }
  return formulas;
}

bool depend_on_length(const Formulas& formulas) { return degree_of(formulas) > 0; }

bool are_steady(const Formulas& formulas, Int least, Int most) {
  return std::ranges::all_of(formulas, [&](const Polynomial& x) {
    return x.keeps_its_sign(least, most) && Polynomial{x.linear, 2 * x.quadratic}.keeps_its_sign(least, most);
  });
}

bool keeps_polynomials(const ops::Primitive& primitive, const std::vector<Formulas>& operands, Int least, Int most) {
  if (const auto* binary = primitive.as<ops::Binary>()) {
    return binary_keeps_polynomials(binary->op, operands[0], operands[1], least, most);
  }
  if (const auto* cast = primitive.as<ops::Cast>()) {
    return cast->dtype != DType::kBool ||
           binary_keeps_polynomials(ops::BinaryOp::kNotEqual, operands[0], {Polynomial()}, least, most);
  }
  if (const auto* unary = primitive.as<ops::Unary>()) {
    using enum ops::UnaryOp;
    return unary->op == kNegate || unary->op == kFloor || unary->op == kCeil || unary->op == kTruncate;
  }
  if (const auto* reduce = primitive.as<ops::Reduce>()) {
    int degree = 0;
    for (const Polynomial& factor : operands[0]) degree += factor.degree();
    return reduce->op == ops::ReduceOp::kSum || (reduce->op == ops::ReduceOp::kProduct && degree <= 2);
  }
  if (primitive.as<ops::Gather>() != nullptr) return !depend_on_length(operands[1]);
  // A condition has no formula that varies, since it is only ever 0 or 1.
  return primitive.as<ops::Select>() != nullptr || primitive.as<ops::Reshape>() != nullptr ||
         primitive.as<ops::Slice>() != nullptr || primitive.as<ops::Concat>() != nullptr ||
         primitive.as<ops::Broadcast>() != nullptr || primitive.as<ops::Transpose>() != nullptr ||
         primitive.as<ops::Pad>() != nullptr;
}

ops::Numbers numbers_at(Int length, const TensorType& type, const Formulas& formulas) {
  ops::Numbers numbers{type.dtype, type.shape};
  for (const Polynomial& formula : formulas) numbers.values.push_back(formula.at(length));
  return numbers;
}

ops::ConstantPtr constant_of(const ops::Numbers& numbers) {
  return ops::make_constant(Tensor::of(numbers.shape, numbers.values).to(numbers.dtype));
}

}  // namespace flatrun::runtime
