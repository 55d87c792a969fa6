#include "runtime/batching/row_independence.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "graph/base/interruption.h"
#include "graph/declared_shape.h"
#include "graph/tensor/dtype.h"
#include "ops/primitives/movement.h"
#include "runtime/batching/row_trace.h"
#include "runtime/batching/whole_program.h"

namespace flatrun::runtime {
namespace {

using ops::Instruction;
using ops::Value;

// Whether it leaves the elements of an operand of this shape as they lie. Ops skip such steps for some shapes only.
bool changes_nothing(const ops::Primitive& primitive, const Shape& operand, const Shape& result) {
  if (const auto* transpose = primitive.as<ops::Transpose>()) {
    Ints moved = transpose->permutation;
    std::erase_if(moved, [&](Int axis) { return operand[axis] == 1; });
    return std::ranges::is_sorted(moved);
  }
  if (element_count(operand) != element_count(result)) return false;
  if (const auto* slice = primitive.as<ops::Slice>()) return std::ranges::count(slice->steps, 1) == std::ssize(result);
  return primitive.as<ops::Broadcast>() != nullptr;
}

// Apart from the shape of the result.
bool have_same_attributes(const ops::Primitive& a, const ops::Primitive& b) {
  if (a.name() != b.name()) return false;
  const auto* slice = a.as<ops::Slice>();
  if (slice != nullptr) return slice->starts == b.as<ops::Slice>()->starts && slice->steps == b.as<ops::Slice>()->steps;
  return a.as<ops::Broadcast>() != nullptr || a.digest() == b.digest();
}

std::ptrdiff_t result_index(Value value) {
  const ops::Values& results = value.definition().producer->outputs;
  return std::ranges::find_if(results, [&](Value result) { return result.is(value); }) - results.begin();
}

// Walks two programs back from their outputs: the traced one for many rows, and the one for one row.
class RowMatch {
 public:
  explicit RowMatch(const RowTrace& trace) : trace_(trace) {}

  bool match(const ops::Values& many, const ops::Values& one) {
    const auto match_output = [&](Value output, Value single) {
      const std::optional<RowView> row = trace_.as_output(output);
      return row && match_operand(*row, single);
    };
    if (!std::ranges::equal(many, one, match_output)) return false;
    while (!pending_.empty()) {
      check_interruption();
      const auto [value, single] = pending_.back();
      pending_.pop_back();
      if (!match_producers(value, single)) return false;
    }
    return true;
  }

 private:
  bool match_operand(const RowView& row, Value single) {
    if (row.value.dtype() != single.dtype() || row.shape != single.shape()) return false;
    if (single.size() == 0) return true;
    if (row.value.is_constant() != single.is_constant()) return false;
    if (single.is_constant()) return match_constants(row, single);
    if (seen_.emplace(row.value.definition().id, single.definition().id).second)
      pending_.emplace_back(row.value, single);
    return true;
  }

  bool match_constants(const RowView& row, Value single) const {
    if (row.value.definition().constant->digest == single.definition().constant->digest) return true;
    if (single.dtype() == DType::kString) return false;
    const Tensor all = row.value.read();
    const Tensor own = single.read();
    const std::size_t block = row.stride == 0 ? all.byte_size() : row.stride * size_of(all.dtype());
    const auto block_of = [&](const Tensor& tensor, std::size_t index) {
      return static_cast<const char*>(tensor.data()) + index * block;
    };
    for (std::size_t i = 0; i < all.byte_size() / block; ++i) {
      if (std::memcmp(block_of(all, i), block_of(own, i / trace_.rows()), block) != 0) return false;
    }
    return true;
  }

  bool match_producers(Value value, Value single) {
    while (is_copy_in_many(value)) value = value.operand(0);
    while (is_copy_in_one(single)) single = single.operand(0);
    const Instruction* step = value.definition().producer;
    const Instruction* single_step = single.definition().producer;
    if (single.is_constant()) return false;
    // Both programs begin with their inputs.
    if (step == nullptr || single_step == nullptr) {
      return step == single_step && value.definition().id == single.definition().id;
    }
    const std::optional<RowView> row = trace_.view(value);
    return row && row->shape == single.shape() && result_index(value) == result_index(single) &&
           have_same_attributes(step->primitive, single_step->primitive) &&
           std::ranges::equal(trace_.operands(*step), single_step->inputs,
                              [&](const RowView& operand, Value other) { return match_operand(operand, other); });
  }

  bool is_copy_in_many(Value value) const {
    const Instruction* step = value.definition().producer;
    if (step == nullptr || step->primitive.as<ops::Reshape>() != nullptr) return step != nullptr;
    const std::optional<RowView> row = trace_.view(value);
    return row && changes_nothing(step->primitive, trace_.operands(*step)[0].shape, row->shape);
  }

  static bool is_copy_in_one(Value value) {
    const Instruction* step = value.definition().producer;
    if (step == nullptr || step->inputs.empty()) return false;
    return step->primitive.as<ops::Reshape>() != nullptr ||
           changes_nothing(step->primitive, step->inputs[0].shape(), value.shape());
  }

  const RowTrace& trace_;
  std::set<std::pair<int, int>> seen_;
  std::vector<std::pair<Value, Value>> pending_;
};

// Null if the graph cannot run on that many.
std::unique_ptr<ops::Program> lower_rows(const BoundGraph& graph, const Schedule& schedule, std::vector<TensorType> fed,
                                         const std::vector<bool>& has_rows, Int rows, const Backend& backend) try {
  for (std::size_t i = 0; i < fed.size(); ++i) {
    if (has_rows[i]) fed[i].shape[0] = rows;
    require_allowed_shape(graph.source().variable(schedule.fed[i]), fed[i].shape);
  }
  return lower_whole(graph, schedule, fed, backend);
} catch (const Error& error) {
  if (error.kind() != ErrorKind::kInvalidArgument && error.kind() != ErrorKind::kUnsupported) throw;
  return nullptr;
}

}  // namespace

bool treats_rows_alone(const BoundGraph& graph, const Schedule& schedule, const std::vector<TensorType>& fed,
                       const std::vector<bool>& has_rows, const Backend& backend) {
  std::set<Int> row_counts;
  for (std::size_t i = 0; i < fed.size(); ++i) {
    if (has_rows[i]) row_counts.insert(fed[i].shape.empty() ? 0 : fed[i].shape[0]);
  }
  if (row_counts.size() != 1 || row_counts.contains(0)) return false;
  const Int rows = std::max<Int>(*row_counts.begin(), 2);  // a single row cannot be told from any other axis of size 1
  const std::unique_ptr<ops::Program> many = lower_rows(graph, schedule, fed, has_rows, rows, backend);
  const std::optional<RowTrace> trace = many ? RowTrace::of(*many, has_rows, rows) : std::nullopt;
  if (!trace) return false;
  const std::unique_ptr<ops::Program> one = lower_rows(graph, schedule, fed, has_rows, 1, backend);
  return one && RowMatch(*trace).match(many->outputs, one->outputs);
}

}  // namespace flatrun::runtime
