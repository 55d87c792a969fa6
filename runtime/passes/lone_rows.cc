// Where just one position of a result is read, such as the logits of a prompt's last token, the steps before it that
// treat each position by itself compute only that one.
#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "ops/primitives/block_quantization.h"
#include "ops/primitives/decoder_layers.h"
#include "ops/primitives/quantization.h"
#include "runtime/passes/decoder_layers.h"
#include "runtime/passes/match.h"

namespace flatrun::runtime::passes {
namespace {

using ops::Instruction;

// One position along an axis other than the last.
struct Row {
  bool operator==(const Row&) const = default;

  Int axis;
  Int position;
};

// Empty stands for all of a value.
using Part = std::optional<Row>;

Part sliced_row(const Instruction& instruction) {
  const auto* slice = instruction.primitive.as<ops::Slice>();
  if (slice == nullptr) return std::nullopt;
  Shape shape = instruction.inputs[0].shape();
  const Int axis = std::ranges::mismatch(shape, slice->shape).in1 - shape.begin();
  if (axis >= std::ssize(shape) - 1) return std::nullopt;
  shape[axis] = 1;
  return shape == slice->shape && slice->steps == Ints(shape.size(), 1) ? Part({axis, slice->starts[axis]})
                                                                        : std::nullopt;
}

Part row_before_reshaping(Value y, Row row) {
  const AxisSplit after = split_at(y.shape(), row.axis);
  const Shape& shape = y.operand(0).shape();
  for (Int axis = 0; axis < std::ssize(shape) - 1; ++axis) {
    const AxisSplit before = split_at(shape, axis);
    if (before.extent == after.extent && before.inner == after.inner) return Row{axis, row.position};
  }
  return std::nullopt;
}

// Whether each row of y follows from the same row of the operands, apart from the weights.
bool is_row_wise(Value y) {
  if (const auto* matmul = y.made_by<ops::MatMul>()) return !matmul->transpose_a && y.operand(1).rank() == 2;
  if (const auto* integer = y.made_by<ops::IntegerProduct>()) return integer->window.size.empty();
  return is_elementwise(y) || y.made_by<ops::BlockProduct>() != nullptr || y.made_by<ops::Quantize>() != nullptr ||
         y.made_by<ops::Dequantize>() != nullptr || y.made_by<ops::LayerNorm>() != nullptr ||
         y.made_by<ops::RmsNorm>() != nullptr || y.made_by<ops::Gate>() != nullptr;
}

bool is_weight(Value y, std::size_t input) {
  if (y.made_by<ops::BlockProduct>() != nullptr) return input == 1 || input + 2 >= operands(y).size();
  return input == 1 && (y.made_by<ops::MatMul>() != nullptr || y.made_by<ops::IntegerProduct>() != nullptr);
}

// What a row of y needs of each operand. None if it cannot be computed alone.
std::vector<Part> parts_behind(Value y, Row row) {
  if (y.size() == 0) return {};
  if (y.made_by<ops::Reshape>() != nullptr) {
    const Part part = row_before_reshaping(y, row);
    return part ? std::vector{part} : std::vector<Part>();
  }
  if (!is_row_wise(y)) return {};
  std::vector<Part> parts;
  for (const Value x : operands(y)) {
    const Int axis = row.axis + x.rank() - y.rank();
    const bool is_shared = is_weight(y, parts.size()) || axis < 0 || x.extent(axis) == 1;
    parts.push_back(is_shared ? std::nullopt : Part({axis, row.position}));
  }
  return parts;
}

class Narrowing {
 public:
  explicit Narrowing(ops::Program& program) : program_(program), needs_(program.value_count()) {}

  void apply() && {
    for (const Value output : program_.outputs) note_read(output, std::nullopt);
    for (const Instruction* instruction : std::views::reverse(program_.instructions)) find_needs(*instruction);
    for (Instruction* instruction : std::exchange(program_.instructions, {})) {
      narrow(*instruction);
      program_.instructions.push_back(instruction);
    }
    program_.prune();
  }

 private:
  struct Need {
    bool is_read = false;
    Part part;                   // all that its readers need between them
    std::vector<Part> operands;  // if that can be computed alone, from what
    Value narrowed;
  };

  Need& need_of(Value value) { return needs_[value.definition().id]; }

  void note_read(Value value, Part part) {
    Need& need = need_of(value);
    need.part = !std::exchange(need.is_read, true) || need.part == part ? part : std::nullopt;
  }

  void find_needs(const Instruction& instruction) {
    Need& need = need_of(instruction.outputs[0]);
    if (need.part) need.operands = parts_behind(instruction.outputs[0], *need.part);
    for (std::size_t i = 0; i < instruction.inputs.size(); ++i) {
      note_read(instruction.inputs[i], need.operands.empty() ? sliced_row(instruction) : need.operands[i]);
    }
  }

  void narrow(Instruction& instruction) {
    const Value y = instruction.outputs[0];
    if (sliced_row(instruction) && need_of(y.operand(0)).narrowed) {
      instruction.primitive = ops::Reshape{y.shape()};
      instruction.inputs = {need_of(y.operand(0)).narrowed};
    }
    Need& need = need_of(y);
    if (!need.part || need.operands.empty()) return;
    program_.origin = instruction.origin;
    Values inputs = instruction.inputs;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Part row = need.operands[i];
      const Value narrowed = need_of(inputs[i]).narrowed;
      if (row) inputs[i] = narrowed ? narrowed : slice(inputs[i], row->axis, row->position, 1);
    }
    Shape shape = y.shape();
    shape[need.part->axis] = 1;
    need.narrowed = y.made_by<ops::Reshape>() != nullptr ? reshape(inputs[0], shape) : remake(y, inputs);
  }

  ops::Program& program_;
  std::vector<Need> needs_;  // by value
};

}  // namespace

void compute_lone_rows(ops::Program& program) {
  const auto takes_row = [](const Instruction* instruction) { return sliced_row(*instruction).has_value(); };
  if (std::ranges::any_of(program.instructions, takes_row)) Narrowing(program).apply();
}

}  // namespace flatrun::runtime::passes
