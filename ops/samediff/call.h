#pragma once

#include <deque>
#include <optional>

#include "ops/dialect/call.h"
#include "ops/dialect/op_table.h"
#include "ops/expr/expr.h"

namespace flatrun::ops::samediff {

// A SameDiff node, whose arguments are positional. Older files have shorter lists, so give trailing ones a fallback;
// without one, a missing argument is an error.
class Call : public ops::Call {
 public:
  using ops::Call::Call;

  Int int_arg(std::size_t index, std::optional<Int> fallback = std::nullopt) const;
  double float_arg(std::size_t index, std::optional<double> fallback = std::nullopt) const;
  bool bool_arg(std::size_t index, std::optional<bool> fallback = std::nullopt) const;
  DType dtype_arg(std::size_t index, std::optional<DType> fallback = std::nullopt) const;

  // The integer arguments from `first` on.
  Ints int_args(std::size_t first = 0) const;
  // Exactly `count` of them.
  Ints int_args(std::size_t first, std::size_t count) const;

  // The values of an optional input or, without it, the integer arguments from `first_arg` on.
  Ints ints_input_or_args(std::size_t index, std::size_t first_arg = 0) const;
};

// The named ops.
using Ops = OpTable<Call>;

}  // namespace flatrun::ops::samediff
