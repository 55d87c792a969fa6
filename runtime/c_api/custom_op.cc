#include "runtime/c_api/custom_op.h"

#include <algorithm>
#include <optional>

#include "runtime/c_api/status.h"
#include "runtime/c_api/tensor.h"

// NOLINTBEGIN(readability-identifier-naming)
struct flatrun_node {
  const flatrun::CustomNode& source;
  mutable std::map<std::string, flatrun_tensor, std::less<>> handed_out;
};

struct flatrun_results {
  std::vector<flatrun::TensorType> types;
};
// NOLINTEND(readability-identifier-naming)

namespace flatrun::c_api {
namespace {

template <class T>
std::optional<Tensor> unless_empty(const std::vector<T>& values) {
  return values.empty() ? std::nullopt : std::optional(Tensor::of<T>({std::ssize(values)}, values));
}

std::optional<Tensor> find_attribute(const CustomNode& node, std::string_view name) {
  if (const auto found = node.attributes.find(name); found != node.attributes.end()) return found->second;
  if (name == "ints") return unless_empty(node.arguments.ints);
  if (name == "floats") return unless_empty(node.arguments.floats);
  if (name == "bools") return unless_empty(node.arguments.bools);
  if (name != "dtypes") return std::nullopt;
  std::vector<flatrun_dtype> dtypes;
  for (const DType dtype : node.arguments.dtypes) dtypes.push_back(to_c(dtype));
  return unless_empty(dtypes);
}

// An array of pointers to handles, as C takes them.
struct Handles {
  explicit Handles(std::span<const Tensor> tensors) {
    for (const Tensor& tensor : tensors) storage.push_back({tensor});
    for (flatrun_tensor& handle : storage) pointers.push_back(&handle);
  }

  std::vector<flatrun_tensor> storage;
  std::vector<flatrun_tensor*> pointers;
};

CustomOp adopt_one(const flatrun_custom_op& op) {
  const std::shared_ptr<void> user_data(op.user_data, op.release != nullptr ? op.release : [](void*) {});
  CustomOp adopted{.name = op.name == nullptr ? "" : op.name};
  if (op.infer == nullptr || op.compute == nullptr) return adopted;
  adopted.infer = [user_data, infer = op.infer](const CustomNode& source, const std::vector<TensorType>& inputs) {
    std::vector<flatrun_type> types;
    for (const TensorType& input : inputs) types.push_back(to_c(input));
    const flatrun_node node{source};
    flatrun_results results;
    throw_failure(infer(user_data.get(), &node, types.data(), types.size(), &results));
    return results.types;
  };
  adopted.compute = [user_data, compute = op.compute](const CustomNode& source, std::span<const Tensor> inputs,
                                                      std::span<Tensor> outputs) {
    const flatrun_node node{source};
    throw_failure(compute(user_data.get(), &node, Handles(inputs).pointers.data(), inputs.size(),
                          Handles(outputs).pointers.data(), outputs.size()));
  };
  return adopted;
}

}  // namespace

std::vector<CustomOp> adopt(std::span<const flatrun_custom_op> ops) {
  std::vector<CustomOp> adopted(ops.size());
  std::ranges::transform(ops, adopted.begin(), adopt_one);
  return adopted;
}

}  // namespace flatrun::c_api

using namespace flatrun::c_api;

const flatrun_tensor* flatrun_node_attribute(const flatrun_node* node, const char* name) try {
  if (node == nullptr || name == nullptr) return nullptr;
  const std::optional<flatrun::Tensor> value = find_attribute(node->source, name);
  return value ? &node->handed_out.try_emplace(name, *value).first->second : nullptr;
} catch (const std::exception&) {
  return nullptr;
}

flatrun_status* flatrun_results_add(flatrun_results* results, flatrun_type type) {
  return guarded([&] { not_null(results, "the list of results")->types.push_back(from_c(type)); });
}
