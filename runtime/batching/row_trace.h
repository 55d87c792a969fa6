// Follows the rows of a program's inputs through its primitives.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "ops/program/program.h"

namespace flatrun::runtime {

// A value as one row sees it. Element i belongs to row i / stride % rows, which a reshape does not change.
struct RowView {
  ops::Value value;
  Int stride = 0;  // 0 if all rows share it, or it has no elements
  Shape shape;     // of one row's elements
};

class RowTrace {
 public:
  // Nothing if a primitive may mix rows. There must be two or more, along axis 0 of each input that has rows.
  static std::optional<RowTrace> of(const ops::Program& program, const std::vector<bool>& has_rows, Int rows);

  Int rows() const { return rows_; }

  // Nothing unless its rows lie along axis 0.
  std::optional<RowView> as_output(ops::Value value) const;

  // For a value that depends on an input. Nothing if its rows are spread over several axes.
  std::optional<RowView> view(ops::Value value) const { return view(value, stride_of(value)); }

  // For any instruction but a reshape. Each row of its results is computed from these alone.
  const std::vector<RowView>& operands(const ops::Instruction& step) const { return operands_.at(&step); }

 private:
  // The axis counts [..., rows, inner].
  struct Place {
    Int axis;
    Int inner;
  };

  RowTrace(Int rows, int value_count) : rows_(rows), strides_(value_count) {}

  bool follow(const ops::Instruction& step);
  bool follow_shared(const ops::Instruction& step);
  bool follow_gather_across_rows(const ops::Instruction& step, Place place);
  std::optional<Place> place_of(const Shape& shape, Int stride) const;
  std::optional<RowView> view(ops::Value value, Int stride) const;
  RowView view(ops::Value value, Place place) const;
  Int stride_of(ops::Value value) const { return value.is_constant() ? 0 : strides_[value.definition().id]; }

  Int rows_;
  Ints strides_;  // by value
  std::unordered_map<const ops::Instruction*, std::vector<RowView>> operands_;
};

}  // namespace flatrun::runtime
