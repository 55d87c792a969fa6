#include "tools/python/ops.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstddef>
#include <string>

#include "flatrun/error.h"
#include "flatrun/ops.h"
#include "tools/python/arrays.h"
#include "tools/python/interpreter.h"
#include "tools/python/str_conversion.h"

namespace flatrun::python {
namespace {

nb::list evaluate_op(nb::handle op, const nb::tuple& values, std::vector<std::int64_t> ints, std::vector<double> floats,
                     std::vector<bool> bools, const std::vector<std::string>& dtypes) {
  const std::string name = to_name(op);
  OpArguments arguments{std::move(ints), std::move(floats), std::move(bools)};
  for (const std::string& dtype : dtypes) arguments.dtypes.push_back(dtype_named(dtype));
  Loans loans;
  std::vector<Tensor> inputs;
  for (const nb::handle value : values) inputs.push_back(loans.for_reading(value, {"input", nb::int_(inputs.size())}));
  std::vector<Tensor> results;
  without_gil([&] { results = evaluate(name, inputs, arguments); });
  nb::list arrays;
  for (const Tensor& result : results) arrays.append(to_array(result));
  return arrays;
}

nb::list list_ops() {
  nb::list ops;
  for (const OpInfo& op : supported_ops()) ops.append(nb::make_tuple(op.dialect, op.name, op.aliases));
  return ops;
}

nb::tuple describe(const CustomNode& node) {
  nb::dict attributes;
  for (const auto& [name, value] : node.attributes) attributes[to_str(name)] = to_array(value.clone());
  const OpArguments& arguments = node.arguments;
  nb::list dtypes;
  for (const DType dtype : arguments.dtypes) dtypes.append(to_string(dtype));
  return nb::make_tuple(to_str(node.name), attributes, arguments.ints, arguments.floats, arguments.bools, dtypes);
}

std::vector<TensorType> call_infer(nb::handle adapter, const CustomNode& node, const std::vector<TensorType>& inputs) {
  nb::list types;
  for (const TensorType& type : inputs) types.append(nb::make_tuple(to_string(type.dtype), type.shape));
  const nb::object answer = call(adapter.attr("infer"), describe(node), types);
  std::vector<TensorType> results;
  for (const auto& [dtype, shape] : nb::cast<std::vector<std::pair<std::string, Shape>>>(answer)) {
    results.push_back({dtype_named(dtype), shape});
  }
  return results;
}

// Python gets copies, since it can keep an array after the call, even in a traceback.
void call_compute(nb::handle adapter, const CustomNode& node, std::span<const Tensor> inputs,
                  std::span<Tensor> outputs) {
  nb::list arrays;
  for (const Tensor& input : inputs) arrays.append(to_array(input.clone()));
  const nb::object results = call(adapter.attr("compute"), describe(node), arrays);
  if (nb::len(results) != outputs.size()) {
    throw Error(ErrorKind::kInvalidArgument, "compute returned " + std::to_string(nb::len(results)) +
                                                 " results, and infer " + std::to_string(outputs.size()));
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    Loans loans;
    const Tensor result = loans.for_reading(results[i], {"result", nb::int_(i)});
    if (result.type() != outputs[i].type()) {
      throw Error(ErrorKind::kInvalidArgument, "compute returned " + to_string(result.type()) + " as result " +
                                                   std::to_string(i) + ", and infer " + to_string(outputs[i].type()));
    }
    std::copy_n(static_cast<const std::byte*>(result.data()), result.byte_size(),
                static_cast<std::byte*>(outputs[i].data()));
  }
}

}  // namespace

void bind_ops(nb::module_& module) {
  module.def("evaluate", evaluate_op);
  module.def("supported_ops", list_ops);
}

CustomOp custom_op(nb::handle adapter) {
  const auto infer = [adapter](const CustomNode& node, const std::vector<TensorType>& inputs) {
    std::vector<TensorType> results;
    with_gil([&] { results = call_infer(adapter, node, inputs); });
    return results;
  };
  const auto compute = [adapter](const CustomNode& node, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
    with_gil([&] { call_compute(adapter, node, inputs, outputs); });
  };
  return {to_name(adapter.attr("name")), infer, compute};
}

}  // namespace flatrun::python
