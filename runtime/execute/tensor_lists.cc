#include "runtime/execute/tensor_lists.h"

#include "graph/base/check.h"
#include "graph/tensor/dtype.h"
#include "graph/tensor/split_concat.h"

namespace flatrun::runtime {
namespace {

using graph::kNone;
using ops::Control;

// Input 0 is the list. Java adds a last input and a result, the "flow", which only order the ops.
class ListOp {
 public:
  ListOp(const graph::Graph& graph, const Task& task, VariableSpace& space)
      : graph_(graph), task_(task), space_(space) {}

  void run() const {
    switch (task_.control) {
      case Control::kCreateList:
        give_flow(1);
        return give_list({});
      case Control::kCloneList:
        return give_list(list());
      case Control::kReadList:
        return give(0, {element(index_to_read())});
      case Control::kSizeList:
        return give(0, {Tensor::of<Int>({}, {size()}).to(declared_dtype(0, DType::kInt32))});
      case Control::kGatherList:
        return give(0, {joined(indices(1, size()), /*stacked=*/true)});
      case Control::kPickList:
        return give(0, {joined(picked(), /*stacked=*/true)});
      case Control::kStackList:
        // Java's op of this name, which has a flow input, concatenates.
        return give(0, {joined(axis_range(0, size()), task_.inputs.size() == 1)});
      case Control::kWriteList:
        write();
        return give_flow(0);
      case Control::kScatterList:
        return fill(&ListOp::scatter);
      case Control::kSplitList:
        return fill(&ListOp::split);
      default:
        return fill(&ListOp::unstack_into);
    }
  }

 private:
  const Slot& slot(std::size_t input) const {
    require(input < task_.inputs.size(), "input {} is missing", input);
    return space_[task_.inputs[input]];
  }

  const Ints& arguments() const { return graph_.node(task_.node).ints; }

  // Of an op that writes.
  bool is_from_java() const { return task_.inputs.size() == 4; }

  TensorList& list() const {
    require(slot(0).list != nullptr, "input 0 must be a list, found {}", slot(0).type());
    return *slot(0).list;
  }

  Int size() const { return std::ssize(list()); }

  Ints ints(std::size_t input) const {
    require(is_integer(slot(input).type().dtype), "input {} must be integers, found {}", input, slot(input).type());
    const Tensor values = slot(input).value().to(DType::kInt64);
    return {values.values<Int>().begin(), values.values<Int>().end()};
  }

  // [-1] stands for all.
  Ints indices(std::size_t input, Int all) const { return ints(input) == Ints{-1} ? axis_range(0, all) : ints(input); }

  Int index(std::size_t input) const {
    const Ints given = input < task_.inputs.size() ? ints(input) : arguments();
    require(given.size() == 1, "expected one index, found {}", given.size());
    return given[0];
  }

  // To libnd4j an argument wins over the input. Java, which adds a flow, writes one that means something else.
  Int index_to_read() const { return task_.inputs.size() == 2 && !arguments().empty() ? arguments()[0] : index(1); }

  const Tensor& element(Int position) const {
    const auto found = list().find(position);
    require(found != list().end(), "element {} of the list has not been written", position);
    return found->second;
  }

  void store(TensorList& target, Int position, const Tensor& value) const {
    require(position >= 0, "index {} is negative", position);
    const DType dtype = target.empty() ? value.dtype() : target.begin()->second.dtype();
    require(value.dtype() == dtype, "the list holds {}, found {}", dtype, value.type());
    target[position] = space_.memory().kept(value);
  }

  // Java passes the index before the value, libnd4j after it or as an argument.
  void write() const { store(list(), index(is_from_java() ? 1 : 2), slot(is_from_java() ? 2 : 1).value()); }

  // The three ops that cut up a tensor put the pieces into a new list, unless they are given one.
  void fill(void (ListOp::*store_pieces)(std::size_t first_input, TensorList& target) const) const {
    if (slot(0).list != nullptr) {
      (this->*store_pieces)(1, list());
      return give_flow(0);
    }
    TensorList pieces;
    (this->*store_pieces)(0, pieces);
    give_list(std::move(pieces));
  }

  void scatter(std::size_t first_input, TensorList& target) const {
    const std::vector<Tensor> rows = unstack(slot(first_input + 1).value(), 0, space_.memory());
    const Ints positions = indices(first_input, std::ssize(rows));
    require(positions.size() == rows.size(), "{} indices do not match {} rows", positions.size(), rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) store(target, positions[i], rows[i]);
  }

  void split(std::size_t first_input, TensorList& target) const {
    const std::vector<Tensor> pieces = flatrun::split(slot(first_input).value(), 0, ints(first_input + 1), space_.memory());
    for (Int position = 0; const Tensor& piece : pieces) {
      const bool drops_axis = !is_from_java() && piece.shape()[0] == 1;
      store(target, position++, drops_axis ? piece.reshaped({piece.shape().begin() + 1, piece.shape().end()}) : piece);
    }
  }

  void unstack_into(std::size_t first_input, TensorList& target) const {
    require(arguments().size() == 1, "expected the axis as the one integer argument, found {}", arguments().size());
    const std::vector<Tensor> slices = unstack(slot(first_input).value(), arguments()[0], space_.memory());
    for (Int position = 0; const Tensor& slice : slices) store(target, position++, slice);
  }

  Ints picked() const {
    const Ints positions = task_.inputs.size() > 1 && slot(1).type().shape.size() == 1 ? ints(1) : arguments();
    require(!positions.empty(), "no index is given");
    return positions;
  }

  Tensor joined(const Ints& positions, bool stacked) const {
    if (positions.empty()) {
      if (list().empty()) return {declared_dtype(0, DType::kFloat32), {0}};
      return {list().begin()->second.dtype(), join({0}, list().begin()->second.shape())};
    }
    std::vector<Tensor> parts;
    for (const Int position : positions) parts.push_back(element(position));
    return stacked || parts[0].shape().empty() ? stack(parts, 0, space_.memory()) : concat(parts, 0, space_.memory());
  }

  DType declared_dtype(std::size_t output, DType fallback) const {
    const bool exists = output < task_.outputs.size() && task_.outputs[output] != kNone;
    return exists ? graph_.variable(task_.outputs[output]).dtype.value_or(fallback) : fallback;
  }

  Tensor placeholder(std::size_t output) const {
    return Tensor::of<float>({}, {0}).to(declared_dtype(output, DType::kFloat32));
  }

  void give(std::size_t output, Slot result) const {
    if (output < task_.outputs.size()) space_.set(task_.outputs[output], std::move(result));
  }

  void give_list(TensorList elements) const {
    give(0, {.tensor = placeholder(0), .list = std::make_shared<TensorList>(std::move(elements))});
  }

  void give_flow(std::size_t output) const { give(output, {placeholder(output)}); }

  const graph::Graph& graph_;
  const Task& task_;
  VariableSpace& space_;
};

}  // namespace

void run_list_op(const graph::Graph& graph, const Task& task, VariableSpace& space) {
  ListOp(graph, task, space).run();
}

}  // namespace flatrun::runtime
