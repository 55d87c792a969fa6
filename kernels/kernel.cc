#include "kernels/kernel.h"

#include "graph/base/check.h"

namespace flatrun::kernels {

std::vector<int> Request::full_size_inputs() const {
  std::vector<int> found;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (inputs[i].dtype == result().dtype && element_count(shape(i)) == element_count(result().shape))
      found.push_back(i);
  }
  return found;
}

std::optional<Kernel> KernelTable::find(const ops::Primitive& primitive, const Request& request) const {
  for (const Factory& factory : factories(primitive.name())) {
    if (std::optional<Kernel> kernel = factory(primitive, request)) return kernel;
  }
  return std::nullopt;
}

Kernel KernelTable::make(const ops::Primitive& primitive, const Request& request) const {
  std::optional<Kernel> kernel = find(primitive, request);
  if (!kernel) fail(ErrorKind::kInternal, "no kernel computes {} for {}", primitive.name(), request.result());
  return std::move(*kernel);
}

std::vector<std::string_view> KernelTable::primitives() const {
  std::vector<std::string_view> names;
  for (const auto& [name, factories] : factories_) names.push_back(name);
  return names;
}

std::span<const KernelTable::Factory> KernelTable::factories(std::string_view primitive) const {
  const auto found = factories_.find(primitive);
  return found == factories_.end() ? std::span<const Factory>() : found->second;
}

void fail_on_index(Int index, Int extent) {
  fail(ErrorKind::kInvalidArgument, "index {} is out of range for an axis of size {}", index, extent);
}

void fail_on_division() { fail(ErrorKind::kInvalidArgument, "an integer is divided by zero"); }

}  // namespace flatrun::kernels
