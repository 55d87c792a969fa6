// A sequence is a list that is never changed: each op gives a new one. An optional that has an element is that element.
#include "ops/onnx/sequences.h"

#include <algorithm>
#include <numeric>

#include "graph/base/check.h"
#include "graph/tensor/split_concat.h"
#include "ops/lists/list_call.h"

namespace flatrun::ops::onnx {
namespace {

Int int_attr(const ListCall& op, std::string_view name, std::optional<Int> fallback = std::nullopt) {
  const graph::Attribute* found = op.node().attribute(name);
  if (found == nullptr && fallback) return *fallback;
  require(found != nullptr && found->ints.size() == 1, "the attribute '{}' must be an integer", name);
  return found->ints[0];
}

// In the sequence that is input 0. `index` may count from the end.
Int position(const ListCall& op, Int index, bool or_end = false) {
  const Int size = op.list(0).size();
  require(index >= -size && index < size + (or_end ? 1 : 0), "position {} is outside a sequence of {}", index, size);
  return index < 0 ? index + size : index;
}

// The first element decides the dtype, not the attribute.
void sequence_empty(ListCall& op) { op.give(TensorList()); }

void sequence_construct(ListCall& op) {
  std::vector<Tensor> elements;
  for (std::size_t input = 0; input < op.input_count(); ++input) elements.push_back(op.tensor(input));
  op.give(TensorList(std::move(elements)));
}

void sequence_insert(ListCall& op) {
  TensorList list = op.list(0);
  const Int at = op.has_input(2) ? position(op, op.integer(2), /*or_end=*/true) : list.size();
  list.insert(at, op.memory().kept(op.tensor(1)));
  op.give(std::move(list));
}

void sequence_erase(ListCall& op) {
  TensorList list = op.list(0);
  list.erase(position(op, op.has_input(1) ? op.integer(1) : -1));
  op.give(std::move(list));
}

void sequence_at(ListCall& op) { op.give(op.list(0).at(position(op, op.integer(1)))); }

void sequence_length(ListCall& op) { op.give(Tensor::of<Int>({}, {op.list(0).size()})); }

void split_to_sequence(ListCall& op) {
  const Tensor whole = op.tensor(0);
  const Int axis = normalize_axis(int_attr(op, "axis", 0), std::ssize(whole.shape()));
  const bool keeps_axis = int_attr(op, "keepdims", 1) != 0;
  if (!op.has_input(1) || op.tensor(1).shape().empty()) {
    // The standard ignores keepdims once a length is given, but PyTorch writes `unbind` with a length of 1.
    const Int length = op.has_input(1) ? op.integer(1) : 1;
    return op.give(TensorList(length == 1 && !keeps_axis ? unstack(whole, axis, op.memory())
                                                         : split_evenly(whole, axis, length, op.memory())));
  }
  const Ints lengths = op.integers(1);
  const Int total = std::accumulate(lengths.begin(), lengths.end(), Int{0}, checked_add);
  require(total == whole.shape()[axis], "the lengths do not add up to axis {} of {}: their sum is {}", axis,
          whole.shape(), total);
  op.give(TensorList(split(whole, axis, lengths, op.memory())));
}

void concat_from_sequence(ListCall& op) {
  const std::span elements = op.list(0).elements();
  const Int axis = int_attr(op, "axis");
  op.give(int_attr(op, "new_axis", 0) != 0 ? stack(elements, axis, op.memory()) : concat(elements, axis, op.memory()));
}

void make_optional(ListCall& op) { op.has_input(0) ? op.give_input(0) : op.give_nothing(); }

void optional_has_element(ListCall& op) { op.give(Tensor::of<bool>({}, {op.has_input(0) && !op.is_nothing(0)})); }

void optional_get_element(ListCall& op) {
  require(!op.is_nothing(0), "the optional is empty");
  op.give_input(0);
}

// An input that was not fed still has the constant that the reader gave it.
void optional_graph_input(ListCall& op) { op.is_constant(0) ? op.give_nothing() : op.give_input(0); }

void iteration_count(ListCall& op) {
  const Int length = op.list(0).size();
  for (std::size_t input = 1; input < op.input_count(); ++input) {
    const Int other = op.has_list(input) ? op.list(input).size() : length;
    require(other == length, "the inputs have different lengths: {} and {}", length, other);
  }
  sequence_length(op);
}

void iteration_input(ListCall& op) {
  const bool reverse = int_attr(op, "reverse", 0) != 0;
  if (!op.has_list(0)) return op.give_input(0);
  op.give(op.list(0).at(position(op, reverse ? -1 - op.integer(1) : op.integer(1))));
}

void iteration_results(ListCall& op) {
  const Int axis = int_attr(op, "axis", 0);
  const std::span elements = op.list(0).elements();
  std::vector results(elements.begin(), elements.end());
  if (int_attr(op, "reverse", 0) != 0) std::ranges::reverse(results);
  require(!results.empty() || op.has_input(1),
          "the loop ran no iteration, and its body does not declare the type of this output");
  op.give(results.empty() ? op.tensor(1) : stack(results, axis, op.memory()));
}

// Any other attribute is refused, so that nothing is ignored silently.
Op sequence_op(graph::Names names, void (*run)(ListCall&), graph::Names attributes = {}) {
  const auto checked = [run, attributes = std::move(attributes)](ListCall& op) {
    require(op.node().outputs.size() == 1, "it has one result, found {} outputs", op.node().outputs.size());
    for (const graph::Attribute& given : op.node().attributes) {
      require_supported(std::ranges::count(attributes, given.name) > 0, "the attribute '{}' is not supported",
                        given.name);
    }
    run(op);
  };
  return {.dialect = "onnx", .names = std::move(names), .control = Control::kList, .run = checked};
}

}  // namespace

std::vector<Op> sequence_ops() {
  return {
      sequence_op({"onnx.SequenceEmpty"}, sequence_empty, {"dtype"}),
      sequence_op({"onnx.SequenceConstruct"}, sequence_construct),
      sequence_op({"onnx.SequenceInsert"}, sequence_insert),
      sequence_op({"onnx.SequenceErase"}, sequence_erase),
      sequence_op({"onnx.SequenceAt"}, sequence_at),
      sequence_op({"onnx.SequenceLength"}, sequence_length),
      sequence_op({"onnx.SplitToSequence"}, split_to_sequence, {"axis", "keepdims"}),
      sequence_op({"onnx.ConcatFromSequence"}, concat_from_sequence, {"axis", "new_axis"}),
      sequence_op({"onnx.Optional"}, make_optional, {"type"}),
      sequence_op({"onnx.OptionalHasElement"}, optional_has_element),
      sequence_op({"onnx.OptionalGetElement"}, optional_get_element),
      // The reader adds these, and saved files hold their names. docs/file-format.md defines them.
      sequence_op({"", "flatrun.OptionalInput"}, optional_graph_input),
      sequence_op({"", "flatrun.TripCount"}, iteration_count),
      sequence_op({"", "flatrun.TripInput"}, iteration_input, {"reverse"}),
      sequence_op({"", "flatrun.TripResults"}, iteration_results, {"axis", "reverse"}),
  };
}

}  // namespace flatrun::ops::onnx
