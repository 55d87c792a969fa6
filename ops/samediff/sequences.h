// What the recurrent layers and attention share. Sequences are [steps, batch, ...].
#pragma once

#include "ops/expr/expr.h"

namespace flatrun::ops::samediff {

// bool [steps, batch]. Without lengths, every step is taken.
inline Value active_steps(Value x, Value lengths = {}) {
  if (!lengths) return full(x.program(), {DType::kBool, pick(x.shape(), {0, 1})}, 1);
  require(lengths.size() == x.extent(1), "expected a length for each of {} samples, found {}", x.extent(1),
          lengths.shape());
  return unsqueeze(iota(x.program(), x.extent(0)), {1}) < flatten(cast(lengths, DType::kInt64));
}

// For each step, the one before it.
inline Value delayed(Value initial, Value sequence, bool reverse = false) {
  const Value first = unsqueeze(initial, {0});
  return slice(concat(reverse ? Values{sequence, first} : Values{first, sequence}, 0), 0, reverse ? 1 : 0,
               sequence.extent(0));
}

inline Values cast_all(Values values, DType dtype) {
  for (Value& value : values) value = cast(value, dtype);
  return values;
}

}  // namespace flatrun::ops::samediff
