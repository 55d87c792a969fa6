#include "runtime/execute/sequences.h"

#include <algorithm>
#include <numeric>

#include "graph/base/check.h"
#include "graph/tensor/dtype.h"
#include "graph/tensor/split_concat.h"

namespace flatrun::runtime {
namespace {

using graph::kNone;
using ops::Control;

Slot holding(Sequence sequence) { return {.holds = Holds::kSequence, .sequence = std::move(sequence)}; }
Slot holding(std::vector<Tensor> elements) { return holding(Sequence(std::move(elements))); }
Slot count(std::size_t number) { return {Tensor::of<Int>({}, {static_cast<Int>(number)})}; }

void require_same_dtype(const Tensor& first, const Tensor& element) {
  require(first.dtype() == element.dtype(), "the sequence holds {}, found {}", first.dtype(), element.dtype());
}

class SequenceOp {
 public:
  SequenceOp(const graph::Node& node, const Task& task, const VariableSpace& space)
      : node_(node), task_(task), space_(space) {}

  Slot result() {
    switch (task_.control) {
      case Control::kSequenceEmpty:
        attribute("dtype");  // the first element decides
        return holding(Sequence());
      case Control::kSequenceConstruct:
        return construct();
      case Control::kSequenceInsert:
        return insert();
      case Control::kSequenceErase:
        return erase();
      case Control::kSequenceAt:
        return {elements()[position(integer(1), /*or_end=*/false)]};
      case Control::kSequenceLength:
        return count(elements().size());
      case Control::kSplitToSequence:
        return holding(split());
      case Control::kConcatFromSequence:
        return {(int_attribute("new_axis", 0) != 0 ? stack : concat)(elements(), int_attribute("axis"), memory())};
      case Control::kOptional:
        attribute("type");
        return has_input(0) ? slot(0) : Slot{.holds = Holds::kNothing};
      case Control::kOptionalHasElement:
        return {Tensor::of<bool>({}, {has_input(0) && slot(0).holds != Holds::kNothing})};
      case Control::kOptionalGetElement:
        require(slot(0).holds != Holds::kNothing, "the optional is empty");
        return slot(0);
      case Control::kOptionalInput:
        return slot(0).constant ? Slot{.holds = Holds::kNothing} : slot(0);  // only the default is a constant
      case Control::kTripCount:
        return trip_count();
      case Control::kTripInput:
        return trip_input();
      default:
        return {trip_results()};
    }
  }

  void refuse_unread_attributes() const {
    for (const graph::Attribute& given : node_.attributes) {
      require_supported(std::ranges::count(read_, &given) > 0, "the attribute '{}' is not supported", given.name);
    }
  }

 private:
  const MemoryBudget& memory() const { return space_.memory(); }

  bool has_input(std::size_t input) const { return input < task_.inputs.size() && task_.inputs[input] != kNone; }

  const Slot& slot(std::size_t input) const {
    require(has_input(input), "input {} is missing", input);
    return space_[task_.inputs[input]];
  }

  std::span<const Tensor> elements() const {
    require(slot(0).holds == Holds::kSequence, "input 0 must be a sequence");
    return slot(0).sequence.elements();
  }

  Ints integers(std::size_t input) const {
    const Tensor given = slot(input).value();
    require(is_integer(given.dtype()), "input {} must be integers, found {}", input, given.dtype());
    const Tensor wide = given.to(DType::kInt64);
    return {wide.values<Int>().begin(), wide.values<Int>().end()};
  }

  Int integer(std::size_t input) const {
    const Ints given = integers(input);
    require(given.size() == 1, "input {} must be one integer, found {}", input, given.size());
    return given[0];
  }

  // `index` may count from the end.
  Int position(Int index, bool or_end) const {
    const Int size = std::ssize(elements());
    require(index >= -size && index < size + (or_end ? 1 : 0), "position {} is outside a sequence of {}", index, size);
    return index < 0 ? index + size : index;
  }

  const graph::Attribute* attribute(std::string_view name) {
    const graph::Attribute* found = node_.attribute(name);
    if (found != nullptr) read_.push_back(found);
    return found;
  }

  Int int_attribute(std::string_view name, std::optional<Int> fallback = std::nullopt) {
    const graph::Attribute* found = attribute(name);
    if (found == nullptr && fallback) return *fallback;
    require(found != nullptr && found->ints.size() == 1, "the attribute '{}' must be an integer", name);
    return found->ints[0];
  }

  Slot construct() const {
    std::vector<Tensor> all;
    for (std::size_t input = 0; input < task_.inputs.size(); ++input) {
      all.push_back(slot(input).value());
      require_same_dtype(all[0], all.back());
    }
    return holding(std::move(all));
  }

  Slot insert() const {
    const std::span old = elements();
    const Tensor element = memory().kept(slot(1).value());
    if (!old.empty()) require_same_dtype(old[0], element);
    const Int at = has_input(2) ? position(integer(2), /*or_end=*/true) : std::ssize(old);
    if (at == std::ssize(old)) return holding(slot(0).sequence.appended(element));
    std::vector all(old.begin(), old.end());
    all.insert(all.begin() + at, element);
    return holding(std::move(all));
  }

  Slot erase() const {
    std::vector all(elements().begin(), elements().end());
    all.erase(all.begin() + position(has_input(1) ? integer(1) : -1, /*or_end=*/false));
    return holding(std::move(all));
  }

  std::vector<Tensor> split() {
    const Tensor whole = slot(0).value();
    const Int axis = normalize_axis(int_attribute("axis", 0), std::ssize(whole.shape()));
    const bool keeps_axis = int_attribute("keepdims", 1) != 0;
    if (!has_input(1) || slot(1).type().shape.empty()) {
      // The standard ignores keepdims once a length is given, but PyTorch writes `unbind` with a length of 1.
      const Int length = has_input(1) ? integer(1) : 1;
      return length == 1 && !keeps_axis ? unstack(whole, axis, memory()) : split_evenly(whole, axis, length, memory());
    }
    const Ints lengths = integers(1);
    require(std::accumulate(lengths.begin(), lengths.end(), Int{0}, checked_add) == whole.shape()[axis],
            "the lengths {} do not add up to axis {} of {}", lengths, axis, whole.shape());
    return flatrun::split(whole, axis, lengths, memory());
  }

  Slot trip_count() const {
    const std::size_t length = elements().size();
    for (std::size_t input = 1; input < task_.inputs.size(); ++input) {
      const std::size_t other = slot(input).holds == Holds::kSequence ? slot(input).sequence.elements().size() : length;
      require(other == length, "the inputs have different lengths: {} and {}", length, other);
    }
    return count(length);
  }

  Slot trip_input() {
    const bool reverse = int_attribute("reverse", 0) != 0;
    if (slot(0).holds != Holds::kSequence) return slot(0);
    return {elements()[position(reverse ? -1 - integer(1) : integer(1), /*or_end=*/false)]};
  }

  Tensor trip_results() {
    const Int axis = int_attribute("axis", 0);
    std::vector all(elements().begin(), elements().end());
    if (int_attribute("reverse", 0) != 0) std::ranges::reverse(all);
    if (!all.empty()) return stack(all, axis, memory());
    require(has_input(1), "the loop made no trip, and its body does not declare the type of this output");
    return slot(1).value();
  }

  const graph::Node& node_;
  const Task& task_;
  const VariableSpace& space_;
  std::vector<const graph::Attribute*> read_;
};

}  // namespace

void run_sequence_op(const graph::Node& node, const Task& task, VariableSpace& space) {
  require(task.outputs.size() == 1, "it has one result, found {} outputs", task.outputs.size());
  SequenceOp op(node, task, space);
  space.set(task.outputs[0], op.result());
  op.refuse_unread_attributes();
}

}  // namespace flatrun::runtime
