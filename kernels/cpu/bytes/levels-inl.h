// Bytes as vectors of 16-bit integers, each of which matches two vectors of floats.

// Highway's guard for a header that is included once for each instruction set.
#if defined(FLATRUN_BYTES_LEVELS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FLATRUN_BYTES_LEVELS_INL_H_
#undef FLATRUN_BYTES_LEVELS_INL_H_
#else
#define FLATRUN_BYTES_LEVELS_INL_H_
#endif

#include <algorithm>
#include <cstdint>

#include "kernels/cpu/bytes/rounding.h"
#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::bytes::HWY_NAMESPACE {

using namespace simd::HWY_NAMESPACE;  // NOLINT(google-build-using-namespace)

using LevelTag = hn::ScalableTag<std::int16_t>;
using Levels = hn::Vec<LevelTag>;
inline constexpr LevelTag kLevelTag;
inline constexpr Int kLevels = hn::MaxLanes(kLevelTag);
inline constexpr hn::Rebind<Byte, LevelTag> kLevelBytes;
inline constexpr hn::RebindToSigned<Tag> kInts;

// As Whole and Part, for any type of lane.
struct AllLanes {
  template <class D>
  HWY_INLINE static auto load(D tag, const void* from) {
    return hn::LoadU(tag, static_cast<const hn::TFromD<D>*>(from));
  }
  template <class D>
  HWY_INLINE static void store(D tag, hn::Vec<D> x, void* to) {
    hn::StoreU(x, tag, static_cast<hn::TFromD<D>*>(to));
  }
};
struct FirstLanes {
  template <class D>
  HWY_INLINE auto load(D tag, const void* from) const {
    return hn::LoadN(tag, static_cast<const hn::TFromD<D>*>(from), static_cast<std::size_t>(count));
  }
  template <class D>
  HWY_INLINE void store(D tag, hn::Vec<D> x, void* to) const {
    hn::StoreN(x, tag, static_cast<hn::TFromD<D>*>(to), static_cast<std::size_t>(count));
  }

  Int count;
};

// Calls step(offset, access) for each `kLanes` elements of a row. The last step may overlap the one before.
template <Int kLanes, class Step>
HWY_INLINE void for_overlapping(Int count, const Step& step) {
  if (count < kLanes) return step(0, FirstLanes{count});
  for (Int at = 0; at < count; at += kLanes) step(std::min(at, count - kLanes), AllLanes{});
}

// T is int8_t or uint8_t.
template <class T>
HWY_INLINE Levels load_levels(const Byte* from, auto io) {
  return hn::PromoteTo(kLevelTag, io.load(hn::Rebind<T, LevelTag>(), from));
}

// What is too low for int32 gives its lowest value. Not for what is too high.
HWY_INLINE auto nearest(Vector x) {
#if HWY_ARCH_X86 && HWY_TARGET < HWY_EMU128
  return hn::NearestIntInRange(kInts, x);
#else
  return hn::NearestInt(x);
#endif
}

// A Rounding in registers. It is done in two steps, between which the caller narrows two vectors into one.
class Rounder {
 public:
  HWY_INLINE explicit Rounder(const Rounding& rounding)
      : high_(splat(static_cast<float>(rounding.high))),
        low_(hn::Set(kLevelTag, static_cast<std::int16_t>(rounding.low))),
        zero_(hn::Set(kLevelTag, static_cast<std::int16_t>(rounding.zero))) {}

  // Not for NaN.
  HWY_INLINE auto round(Vector steps) const { return nearest(hn::Min(steps, high_)); }

  HWY_INLINE auto bytes(Levels rounded) const {
    const auto levels = hn::BitCast(hn::RebindToUnsigned<LevelTag>(), hn::Max(rounded, low_) + zero_);
    return hn::TruncateTo(kLevelBytes, levels);
  }

  // The same where nothing is clipped but to the range of T. The steps need only have gone through `nearest`.
  template <class T>
  HWY_INLINE auto saturated_bytes(Levels rounded) const {
    const hn::Half<LevelTag> half;
    const Levels levels = hn::SaturatedAdd(rounded, zero_);
    return hn::BitCast(kLevelBytes, hn::OrderedDemote2To(hn::Rebind<T, LevelTag>(), hn::LowerHalf(half, levels),
                                                         hn::UpperHalf(half, levels)));
  }

 private:
  Vector high_;
  Levels low_;
  Levels zero_;
};

}  // namespace flatrun::kernels::cpu::bytes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
