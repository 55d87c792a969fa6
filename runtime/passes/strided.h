#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "ops/program/program.h"

namespace flatrun::runtime::passes {

// A value as a strided view of another's elements.
struct Strided {
  // Values to trace in the place of others.
  using Substitutes = std::vector<std::pair<ops::Value, ops::Value>>;

  // A value as a view of itself.
  static Strided whole(ops::Value x);
  // Looks back through the reshapes, transpositions, slices and broadcasts that make x, as far as strides can say.
  static Strided trace(ops::Value x, const Substitutes& substitutes = {});

  // Empty if the elements would have to be copied.
  std::optional<Strided> reshaped(const Shape& to) const;

  ops::Value source;
  Shape shape;
  Ints strides;
  Int offset = 0;
};

}  // namespace flatrun::runtime::passes
