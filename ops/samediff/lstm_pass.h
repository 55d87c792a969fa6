#pragma once

#include "ops/primitives/recurrent.h"
#include "ops/program/program.h"

namespace flatrun::ops::samediff {

// One direction of an LSTM over a time-first x, with operands as the primitive has them. Each sample's active steps
// must be consecutive.
struct LstmPass {
  // For every step.
  struct Trace {
    Value previous_hidden, previous_cell, hidden, cell;
    Values arguments;  // of the activation of each gate
  };

  // The primitive's results.
  Values run() const;
  Trace trace() const;
  // From the gradients of those three results, the gradients of the first seven operands below.
  Values gradients(const Values& of_results) const;

  Value x, weights, recurrent, bias, hidden, cell, peepholes, active;
  Lstm cells;
};

}  // namespace flatrun::ops::samediff
