#include <cstring>

#include "graph/tensor/cast.h"
#include "graph/tensor/dtype.h"
#include "kernels/cpu/plain/kernels.h"
#include "kernels/cpu/resizable/families.h"
#include "kernels/cpu/resizable/row_walk.h"

namespace flatrun::kernels::cpu::resizable {
namespace {

// One row of each input, with a step of 0 or 1, and of the result.
struct Rows {
  std::array<const std::byte*, RowWalk::kMostArrays> inputs;
  const RowWalk::Offsets& steps;
  std::byte* result;
  Int count;
};

Run by_rows(Sizes& sizes, const std::function<void(const Rows&)>& work) {
  Ints element_sizes;
  for (const TensorType& input : sizes.sample().inputs) element_sizes.push_back(static_cast<Int>(size_of(input.dtype)));
  const std::size_t result_size = size_of(sizes.sample().outputs[0].dtype);
  return [=, walk = RowWalk::elementwise(sizes)](const Context& context) {
    walk.for_each_row(context.growth.length, [&](const RowWalk::Row& row) {
      const std::size_t input_count = element_sizes.size();
      Rows rows{{}, row.steps, context.output() + row.at[input_count] * result_size, row.count};
      for (std::size_t i = 0; i < input_count; ++i) rows.inputs[i] = context.input(i) + row.at[i] * element_sizes[i];
      work(rows);
    });
  };
}

template <class T>
void select_row(const Rows& rows) {
  const auto* condition = reinterpret_cast<const bool*>(rows.inputs[0]);
  const std::array choices{reinterpret_cast<const T*>(rows.inputs[2]), reinterpret_cast<const T*>(rows.inputs[1])};
  const std::array steps{rows.steps[2], rows.steps[1]};
  const Int condition_step = rows.steps[0];
  T* result = reinterpret_cast<T*>(rows.result);
  for (Int i = 0, count = rows.count; i < count; ++i) {
    const bool holds = condition[i * condition_step];
    result[i] = choices[holds][i * steps[holds]];
  }
}

// The value lives in the result's row while the links change it.
Run chain(Sizes& sizes, const ops::Chain& primitive) {
  const DType dtype = sizes.sample().inputs[0].dtype;
  std::vector<std::function<void(const Rows&)>> links;
  for (const ops::Chain::Link& link : primitive.links) {
    if (link.operand == ops::Chain::kNothing) {
      links.emplace_back([link, apply = plain::unary_row(link.function.op, dtype)](const Rows& rows) {
        apply(rows.result, rows.result, rows.count, link.function.alpha, link.function.beta);
      });
      continue;
    }
    links.emplace_back([link, apply = plain::binary_row(link.op, dtype)](const Rows& rows) {
      const bool is_itself = link.operand == ops::Chain::kItself;
      const std::byte* operand = is_itself ? rows.result : rows.inputs[link.operand];
      const Int step = is_itself ? 1 : rows.steps[link.operand];
      if (link.swapped) return apply(operand, step, rows.result, 1, rows.result, rows.count);
      apply(rows.result, 1, operand, step, rows.result, rows.count);
    });
  }
  return by_rows(sizes, [links, size = size_of(dtype)](const Rows& rows) {
    for (Int i = 0; i < rows.count; ++i)
      std::memcpy(rows.result + i * size, rows.inputs[0] + i * rows.steps[0] * size, size);
    for (const auto& link : links) link(rows);
  });
}

}  // namespace

Run elementwise(Sizes& sizes) {
  const auto& [primitive, inputs, outputs] = sizes.sample();
  if (const auto* unary = primitive.as<ops::Unary>()) {
    return by_rows(sizes, [function = *unary, apply = plain::unary_row(unary->op, inputs[0].dtype)](const Rows& rows) {
      apply(rows.inputs[0], rows.result, rows.count, function.alpha, function.beta);
    });
  }
  if (const auto* binary = primitive.as<ops::Binary>()) {
    return by_rows(sizes, [apply = plain::binary_row(binary->op, inputs[0].dtype)](const Rows& rows) {
      apply(rows.inputs[0], rows.steps[0], rows.inputs[1], rows.steps[1], rows.result, rows.count);
    });
  }
  if (const auto* cast = primitive.as<ops::Cast>()) {
    return by_rows(sizes, [convert = cast_function(inputs[0].dtype, cast->dtype)](const Rows& rows) {
      convert(rows.inputs[0], rows.result, rows.count);
    });
  }
  if (primitive.as<ops::Select>() != nullptr) {
    return by_rows(sizes, dispatch_size(outputs[0].dtype, []<class T> { return &select_row<T>; }));
  }
  const auto* links = primitive.as<ops::Chain>();
  return links != nullptr ? chain(sizes, *links) : nullptr;
}

}  // namespace flatrun::kernels::cpu::resizable
