#include "kernels/cpu/blocks/activations.h"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/blocks/activations.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/blocks/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::blocks::HWY_NAMESPACE {

constexpr Int kGroupVectors = kLongGroup / kWidth;
using Group = Vectors<kGroupVectors>;

// Calls take(group) for each group of the row, padded to a long one.
template <class Take>
HWY_INLINE void for_groups(const float* x, Int depth, Int group_size, const Take& take) {
  for (Int first = 0; first < depth; first += group_size) {
    Group group;
    const Int count = std::min(group_size, depth - first);
    FLATRUN_FULLY_UNROLL
    for (Int v = 0; v < kGroupVectors; ++v) {
      const Int left = count - v * kWidth;
      if (count == kLongGroup) {
        group[v] = Whole::load(x + first + v * kWidth);
      } else {
        group[v] = left > 0 ? hn::LoadN(kTag, x + first + v * kWidth, left) : splat(0);
      }
    }
    take(group);
  }
}

// As integers, magnitudes keep their order, and NaN is above them all.
HWY_INLINE Words largest_magnitudes(const Group& group, Words largest) {
  FLATRUN_FULLY_UNROLL
  for (const Vector x : group) largest = hn::Max(largest, hn::BitCast(kWordTag, hn::Abs(x)));
  return largest;
}

// Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits.
HWY_INLINE Words rounded_product(Vector x, Vector factor) {
  const Vector rounder = splat(0x1.8p23F);
  return hn::BitCast(kWordTag, hn::MulAdd(x, factor, rounder)) - hn::BitCast(kWordTag, rounder);
}

// In two trips, since the steps for one group would be too long a chain for the processor to overlap.
void to_bytes(const Layout& layout, const float* x, Int depth, ByteGroup* to, Int step) {
  const Words least = hn::BitCast(kWordTag, splat(0x1p-119F));  // keeps the scale and its inverse normal
  ByteGroup* next = to;
  for_groups(x, depth, layout.group_size, [&](const Group& group) HWY_ATTR {
    next->scale = std::bit_cast<float>(hn::ReduceMax(kWordTag, largest_magnitudes(group, least))) * (1.F / 127);
    next += step;
  });
  for_groups(x, depth, layout.group_size, [&](const Group& group) HWY_ATTR {
    const hn::Repartition<std::int16_t, Tag> pairs;
    const hn::Rebind<std::int8_t, decltype(pairs)> bytes;
    const Vector factor = splat(1) / splat(to->scale);
    Words sums = hn::Zero(kWordTag);
    FLATRUN_FULLY_UNROLL
    for (Int v = 0; v < kGroupVectors; v += 2) {
      const Words first = rounded_product(group[v], factor);
      const Words second = rounded_product(group[v + 1], factor);
      hn::StoreU(hn::DemoteTo(bytes, hn::OrderedDemote2To(pairs, first, second)), bytes, to->terms.data() + v * kWidth);
      sums += first + second;
    }
    to->sum = hn::GetLane(hn::ConvertTo(kTag, hn::SumOfLanes(kWordTag, sums)));
    to += step;
  });
}

bool to_floats(const Layout& layout, const float* x, Int depth, FloatGroup* to) {
  std::array<float, kLongGroup> factors;
  for (int term = 0; term < kLongGroup; ++term) {
    factors[term] = 1 / static_cast<float>(1 << bit_of_term(layout.bits, term) % 16);
  }
  Words largest = hn::Zero(kWordTag);
  for_groups(x, depth, layout.group_size, [&](const Group& group) HWY_ATTR {
    largest = largest_magnitudes(group, largest);
    Vector sums = splat(0);
    FLATRUN_FULLY_UNROLL
    for (Int v = 0; v < kGroupVectors; ++v) {
      Whole::store(group[v] * Whole::load(factors.data() + v * kWidth), to->terms.data() + v * kWidth);
      sums += group[v];
    }
    to++->sum = hn::ReduceSum(kTag, sums);
  });
  return hn::ReduceMax(kWordTag, largest) < std::bit_cast<std::int32_t>(1e30F);
}

Activations describe_activations() { return {to_bytes, to_floats}; }

}  // namespace flatrun::kernels::cpu::blocks::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::blocks {

HWY_EXPORT(describe_activations);

Activations Activations::best() { return HWY_DYNAMIC_DISPATCH(describe_activations)(); }

}  // namespace flatrun::kernels::cpu::blocks
#endif
