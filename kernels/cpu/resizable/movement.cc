#include <algorithm>

#include "graph/tensor/cast.h"
#include "graph/tensor/dtype.h"
#include "kernels/cpu/resizable/families.h"
#include "kernels/cpu/resizable/row_walk.h"
#include "ops/primitives/lengths.h"

namespace flatrun::kernels::cpu::resizable {
namespace {

enum Array : std::uint8_t { kFrom, kTo };

template <class T>
void copy_row(const void* from, void* to, const RowWalk::Row& row) {
  const T* source = static_cast<const T*>(from) + row.at[kFrom];
  T* target = static_cast<T*>(to) + row.at[kTo];
  if (row.steps[kFrom] == 1 && row.steps[kTo] == 1) {
    std::copy_n(source, row.count, target);
  } else {
    for (Int i = 0; i < row.count; ++i) target[i * row.steps[kTo]] = source[i * row.steps[kFrom]];
  }
}

template <class P>
Run rearrange(Sizes& sizes) {
  if (sizes.sample().primitive.as<P>() == nullptr) return nullptr;
  Samples<std::vector<PlacedCopy>> copies;
  for (std::size_t i = 0; i < copies.size(); ++i) {
    const auto& [primitive, inputs, outputs] = sizes.request().samples[i];
    copies[i] = placed_copies(*primitive.template as<P>(), {inputs, outputs, 1});
    const auto key = [](const PlacedCopy& copy) { return std::pair(copy.input, copy.shape.size()); };
    if (!std::ranges::equal(copies[i], copies[0], {}, key, key)) return nullptr;
  }
  std::vector<std::pair<int, RowWalk>> walks;  // each with its input
  for (std::size_t i = 0; i < copies[0].size(); ++i) {
    const auto layout = [&](std::size_t sample) {
      const PlacedCopy& copy = copies[sample][i];
      return RowWalk::Layout{copy.shape, {copy.from, copy.to}};
    };
    walks.emplace_back(copies[0][i].input, RowWalk(sizes, {layout(0), layout(1), layout(2)}));
  }
  const auto copy = dispatch_size(sizes.sample().outputs[0].dtype, []<class T> { return &copy_row<T>; });
  return [walks, copy](const Context& context) {
    for (const auto& [input, walk] : walks) {
      const void* from = context.input(input);
      walk.for_each_row(context.growth.length, [&](const RowWalk::Row& row) { copy(from, context.output(), row); });
    }
  };
}

Run numbers(Sizes& sizes) {
  const auto* primitive = sizes.sample().primitive.as<ops::Numbers>();
  if (primitive == nullptr) return nullptr;
  std::vector<Polynomial> formulas;
  for (std::size_t i = 0; i < primitive->values.size(); ++i) {
    formulas.push_back(sizes.of([&](const Sample& sample) { return sample.primitive.as<ops::Numbers>()->values[i]; }));
  }
  const CastFunction convert = cast_function(DType::kInt64, primitive->dtype);
  return [formulas, convert, size = size_of(primitive->dtype)](const Context& context) {
    for (std::size_t i = 0; i < formulas.size(); ++i) {
      const Int number = formulas[i].at(context.growth.length);
      convert(&number, context.output() + i * size, 1);
    }
  };
}

}  // namespace

Run movement(Sizes& sizes) {
  using namespace ops;
  for (const auto kind :
       {rearrange<Transpose>, rearrange<Broadcast>, rearrange<Slice>, rearrange<Concat>, rearrange<Pad>, numbers}) {
    if (Run run = kind(sizes)) return run;
  }
  return nullptr;
}

}  // namespace flatrun::kernels::cpu::resizable
