// Shows that a stage is lowered in the same way for a range of lengths, from how it was lowered for three of them.
//
// An op sees the length in only two ways: in its inputs' shapes, and in the constants that it reads. So each shape, and
// each size among a primitive's attributes, must be a polynomial with integer coefficients, which no rounded, clamped
// or divided length is. And each constant that was read must be proved one, by the rules in formulas.h. Any other
// constant that depends on the length, such as a mask, becomes something that the program computes.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/lengths/formulas.h"

namespace flatrun::runtime {

class UniformLowering {
 public:
  // The programs must have kept their history, and must outlive the result.
  static std::optional<UniformLowering> prove(const Samples<Int>& lengths, const Samples<ops::Program*>& programs);

  // Null unless the value with this id is a constant that varies, and has formulas.
  const Formulas* formulas(int id) const { return kinds_[id] == Kind::kFormulas ? &formulas_[id] : nullptr; }

  // Emits one sample into an empty program, in which no constant depends on the length. Returns what `values` become.
  ops::Values restate(std::size_t sample, const ops::Values& values, ops::Program& to) const;

 private:
  enum class Kind : std::uint8_t {
    kFixed,     // a constant that is the same at every length
    kFormulas,  // a constant whose elements are polynomials
    kComputed,
  };

  UniformLowering(const Samples<Int>& lengths, const Samples<ops::Program*>& programs);

  Samples<ops::Value> samples_of(int id) const;
  bool has_resizable_type(int id) const;
  bool was_safe_to_read(int id);
  bool follow_leaf(int id);
  bool follow(const Samples<const ops::Instruction*>& instructions);
  bool take_formulas(int id);
  bool folds_to_polynomials(const ops::Instruction& instruction) const;

  Samples<Int> lengths_;
  Samples<ops::Program*> programs_;
  bool has_read_a_square_ = false;
  // By value.
  std::vector<Kind> kinds_;
  std::vector<Formulas> formulas_;
  std::vector<bool> is_resized_;  // by the attributes of its primitive
};

}  // namespace flatrun::runtime
