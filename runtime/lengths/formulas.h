// Arithmetic on shapes, as functions of a length.
#pragma once

#include <optional>
#include <vector>

#include "graph/base/polynomial.h"
#include "ops/primitives/lengths.h"
#include "ops/program/program.h"

namespace flatrun::runtime {

// The elements of a small constant of whole numbers.
using Formulas = std::vector<Polynomial>;

// Nothing unless the samples are small constants of one type, whose elements are whole numbers that fit.
std::optional<Formulas> fit_formulas(const Samples<Int>& lengths, const Samples<ops::Value>& constants);

bool depend_on_length(const Formulas& formulas);

// Whether each only rises or only falls, and keeps its sign. An op may clamp what it reads, and wrap what is negative,
// so any other could have the same effect at the samples and another between them.
bool are_steady(const Formulas& formulas, Int least, Int most);

// Whether this primitive, on operands with these formulas, has polynomials for results at all the lengths from `least`
// to `most`. Samples alone cannot show that: `length == 77` is false at each.
bool keeps_polynomials(const ops::Primitive& primitive, const std::vector<Formulas>& operands, Int least, Int most);

ops::Numbers numbers_at(Int length, const TensorType& type, const Formulas& formulas);
ops::ConstantPtr constant_of(const ops::Numbers& numbers);

}  // namespace flatrun::runtime
