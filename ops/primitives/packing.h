// Numbers that are stored as codes of a few bits.
#pragma once

#include "ops/primitives/primitive.h"

namespace flatrun::ops {

// Looks the first codes of each row up in a table. A byte's low bits come first.
// Inputs: uint8 [rows, bytes], and a table [2^bits]. Gives the table's dtype, as [rows, count].
struct Unpack {
  static constexpr std::string_view kName = "unpack";
  static constexpr bool kAnyDType = true;
  static constexpr Int kMostCodesInByte = 4;
  int bits = 4;  // 2, 4 or 8
  Int count = 0;

  TensorType infer(const Types& inputs) const;
};

}  // namespace flatrun::ops
