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

// Adding this rounds to an integer, and leaves it in the low bits.
constexpr float kRounder = 0x1.8p23F;

// Stores the nearest integers, and leaves what they miss.
template <Int kPlanes>
HWY_INLINE void round_group(Group& group, Vector factor, ByteGroup* to) {
  const hn::Repartition<std::int16_t, Tag> pairs;
  const hn::Rebind<std::int8_t, decltype(pairs)> bytes;
  const auto round = [&](Vector& x) HWY_ATTR {
    const Vector shifted = hn::MulAdd(x, factor, splat(kRounder));
    x = hn::MulSub(x, factor, shifted - splat(kRounder));
    return hn::BitCast(kWordTag, shifted) - hn::BitCast(kWordTag, splat(kRounder));
  };
  Words sums = hn::Zero(kWordTag);
  FLATRUN_FULLY_UNROLL
  for (Int v = 0; v < kGroupVectors; v += 2) {
    const Words first = round(group[v]);
    const Words second = round(group[v + 1]);
    sums += first + second;
    auto terms = hn::OrderedDemote2To(pairs, first, second);
    if constexpr (kPlanes == 2) {
      const auto high = hn::ShiftRight<4>(terms + hn::Set(pairs, 8));
      hn::StoreU(hn::DemoteTo(bytes, high), bytes, to[1].terms.data() + v * kWidth);
      terms -= hn::ShiftLeft<4>(high);
    }
    hn::StoreU(hn::DemoteTo(bytes, terms), bytes, to->terms.data() + v * kWidth);
  }
  to->sum = hn::GetLane(hn::ConvertTo(kTag, hn::SumOfLanes(kWordTag, sums)));
}

template <Int kLevels, Int kPlanes>
void round_row(const Layout& layout, const float* x, Int depth, ByteGroup* to, Int step) {
  constexpr float kFiner = 254;  // takes half a step to 127
  for_groups(x, depth, layout.group_size, [&](Group& group) HWY_ATTR {
    round_group<kPlanes>(group, splat(1) / splat(to->scale), to);
    for (Int at = kPlanes; at < kLevels * kPlanes; at += kPlanes) {
      to[at].scale = to[at - kPlanes].scale * (1 / kFiner);
      round_group<kPlanes>(group, splat(kFiner), to + at);
    }
    to += step;
  });
}

// In two trips, since the steps for one group would be too long a chain for the processor to overlap.
bool to_bytes(const Layout& layout, Rounding rounding, const float* x, Int depth, ByteGroup* to, Int step) {
  const Words least = hn::BitCast(kWordTag, splat(0x1p-119F));  // keeps the scale and its inverse normal
  ByteGroup* next = to;
  std::int32_t largest = 0;
  for_groups(x, depth, layout.group_size, [&](const Group& group) HWY_ATTR {
    const std::int32_t magnitude = hn::ReduceMax(kWordTag, largest_magnitudes(group, least));
    largest = std::max(largest, magnitude);
    next->scale = std::bit_cast<float>(magnitude) * (1.F / 127);
    next += step;
  });
  constexpr Int kFine = Rounding::kFloatLevels;
  auto* round = rounding.planes == 1 ? round_row<1, 1> : round_row<1, 2>;
  if (rounding.levels == kFine) round = rounding.planes == 1 ? round_row<kFine, 1> : round_row<kFine, 2>;
  round(layout, x, depth, to, step);
  return largest < std::bit_cast<std::int32_t>(1e30F);
}

ToBytes find_to_bytes() { return to_bytes; }

}  // namespace flatrun::kernels::cpu::blocks::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::blocks {

HWY_EXPORT(find_to_bytes);

ToBytes best_to_bytes() { return HWY_DYNAMIC_DISPATCH(find_to_bytes)(); }

}  // namespace flatrun::kernels::cpu::blocks
#endif
