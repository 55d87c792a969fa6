// A TensorArray is a list that ops change through its handle, which is their input 0. Java adds a last input and a
// result, the "flow", which only order the ops.
#include "ops/samediff/lists.h"

#include "graph/base/check.h"
#include "graph/tensor/split_concat.h"
#include "ops/lists/list_call.h"

namespace flatrun::ops::samediff {
namespace {

// Of an op that writes.
bool is_from_java(const ListCall& op) { return op.input_count() == 4; }

// A handle or a flow. Its value means nothing.
Tensor token(const ListCall& op, std::size_t output = 0) {
  return Tensor::of<float>({}, {0}).to(op.declared_dtype(output).value_or(DType::kFloat32));
}

// From the input or, without it, the integer argument.
Int index_of(const ListCall& op, std::size_t input) {
  if (input < op.input_count()) return op.integer(input);
  require(op.node().ints.size() == 1, "expected one index, found {}", op.node().ints.size());
  return op.node().ints[0];
}

// [-1] stands for all.
Ints indices_of(const ListCall& op, std::size_t input, Int all) {
  const Ints given = op.integers(input);
  return given == Ints{-1} ? axis_range(0, all) : given;
}

Tensor joined(const ListCall& op, const Ints& indices, bool stacked) {
  const TensorList& list = op.list(0);
  if (indices.empty()) {
    if (list.size() == 0) return {op.declared_dtype(0).value_or(DType::kFloat32), {0}};
    return {list.front().dtype(), join({0}, list.front().shape())};
  }
  std::vector<Tensor> parts;
  for (const Int index : indices) parts.push_back(list.at(index));
  return stacked || parts[0].shape().empty() ? stack(parts, 0, op.memory()) : concat(parts, 0, op.memory());
}

void create_list(ListCall& op) {
  op.give_handle(token(op), TensorList());
  op.give(token(op, 1), 1);
}

void clone_list(ListCall& op) { op.give_handle(token(op), op.list(0)); }

void size_list(ListCall& op) {
  op.give(Tensor::of<Int>({}, {op.list(0).size()}).to(op.declared_dtype(0).value_or(DType::kInt32)));
}

// To libnd4j an argument wins over the input. Java, which adds a flow, writes one that means something else.
void read_list(ListCall& op) {
  const Ints& arguments = op.node().ints;
  op.give(op.list(0).at(op.input_count() == 2 && !arguments.empty() ? arguments[0] : index_of(op, 1)));
}

// Java passes the index before the value, libnd4j after it or as an argument.
void write_list(ListCall& op) {
  const Int index = index_of(op, is_from_java(op) ? 1 : 2);
  op.list(0).set(index, op.memory().kept(op.tensor(is_from_java(op) ? 2 : 1)));
  op.give(token(op));
}

void gather_list(ListCall& op) { op.give(joined(op, indices_of(op, 1, op.list(0).size()), /*stacked=*/true)); }

void pick_list(ListCall& op) {
  const Ints indices = op.input_count() > 1 && op.tensor(1).shape().size() == 1 ? op.integers(1) : op.node().ints;
  require(!indices.empty(), "no index is given");
  op.give(joined(op, indices, /*stacked=*/true));
}

// Java's op of this name, which has a flow input, concatenates.
void stack_list(ListCall& op) { op.give(joined(op, axis_range(0, op.list(0).size()), op.input_count() == 1)); }

// The ops that cut up a tensor put the pieces into a new list, unless they are given one before their other inputs.
std::size_t first_operand(const ListCall& op) { return op.has_list(0) ? 1 : 0; }

void store(ListCall& op, const std::vector<Tensor>& pieces, const Ints& indices) {
  TensorList fresh;
  TensorList& list = op.has_list(0) ? op.list(0) : fresh;
  for (std::size_t i = 0; i < pieces.size(); ++i) list.set(indices[i], op.memory().kept(pieces[i]));
  op.has_list(0) ? op.give(token(op)) : op.give_handle(token(op), std::move(fresh));
}

void scatter_list(ListCall& op) {
  const std::vector<Tensor> rows = unstack(op.tensor(first_operand(op) + 1), 0, op.memory());
  const Ints indices = indices_of(op, first_operand(op), std::ssize(rows));
  require(indices.size() == rows.size(), "{} indices do not match {} rows", indices.size(), rows.size());
  store(op, rows, indices);
}

void split_list(ListCall& op) {
  std::vector<Tensor> pieces = split(op.tensor(first_operand(op)), 0, op.integers(first_operand(op) + 1), op.memory());
  for (Tensor& piece : pieces) {
    const bool drops_axis = !is_from_java(op) && piece.shape()[0] == 1;
    if (drops_axis) piece = piece.reshaped({piece.shape().begin() + 1, piece.shape().end()});
  }
  store(op, pieces, axis_range(0, std::ssize(pieces)));
}

void unstack_list(ListCall& op) {
  const Ints& arguments = op.node().ints;
  require(arguments.size() == 1, "expected the axis as the one integer argument, found {}", arguments.size());
  const std::vector<Tensor> slices = unstack(op.tensor(first_operand(op)), arguments[0], op.memory());
  store(op, slices, axis_range(0, std::ssize(slices)));
}

Op list_op(void (*run)(ListCall&), graph::Names names) {
  return {.dialect = "samediff", .names = std::move(names), .control = Control::kList, .run = run};
}

}  // namespace

std::vector<Op> list_ops() {
  return {
      list_op(create_list,
              {"create_list", "TensorArrayV3", "tensorarrayv3", "TensorArrayCreateV3", "tensorarraycreatev3"}),
      list_op(write_list, {"write_list", "TensorArrayWriteV3", "tensorarraywritev3"}),
      list_op(read_list, {"read_list", "TensorArrayReadV3", "tensorarrayreadv3"}),
      list_op(size_list, {"size_list", "TensorArraySizeV3", "tensorarraysizev3"}),
      list_op(gather_list, {"gather_list", "TensorArrayGatherV3", "tensorarraygatherv3"}),
      list_op(scatter_list, {"scatter_list", "TensorArrayScatterV3", "tensorarrayscatterv3"}),
      list_op(split_list, {"split_list", "TensorArraySplitV3", "tensorarraysplitv3"}),
      list_op(stack_list, {"stack_list", "TensorArrayConcatV3", "tensorarrayconcatv3"}),
      list_op(unstack_list, {"unstack_list"}),
      list_op(pick_list, {"pick_list"}),
      list_op(clone_list, {"clone_list", "TensorArrayIdentityV3", "tensorarrayidentityv3"}),
  };
}

}  // namespace flatrun::ops::samediff
