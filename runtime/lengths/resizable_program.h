#pragma once

#include <optional>
#include <vector>

#include "ops/program/program.h"
#include "runtime/lengths/resizable_primitive.h"
#include "runtime/plan/resizable_type.h"

namespace flatrun::runtime {

// An optimised program as a function of a length.
class ResizableProgram {
 public:
  // Nothing unless the samples differ only in their sizes.
  static std::optional<ResizableProgram> fit(const Samples<Int>& lengths, const Samples<const ops::Program*>& programs);

  // Both fill an empty program. This one gives it constants for the numbers that depend on the length.
  void emit_for_one_length(Int length, ops::Program& program) const { emit(length, program, /*folds_numbers=*/true); }
  void emit_as_sample(Int length, ops::Program& program) const { emit(length, program, /*folds_numbers=*/false); }

 private:
  class Fitter;

  // Values are numbered: the inputs, then the results of each step.
  struct Operand {
    int value = 0;
    ops::ConstantPtr constant;  // instead of `value`
  };

  struct Step {
    ResizablePrimitive primitive;
    std::vector<Operand> inputs;
    const graph::Node* origin = nullptr;
  };

  void emit(Int length, ops::Program& program, bool folds_numbers) const;

  std::vector<ResizableType> inputs_;
  std::vector<Step> steps_;
  std::vector<Operand> outputs_;
};

}  // namespace flatrun::runtime
