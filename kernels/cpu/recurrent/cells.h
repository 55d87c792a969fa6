// What follows the recurrent product in one step, for some units of one sample.
#pragma once

#include "graph/tensor/shape.h"

namespace flatrun::kernels::cpu::simd {

// The pointers are to the first of the units.
struct CellData {
  Int count;
  Int gate_stride;        // in `projected` and `peepholes`
  const float* products;  // for each vector of units, a vector for each gate
  const float* projected;
  const float* previous;  // h
  float* next;
  float* result;
  const float* bias;  // for a GRU
  // For an LSTM.
  float* memory;
  const float* peepholes;
  float clip;  // 0 for none
};

using CellFunction = void (*)(const CellData&);

CellFunction lstm_cell();
CellFunction gru_cell(bool reset_first);
// For a GRU that resets first, what precedes the candidate's product: next = reset gate * previous.
CellFunction reset_cell();

}  // namespace flatrun::kernels::cpu::simd
