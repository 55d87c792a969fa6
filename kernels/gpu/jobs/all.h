// Every job that a device can run.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/gpu/jobs/attention.h"
#include "kernels/gpu/jobs/elementwise.h"
#include "kernels/gpu/jobs/indexing.h"
#include "kernels/gpu/jobs/movement.h"
#include "kernels/gpu/jobs/product.h"
#include "kernels/gpu/jobs/quantization.h"
#include "kernels/gpu/jobs/recurrent.h"
#include "kernels/gpu/jobs/reduction.h"
#include "kernels/gpu/jobs/windows.h"

namespace flatrun::kernels::gpu::jobs {

template <class... Jobs>
struct List {
  template <class... More>
  List<Jobs..., More...> operator+(List<More...>) const;

  template <class Job>
  static consteval int position_of() {
    static_assert((std::is_same_v<Job, Jobs> || ...), "add the job to jobs::All");
    int position = 0;
    (void)((std::is_same_v<Job, Jobs> || (++position, false)) || ...);
    return position;
  }
};

template <template <class> class Job>
using Floats = List<Job<float>, Job<double>>;

template <template <class> class Job>
using Words = List<Job<std::uint8_t>, Job<std::uint16_t>, Job<std::uint32_t>, Job<std::uint64_t>>;

template <template <class> class Job>
using Numbers = decltype(Floats<Job>() + Words<Job>() +
                         List<Job<std::int8_t>, Job<std::int16_t>, Job<std::int32_t>, Job<std::int64_t>>());

// clang-format off
using All = decltype(
    Numbers<Chain>() + Numbers<Compare>() + Words<Select>() +
    Numbers<Cast>() + List<Cast<bool>, Cast<Float16>, Cast<BFloat16>>() +
    Words<Copy>() + List<Copy<Quad>, Clear, TransposeTiles>() +
    Words<Gather>() + List<Gather<Quad>, LinearIndex>() + Numbers<Scatter>() +
    Numbers<Reduce>() + Numbers<ArgExtreme>() + Numbers<Scan>() + Floats<Softmax>() + Floats<LayerNorm>() +
    Numbers<Product>() + Floats<Conv>() + List<Depthwise, MaxPool>() + Floats<Pool>() + Floats<Cell>() +
    List<Conversion<float>, Conversion<Byte>, IntegerProduct>() +
    List<Attention<1, 1>, Attention<4, 1>, Attention<1, 2>, Attention<2, 2>>());
// clang-format on

// Whether one thread does an item, with no team.
template <class Job>
concept Solitary = requires(const Job& job, const Operands& data) { job(data, Index{}); };

}  // namespace flatrun::kernels::gpu::jobs
