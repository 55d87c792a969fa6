#include "runtime/c_api/bindings.h"

#include "runtime/c_api/status.h"

namespace flatrun::c_api {
namespace {

NamedTensors named(std::span<const flatrun_binding> bindings, std::string_view role) {
  NamedTensors tensors;
  for (const auto& [name, tensor] : bindings) {
    require(name != nullptr, "an {} has no name", role);
    require(tensors.emplace(name, tensor == nullptr ? Tensor() : tensor->value).second, "{} '{}' is given twice", role,
            name);
  }
  return tensors;
}

}  // namespace

Bindings::Bindings(const flatrun_binding* given_inputs, std::size_t input_count, flatrun_binding* given_outputs,
                   std::size_t output_count)
    : given_(list(given_outputs, output_count, "the list of outputs")) {
  const std::span fed = list(given_inputs, input_count, "the list of inputs");
  inputs = named(fed, "input");
  for (const auto& [name, tensor] : fed) require(tensor != nullptr, "input '{}' is NULL", name);
  outputs = named(given_, "output");
  for (const auto& [name, tensor] : given_) {
    made_.push_back(tensor == nullptr ? std::make_unique<flatrun_tensor>() : nullptr);
  }
}

void Bindings::require_given_types() const {
  for (const auto& [name, tensor] : given_) {
    if (tensor == nullptr) continue;
    const TensorType& type = outputs.find(name)->second.type();
    require(tensor->value.type() == type, "output '{}' is {}, and the tensor given for it is {}", name, type,
            tensor->value.type());
  }
}

void Bindings::hand_over() noexcept {
  for (std::size_t i = 0; auto& [name, tensor] : given_) {
    if (tensor == nullptr) tensor = made_[i].release();
    const Tensor& result = outputs.find(name)->second;
    if (tensor->value.type() != result.type()) tensor->value = result;
    ++i;
  }
}

}  // namespace flatrun::c_api
