#include "tools/cli/nan_check.h"

#include <cmath>

#include "graph/base/check.h"
#include "graph/tensor/dtype.h"
#include "tools/cli/tensor_format.h"

namespace flatrun::cli {
namespace {

// "'name'[1, 2]" for the first element that `is_bad`, or "".
std::string first_element(const std::string& name, const Tensor& tensor, bool (*is_bad)(double)) {
  if (!is_float(tensor.dtype())) return "";
  const Tensor wide = tensor.to(DType::kFloat64);
  const std::span values = wide.values<double>();
  const auto found = std::ranges::find_if(values, is_bad);
  return found == values.end() ? "" : text("'{}'{}", name, index_of(found - values.begin(), tensor.shape()));
}

bool is_nan(double value) { return std::isnan(value); }
bool is_infinite(double value) { return std::isinf(value); }

}  // namespace

NamedTensors run_checking_numerics(const Model& model, const NamedTensors& inputs,
                                   const std::vector<std::string>& outputs, RunOptions options) {
  std::string first_infinity;
  options.observe = [&](const std::string& name, const Tensor& value) {
    const auto source = [&] { return inputs.contains(name) ? "an input" : producer_of(model, name); };
    if (const std::string nan = first_element(name, value, is_nan); !nan.empty()) {
      fail(ErrorKind::kInvalidArgument, "the first NaN comes from {}: {}{}", source(), nan,
           first_infinity.empty() ? "" : "; " + first_infinity);
    }
    if (const std::string infinity = first_infinity.empty() ? first_element(name, value, is_infinite) : "";
        !infinity.empty()) {
      first_infinity = text("the first infinity comes from {}: {}", source(), infinity);
    }
  };
  for (const auto& [name, value] : inputs) options.observe(name, value);
  NamedTensors results = model.run(inputs, outputs, options);
  for (const auto& [name, value] : results) {
    options.observe(name, value);  // no node shows an output that is a constant
    const std::string infinity = first_element(name, value, is_infinite);
    require(infinity.empty(), "the output {} is infinite; {}", infinity, first_infinity);
  }
  return results;
}

}  // namespace flatrun::cli
