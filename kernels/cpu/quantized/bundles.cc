#include "kernels/cpu/quantized/bundles.h"

#include <algorithm>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/quantized/bundles.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/quantized/vnni-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::quantized::HWY_NAMESPACE {

using simd::HWY_NAMESPACE::kWidth;

constexpr hn::Repartition<std::uint8_t, WordTag> kBytes;
constexpr hn::Repartition<std::int8_t, WordTag> kSigned;
constexpr hn::Repartition<std::uint16_t, WordTag> kPairs;
using Bytes = hn::Vec<decltype(kBytes)>;

constexpr std::uint8_t kLimit = 128;
constexpr Int kWindow = 64;  // of steps that are searched, which bounds the time and keeps x's words near each other

// For each 16-bit lane of two vectors, a byte with the sum of its positive weights, and one for the negative ones.
struct Load {
  HWY_INLINE static Bytes of_vector(Words words) {
    const auto weights = hn::BitCast(kSigned, words);
    const auto magnitudes = hn::BitCast(kPairs, hn::Abs(weights));
    const auto negative = hn::And(magnitudes, hn::BitCast(kPairs, hn::BroadcastSignBit(weights)));
    const auto positive = magnitudes - negative;
    const auto first = hn::Or(hn::And(positive, hn::Set(kPairs, 0xFF)), hn::ShiftLeft<8>(negative));
    const auto second = hn::Or(hn::ShiftRight<8>(positive), hn::And(negative, hn::Set(kPairs, 0xFF00)));
    return hn::SaturatedAdd(hn::BitCast(kBytes, first), hn::BitCast(kBytes, second));
  }

  HWY_INLINE Load plus(const Load& other) const {
    return {hn::SaturatedAdd(left, other.left), hn::SaturatedAdd(right, other.right)};
  }

  HWY_INLINE bool fits() const { return hn::AllTrue(kBytes, hn::Max(left, right) <= hn::Set(kBytes, kLimit)); }

  Bytes left;
  Bytes right;
};

// The labels of each kind of step.
using Lists = std::array<std::vector<std::uint16_t>, KindEnds().size()>;

// Returns the index of the flips that it made, which is 0 if none help.
Int try_flipping(std::int32_t* left, std::int32_t* right) {
  for (Int index = 1; index < std::ssize(kFlips); ++index) {
    const auto mask = hn::BitCast(kSigned, hn::Set(kWordTag, static_cast<std::int32_t>(kFlips[index])));
    const auto a = hn::Xor(hn::BitCast(kSigned, hn::LoadU(kWordTag, left)), mask) - mask;
    const auto b = hn::Xor(hn::BitCast(kSigned, hn::LoadU(kWordTag, right)), mask) - mask;
    const bool has_wrapped = !hn::AllFalse(kSigned, hn::And(hn::Min(a, b), mask) == hn::Set(kSigned, -128));
    const Load load{Load::of_vector(hn::BitCast(kWordTag, a)), Load::of_vector(hn::BitCast(kWordTag, b))};
    if (has_wrapped || !load.fits()) continue;
    hn::StoreU(hn::BitCast(kWordTag, a), kWordTag, left);
    hn::StoreU(hn::BitCast(kWordTag, b), kWordTag, right);
    return index;
  }
  return 0;
}

// First fit: each bundle starts with the first step that is left, and takes every later one that it has room for.
void bundle_window(std::int32_t* words, Int width, Int first, Int count, Lists& lists) {
  Load loads[kWindow];  // NOLINT(*-avoid-c-arrays): as simd's Vectors
  std::array<std::uint8_t, kWindow> left;
  Int left_count = 0;
  for (Int step = 0; step < count; ++step) {
    std::int32_t* at = words + (first + step) * width;
    std::int32_t* last = at + width - kWidth;
    loads[step] = {Load::of_vector(hn::LoadU(kWordTag, at)), Load::of_vector(hn::LoadU(kWordTag, last))};
    if (loads[step].fits()) {
      left[left_count++] = step;
    } else {
      const Int flips = try_flipping(at, last);
      lists[flips == 0 ? kHeavy : kFlipped].push_back(first + step + flips * kMostSteps);
    }
  }
  while (left_count > 0) {
    std::array<Int, kBundleLengths[0]> taken{};  // places in `left`
    Int length = 1;
    Load total = loads[left[0]];
    for (Int i = 1; i < left_count && length < kBundleLengths[0]; ++i) {
      const Load more = total.plus(loads[left[i]]);
      if (!more.fits()) continue;
      total = more;
      taken[length++] = i;
    }
    Int kind = 0;
    while (kBundleLengths[kind] > length) ++kind;
    for (Int i = kBundleLengths[kind] - 1; i >= 0; --i) {
      lists[kind].push_back(first + left[taken[i]]);
      left[taken[i]] = left[--left_count];
    }
  }
}

KindEnds bundle(std::int32_t* words, Int width, std::span<std::uint16_t> labels) {
  Lists lists;
  for (auto& list : lists) list.reserve(labels.size());
  for (Int first = 0; first < std::ssize(labels); first += kWindow) {
    bundle_window(words, width, first, std::min(kWindow, std::ssize(labels) - first), lists);
  }
  KindEnds ends;
  auto next = labels.begin();
  for (std::size_t kind = 0; kind < lists.size(); ++kind) {
    next = std::ranges::copy(lists[kind], next).out;
    ends[kind] = static_cast<std::int32_t>(next - labels.begin());
  }
  return ends;
}

}  // namespace flatrun::kernels::cpu::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::quantized {

HWY_EXPORT(bundle);

KindEnds bundle_steps(std::int32_t* words, Int width, std::span<std::uint16_t> labels) {
  return HWY_DYNAMIC_DISPATCH(bundle)(words, width, labels);
}

}  // namespace flatrun::kernels::cpu::quantized
#endif
